"""Starts, restarts and stops instances until those that run are those that are wanted."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from prometheus_client import Counter

from driveprint_proto.messages import Heartbeat, InstanceStatus
from driveprint_proto.roster import SILENCE_S

START_TIMEOUT_S = 60.0
STABLE_AFTER_S = 10.0
FIRST_BACKOFF_S, LONGEST_BACKOFF_S = 0.25, 30.0

# Prometheus gives the label "service" to the one that is scraped.
RESTARTS = Counter("driveprint_restarts", "Instances restarted.", ["watched", "cause"])

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Instance:
    service: str
    name: str
    arguments: tuple[str, ...] = ()


class Runtime(Protocol):
    def start(self, instance: Instance) -> None: ...

    def stop(self, name: str) -> None:
        """Stop an instance that is no longer wanted."""

    def kill(self, name: str) -> None: ...

    def pid(self, name: str) -> int | None:
        """None unless the instance runs."""

    def is_current(self, beat: Heartbeat) -> bool:
        """False if the beat is known to come from an earlier run of its instance."""

    def passes_health_check(self, name: str) -> bool:
        """Whether something other than a heartbeat shows that it does not hang."""


@dataclass
class _InstanceState:
    instance: Instance
    start_at: float
    running: bool = False
    pid: int | None = None
    beat: Heartbeat | None = None
    hung_after: float = 0.0
    """The time from which the lack of a heartbeat counts as a hang."""
    restarts: int = 0
    backoff_s: float = 0.0


class Reconciler:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records: dict[str, _InstanceState] = {}

    def reconcile(
        self, wanted: Sequence[Instance], alive: Mapping[str, Heartbeat], now: float
    ) -> None:
        for name in self._records.keys() - {instance.name for instance in wanted}:
            self._runtime.stop(name)
            del self._records[name]
        # Heartbeats cross the broker, so while it is silent only its own silence means anything.
        broker_is_alive = "broker" in alive
        for instance in wanted:
            record = self._records.setdefault(instance.name, _InstanceState(instance, now))
            if record.running:
                self._watch(record, alive.get(instance.name), broker_is_alive, now)
            if not record.running and now >= record.start_at:
                if self._runtime.pid(instance.name) is None:
                    self._runtime.start(instance)
                self._record_start(record, now)

    def statuses(self) -> list[InstanceStatus]:
        return [
            InstanceStatus(
                name=record.instance.service,
                instance=name,
                pid=self._runtime.pid(name),
                healthy=record.beat is not None and self._runtime.pid(name) is not None,
                restarts=record.restarts,
                metrics_url=record.beat.metrics_url if record.beat else None,
                details=record.beat.details if record.beat else {},
            )
            for name, record in self._records.items()
        ]

    def _watch(
        self, record: _InstanceState, beat: Heartbeat | None, broker_is_alive: bool, now: float
    ) -> None:
        name = record.instance.name
        pid = self._runtime.pid(name)
        record.beat = beat if beat and self._runtime.is_current(beat) else None
        if pid is None:
            self._restart(record, "died", now)
        elif pid != record.pid:
            # A container's restart policy got there first.
            self._count_restart(record, "died")
            self._record_start(record, now)
        elif record.beat:
            record.hung_after = now + SILENCE_S / 3
        elif not broker_is_alive and record.instance.service != "broker":
            record.hung_after = max(record.hung_after, now + SILENCE_S)
        elif now > record.hung_after and not self._runtime.passes_health_check(name):
            self._restart(record, "hung", now)

    def _restart(self, record: _InstanceState, cause: str, now: float) -> None:
        self._runtime.kill(record.instance.name)
        if now - record.start_at > STABLE_AFTER_S:
            record.backoff_s = 0.0
        _log.warning("%s %s; restarting it", record.instance.name, cause)
        self._count_restart(record, cause)
        record.running, record.start_at = False, now + record.backoff_s
        record.backoff_s = min(max(2 * record.backoff_s, FIRST_BACKOFF_S), LONGEST_BACKOFF_S)

    def _record_start(self, record: _InstanceState, now: float) -> None:
        record.running, record.start_at = True, now
        record.pid = self._runtime.pid(record.instance.name)
        record.hung_after = now + START_TIMEOUT_S

    def _count_restart(self, record: _InstanceState, cause: str) -> None:
        RESTARTS.labels(record.instance.service, cause).inc()
        record.restarts += 1
