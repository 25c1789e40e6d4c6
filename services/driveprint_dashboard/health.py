"""Each instance's health and rates, from its heartbeats."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from driveprint_proto.bus import Bus
from driveprint_proto.messages import Heartbeat, InstanceStatus
from driveprint_proto.roster import Roster

_BEATS_KEPT = 9


@dataclass(frozen=True)
class Health:
    service: str
    instance: str
    healthy: bool
    restarts: int
    figures: dict[str, Any]
    """Its counters and details."""
    rates: dict[str, float]
    """How fast each number in `figures` grows, a second."""


class HealthMonitor:
    def __init__(self, bus: Bus) -> None:
        self._roster = Roster()
        self._beats: dict[str, deque[tuple[float, Heartbeat]]] = {}
        bus.on(Heartbeat, self.hear)

    def hear(self, beat: Heartbeat) -> None:
        self._roster.hear(beat)
        beats = self._beats.get(beat.instance)
        if beats is None or beats[-1][1].boot != beat.boot:
            alive = self._roster.alive()
            self._beats = {name: kept for name, kept in self._beats.items() if name in alive}
            beats = self._beats[beat.instance] = deque(maxlen=_BEATS_KEPT)
        beats.append((time.monotonic(), beat))

    def source(self) -> dict[str, Any]:
        """What ingest says of itself; nothing while it is down."""
        ingest = self._roster.alive().get("ingest")
        return ingest.details if ingest else {}

    def instances(self, supervised: Sequence[InstanceStatus]) -> list[Health]:
        """Those that are heard, and those that the supervisor says should be."""
        alive = self._roster.alive()
        restarts = {status.instance: status.restarts for status in supervised}
        services = {status.instance: status.name for status in supervised}
        services |= {name: alive[name].service for name in sorted(alive)}
        return [
            Health(service, name, True, restarts.get(name, 0), *self._measured(name))
            if name in alive
            else Health(service, name, False, restarts[name], {}, {})
            for name, service in services.items()
        ]

    def _measured(self, instance: str) -> tuple[dict[str, Any], dict[str, float]]:
        (then, first), (now, last) = self._beats[instance][0], self._beats[instance][-1]
        before, values = first.counts | first.details, last.counts | last.details
        rates = {
            key: (value - before[key]) / (now - then)
            for key, value in values.items()
            if now > then and all(isinstance(v, int | float) for v in (value, before.get(key)))
        }
        return values, rates
