"""Stores each trip that crosses the bus, and tells the other services what changed in the store."""

import contextlib
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from driveprint.errors import ProfileError
from driveprint.recordings.trip import Trip
from driveprint.store.changes import ChangeWatcher
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Forget, Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.refusals import RefusalNotices
from driveprint_trainer.event_log import EventLog
from driveprint_trainer.incoming import IncomingTrip, IncomingTrips
from driveprint_trainer.planner import Planner
from driveprint_trainer.results import Results
from driveprint_trainer.worker import Worker

_CATCH_UP_INTERVAL_S = 600
_SETTLING_S = 1
"""The journal waits this long after a change, since more often follow."""
_SETTLING_FOR_EACH_TRIP_S = 0.01
"""In a fleet they never stop, and a look at the journal takes longer."""


class Trainer:
    def __init__(self, bus: Bus, home: Path) -> None:
        self.store = Store(home)
        self.worker = Worker(home)
        self.incoming = IncomingTrips(bus, self.store, self._on_end)
        self.under_way = self.incoming.under_way
        self._bus = bus
        self._planner = Planner(bus, self.store, self.worker)
        self.events = EventLog(bus, self.store, self.under_way)
        self.results = Results(bus, self.worker, self.events, self.under_way)
        # From 0, since something may have been erased while this service was down.
        self._erasures = 0
        self._next_catch_up = 0.0
        self._refusals = RefusalNotices()
        bus.on_malformed[Signals] = self._refuse
        self._trips = PerTrip(
            bus, Signals, self.incoming.begin, survives_gaps=True, abandon=IncomingTrip.abandon
        )

    def tick(self) -> None:
        """What is due about ten times a second."""
        self._trips.expire()
        self._planner.answer_overdue()
        self.results.publish_finished()
        self.incoming.repeat_names()
        # The next trip meets the same error, and has someone to tell.
        with contextlib.suppress(ProfileError):
            self.follow_store()
            self.events.tidy()
            if (now := time.monotonic()) > self._next_catch_up:
                self._next_catch_up = now + _CATCH_UP_INTERVAL_S
                self.results.catch_up()

    def follow_store(self) -> None:
        """Any process may change the store, and what it erases must then leave memory too."""
        erasures = self.store.erasures()
        if changes := self._changes.poll():
            self.incoming.follow(changes)
            settling_s = _SETTLING_S + len(self.under_way) * _SETTLING_FOR_EACH_TRIP_S
            self._next_catch_up = min(self._next_catch_up, time.monotonic() + settling_s)
        if erasures != self._erasures:
            self._erasures = erasures
            self._planner.clear_memory()
            self._bus.publish(Forget())

    def learn(self, stored: StoredTrip) -> None:
        """Summarise a confirmed trip, and get the models ready for the next trip of its kind."""
        if stored.is_confirmed:
            self.worker.start(partial(self.worker.training.summarize, [stored]))
            self.worker.start(partial(self.worker.training.plan, stored.info))

    def close(self) -> None:
        self.incoming.interrupt()
        self.worker.close()

    @cached_property
    def _changes(self) -> ChangeWatcher:
        return ChangeWatcher(self.store)

    def _refuse(self, vehicle: str, cause: str) -> None:
        """Of the services that get every block, this is the one that runs only once."""
        if notice := self._refusals.of(vehicle, f"a block of signals is malformed: {cause}"):
            self._bus.publish(notice)

    def _on_end(self, trip: StoredTrip | Trip, last: Signals, then: Callable[[], None]) -> None:
        if isinstance(trip, StoredTrip):
            self.learn(trip)
        self.results.make(trip, last, then)
