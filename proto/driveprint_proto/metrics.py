"""What every instance counts. No label holds a driver's or a vehicle's name."""

from collections import defaultdict
from collections.abc import Iterator

from prometheus_client import REGISTRY, Counter
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector


class _ByTopic(Collector):
    """Plain numbers, which one thread adds to. A `Counter` would take a lock for each message."""

    def __init__(self, name: str, meaning: str) -> None:
        self.counts = defaultdict[str, int](int)
        self._name, self._meaning = name, meaning
        REGISTRY.register(self)

    def collect(self) -> Iterator[CounterMetricFamily]:
        family = CounterMetricFamily(self._name, self._meaning, labels=["topic"])
        for topic, count in self.counts.copy().items():
            family.add_metric([topic], count)
        yield family


RECEIVED = _ByTopic("driveprint_messages_received", "Messages handled.")
SENT = _ByTopic("driveprint_messages_sent", "Messages sent.")
DROPPED = Counter("driveprint_messages_dropped", "Messages thrown away.", ["reason"])
MISSED = Counter("driveprint_blocks_missed", "Blocks of live trips that never arrived.")
IMPOSSIBLE_SAMPLES = Counter("driveprint_samples_impossible", "Samples on the bus of no use.")
REFUSED = Counter("driveprint_refusals", "Attempts that a key did not allow.", ["action"])

for _reason in ("malformed", "unexpected", "failed", "out_of_order", "overload", "unroutable"):
    DROPPED.labels(_reason)


def totals() -> dict[str, float]:
    counters: dict[str, Collector] = {
        "received": RECEIVED,
        "sent": SENT,
        "dropped": DROPPED,
        "missed": MISSED,
    }
    return {
        name: sum(
            s.value for m in counter.collect() for s in m.samples if s.name.endswith("_total")
        )
        for name, counter in counters.items()
    }
