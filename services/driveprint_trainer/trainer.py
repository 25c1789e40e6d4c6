"""Stores each trip that crosses the bus, and tells the other services what changed in the store."""

import contextlib
import time
from functools import cached_property, partial
from pathlib import Path

from driveprint.apps.base import ALARM
from driveprint.codec import encode
from driveprint.errors import ProfileError
from driveprint.store.changes import ChangeWatcher
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Forget, Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.refusals import RefusalNotices
from driveprint_trainer.event_log import EventLog
from driveprint_trainer.incoming import IncomingTrip
from driveprint_trainer.planner import Planner
from driveprint_trainer.results import Results
from driveprint_trainer.worker import Worker

_RAISED = encode({ALARM: True})[1:]
_CATCH_UP_INTERVAL_S = 600
_SETTLING_S = 1
"""The journal waits this long after a change, since more often follow."""
_NAMING_INTERVAL_S = 1
"""Names are repeated, so that a restarted service learns them too."""


class Trainer:
    def __init__(self, bus: Bus, home: Path) -> None:
        self.store = Store(home)
        self.worker = Worker(home)
        self.under_way: dict[tuple[str, str], IncomingTrip] = {}
        """By vehicle and trip."""
        self._bus = bus
        self._planner = Planner(bus, self.store, self.worker)
        self.events = EventLog(bus, self.store, self.under_way)
        self.results = Results(bus, self.worker, self.events, self.under_way)
        # From 0, since something may have been erased while this service was down.
        self._erasures = 0
        self._next_catch_up = self._next_naming = 0.0
        self._refusals = RefusalNotices()
        bus.on_malformed[Signals] = self._refuse
        self._trips = PerTrip(
            bus, Signals, self._begin, survives_gaps=True, abandon=IncomingTrip.abandon
        )
        # A fleet's decisions are many, and only those that raise an alarm are worth decoding.
        bus.on(Decisions, self._note_alarms, only_if=lambda payload: _RAISED in bytes(payload))

    def tick(self) -> None:
        """What is due about ten times a second."""
        self._trips.expire()
        self._planner.answer_overdue()
        self.results.publish_finished()
        if (now := time.monotonic()) > self._next_naming:
            self._next_naming = now + _NAMING_INTERVAL_S
            for trip in self.under_way.values():
                trip.announce_driver()
        # The next trip meets the same error, and has someone to tell.
        with contextlib.suppress(ProfileError):
            self.follow_store()
            self.events.tidy()
            if now > self._next_catch_up:
                self._next_catch_up = now + _CATCH_UP_INTERVAL_S
                self.results.catch_up()

    def follow_store(self) -> None:
        """Any process may change the store, and what it erases must then leave memory too."""
        erasures = self.store.erasures()
        if changes := self._changes.poll():
            for trip in self.under_way.values():
                trip.follow(changes)
            self._next_catch_up = min(self._next_catch_up, time.monotonic() + _SETTLING_S)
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
        for trip in list(self.under_way.values()):
            trip.interrupt()
        self.worker.close()

    @cached_property
    def _changes(self) -> ChangeWatcher:
        return ChangeWatcher(self.store)

    def _note_alarms(self, message: Decisions) -> None:
        if trip := self.under_way.get((message.vehicle, message.trip)):
            trip.note_alarms(message.decisions)

    def _refuse(self, vehicle: str, cause: str) -> None:
        """Of the services that get every block, this is the one that runs only once."""
        if notice := self._refusals.of(vehicle, f"a block of signals is malformed: {cause}"):
            self._bus.publish(notice)

    def _begin(self, first: Signals) -> IncomingTrip:
        trip = IncomingTrip(first, self._bus, self.store, self.results, self.under_way, self._end)
        self.under_way[first.vehicle, first.trip] = trip
        return trip

    def _end(self, trip: IncomingTrip, stored: StoredTrip | None) -> None:
        if self.under_way.get(key := (trip.info.vehicle, trip.info.id)) is trip:
            del self.under_way[key]
        if stored:
            self.learn(stored)
