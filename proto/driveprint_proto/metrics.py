"""What every instance counts. No label holds a driver's or a vehicle's name."""

from collections.abc import Callable

from prometheus_client import Counter

RECEIVED = Counter("driveprint_messages_received", "Messages handled.", ["topic"])
SENT = Counter("driveprint_messages_sent", "Messages sent.", ["topic"])
DROPPED = Counter("driveprint_messages_dropped", "Messages thrown away.", ["reason"])
MISSED = Counter("driveprint_blocks_missed", "Blocks of live trips that never arrived.")
REFUSED = Counter("driveprint_refusals", "Attempts that a key did not allow.", ["action"])

for _reason in ("malformed", "unexpected", "failed", "out_of_order", "overload", "unroutable"):
    DROPPED.labels(_reason)


class _Tally(dict[str, Callable[[], None]]):
    """Looks a topic's counter up once, which costs more than counting."""

    def __init__(self, counter: Counter) -> None:
        self._counter = counter

    def __missing__(self, topic: str) -> Callable[[], None]:
        return self.setdefault(topic, self._counter.labels(topic).inc)


count_received, count_sent = _Tally(RECEIVED), _Tally(SENT)


def totals() -> dict[str, float]:
    counters = {"received": RECEIVED, "sent": SENT, "dropped": DROPPED, "missed": MISSED}
    return {
        name: sum(
            s.value for m in counter.collect() for s in m.samples if s.name.endswith("_total")
        )
        for name, counter in counters.items()
    }
