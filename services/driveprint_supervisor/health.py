"""Reports health from heartbeats alone, where the supervisor may restart nothing."""

from collections.abc import Iterable
from dataclasses import dataclass

from driveprint_proto.messages import Heartbeat, InstanceStatus
from driveprint_proto.roster import SILENCE_S
from driveprint_supervisor.reconciler import RESTARTS

# A replica that was removed without a goodbye looks just like one that hangs.
FORGET_AFTER_S = 600.0


@dataclass
class _LastHeartbeat:
    beat: Heartbeat
    at: float
    restarts: int = 0


class HealthMonitor:
    """A `required` service with no instance is reported as down."""

    def __init__(self, required: Iterable[str]) -> None:
        self._required = tuple(required)
        self._seen: dict[str, _LastHeartbeat] = {}

    def hear(self, beat: Heartbeat, now: float) -> None:
        seen = self._seen.setdefault(beat.instance, _LastHeartbeat(beat, now))
        if beat.stopping:
            if seen.beat.boot == beat.boot:
                del self._seen[beat.instance]
            return
        if seen.beat.boot != beat.boot:
            seen.restarts += 1
            RESTARTS.labels(beat.service, "died").inc()
        seen.beat, seen.at = beat, now

    def statuses(self, now: float) -> list[InstanceStatus]:
        self._seen = {name: s for name, s in self._seen.items() if now - s.at < FORGET_AFTER_S}
        heard = [
            InstanceStatus(
                name=seen.beat.service,
                instance=name,
                pid=seen.beat.pid,
                healthy=now - seen.at < SILENCE_S,
                restarts=seen.restarts,
                metrics_url=seen.beat.metrics_url,
                details=seen.beat.details,
            )
            for name, seen in self._seen.items()
        ]
        absent = set(self._required) - {status.name for status in heard}
        down = [InstanceStatus(service, service, None, healthy=False) for service in absent]
        return sorted(heard + down, key=lambda status: status.instance)
