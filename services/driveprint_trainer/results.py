"""Has the worker make each trip's result when it ends, and keep the journal up to date."""

import logging
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from driveprint.journal import Journal
from driveprint.recordings.trip import Trip
from driveprint.store.entries import TripEntry
from driveprint.store.listing import entries_of
from driveprint.store.retention import expire
from driveprint.store.store import Store, StoredTrip
from driveprint.training.plan import Plan
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Result, Signals
from driveprint_trainer.event_log import EventLog
from driveprint_trainer.worker import Worker

_log = logging.getLogger(__name__)
# A replay that hears nothing for ten seconds is sent again.
_PATIENCE_S = 5


@dataclass(eq=False)
class _Awaited:
    future: Future[list[TripEntry]]
    last: Signals
    then: Callable[[], None] | None
    deadline: float


class Results:
    def __init__(
        self, bus: Bus, worker: Worker, events: EventLog, under_way: Container[tuple[str, str]]
    ) -> None:
        self._bus = bus
        self._worker = worker
        self._events = events
        self._under_way = under_way
        self._journal = Journal(worker.store, worker.training)
        self._awaited: list[_Awaited] = []
        self._steps: Iterator[object] | None = None

    def make(self, trip: StoredTrip | Trip, last: Signals, then: Callable[[], None]) -> None:
        """Judge a trip that has ended, publish the result, and call `then`.

        `then` comes sooner if that takes long. A trip that is not stored is judged in memory.
        """
        plan = None if last.setup.plan.pending else last.setup.plan
        future = self._worker.submit(partial(self._judged, trip, plan))
        self._awaited.append(_Awaited(future, last, then, time.monotonic() + _PATIENCE_S))

    def publish_finished(self) -> None:
        for awaited in list(self._awaited):
            if is_done := awaited.future.done():
                self._awaited.remove(awaited)
                if error := awaited.future.exception():
                    _log.warning("trip %s has no result yet: %s", awaited.last.trip, error)
                for entry in [] if error else awaited.future.result():
                    self._bus.publish(Result(**awaited.last.header(), entry=entry))
                    self._events.end_trip(awaited.last.setup.info, entry)
            if awaited.then and (is_done or time.monotonic() > awaited.deadline):
                then, awaited.then = awaited.then, None
                then()

    def catch_up(self) -> None:
        """Start on whatever is missing or outdated, a trip at a time so that plans can pass."""
        self._steps = self._journal.steps(lambda t: (t.info.vehicle, t.info.id) in self._under_way)
        self._worker.start(partial(self._step, self._steps))

    def _step(self, steps: Iterator[object]) -> None:
        if steps is self._steps and next(steps, None):
            self._worker.start(partial(self._step, steps))

    def _judged(self, trip: StoredTrip | Trip, plan: Plan | None) -> list[TripEntry]:
        if isinstance(trip, Trip):
            with Store.in_memory() as scratch:
                stored = scratch.put(trip)
                Journal(scratch, self._worker.training).record([stored], plan)
                return entries_of(scratch, [stored])
        store = self._worker.store
        # A trip that has just taught the models is judged by those that it taught.
        self._journal.record([trip], None if trip.is_confirmed else plan)
        entries = entries_of(store, store.by_keys([trip.key]))
        expire(store, time.time())
        return entries
