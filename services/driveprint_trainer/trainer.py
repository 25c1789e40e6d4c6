"""Keeps each trip that crosses the bus, and learns from enrolment drives as they are driven."""

import logging
import time
from pathlib import Path
from typing import Self

import msgspec
from prometheus_client import Counter, Histogram

from driveprint.errors import DriveprintError, ProfileError
from driveprint.profiles.enrolment import enroll_trips, known_spelling
from driveprint.profiles.plan import Plan
from driveprint.profiles.store import Store
from driveprint.profiles.training import EnrolmentDrive, Training
from driveprint.recordings.trip import Trip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    Features,
    FetchModel,
    Forget,
    Kept,
    Notice,
    PlanTrip,
    Signals,
)
from driveprint_proto.per_trip import PerTrip
from driveprint_trainer.spool import Spool

CHUNKS_LEARNED = Counter("driveprint_training_chunks", "Chunks of enrolment drives learned.")
TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
PLANNING = Histogram("driveprint_training_seconds", "Time to get a trip's models ready.")
_EXPIRY_INTERVAL_S = 600

_log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, bus: Bus, home: Path) -> None:
        self.bus = bus
        self.home = home
        self.store = Store(home)
        self.training = Training(self.store)
        self.learning: dict[tuple[str, str, int], IncomingTrip] = {}
        self._erasures = self.store.erasures()
        self._next_expiry = 0.0
        self._trips = PerTrip(
            bus,
            Signals,
            lambda first: IncomingTrip(self, first),
            resume=IncomingTrip.stop_learning,
            abandon=IncomingTrip.abandon,
        )
        bus.on(Features, self._on_features)
        bus.answer(PlanTrip, self._plan)
        bus.answer(FetchModel, lambda request: self.training.packed_model(request.model))

    def tidy(self) -> None:
        self._trips.expire()
        try:
            self._notice_erasures()
            if time.time() > self._next_expiry:
                self._next_expiry = time.time() + _EXPIRY_INTERVAL_S
                self.store.expire(time.time())
        except ProfileError:
            pass  # The next trip meets the same error, and has someone to tell.

    def _notice_erasures(self) -> None:
        if (erasures := self.store.erasures()) != self._erasures:
            self._erasures = erasures
            self.training.drop_learners()
            for trip in list(self.learning.values()):
                trip.stop_learning()
            self.bus.publish(Forget())

    def _plan(self, request: PlanTrip) -> Plan:
        self._notice_erasures()
        with PLANNING.time():
            return self.training.plan(request.info)

    def _on_features(self, features: Features) -> None:
        if trip := self.learning.get(features.stream):
            trip.learn(features)


class IncomingTrip:
    """The store's copy comes from the signals. The lessons come from the features, which follow.

    A lesson that misses a block is dropped: the trip is then learned from the store instead.
    """

    def __init__(self, trainer: Trainer, first: Signals) -> None:
        self._trainer = trainer
        self._latest = first
        self._info = first.setup.info
        self._spool = Spool(trainer.home)
        self._drive: EnrolmentDrive | None = None
        self._learned_us = 0
        if self._info.driver is not None:
            driver = known_spelling(trainer.store, self._info.driver)
            self._info = msgspec.structs.replace(self._info, driver=driver)
            self._drive = trainer.training.begin_drive(self._info)
            trainer.learning[first.stream] = self

    def push(self, signals: Signals) -> None:
        self._latest = signals
        self._spool.push(signals.block)
        if not signals.last:
            if not signals.setup.live:
                self._trainer.bus.publish(Kept(**signals.envelope()))
        elif self._drive is None:
            self._finish()

    def learn(self, features: Features) -> None:
        if self._drive is None or features.block.start_us != self._learned_us:
            self.stop_learning()
            return
        try:
            self._drive.push(features.block)
        except Exception:
            self.stop_learning()
            raise
        self._learned_us = features.block.until_us
        CHUNKS_LEARNED.inc()
        if features.last and self._latest.last:
            self._finish()

    def stop_learning(self) -> Self:
        self._trainer.learning.pop(self._latest.stream, None)
        was_learning, self._drive = self._drive is not None, None
        if was_learning and self._latest.last:
            self._finish()
        return self

    def abandon(self) -> None:
        """A replay will be sent again, but what came of a live trip is all there is."""
        self.stop_learning()
        if self._latest.setup.live:
            self._finish()

    def _finish(self) -> None:
        self._trainer.learning.pop(self._latest.stream, None)
        refusal = None
        try:
            self._keep(Trip(self._info, self._spool.drain()))
        except DriveprintError as error:
            refusal = str(error)
            if self._latest.setup.live:
                _log.warning("%s", refusal)
        self._trainer.bus.publish(Kept(**self._latest.envelope(), refusal=refusal))

    def _keep(self, trip: Trip) -> None:
        if trip.info.driver is None:
            if trip.signals.samples:
                self._trainer.store.add(trip)
            return
        enrolment = enroll_trips(self._trainer.store, trip.info.driver, [trip])
        for stored in enrolment.added:
            TRIPS_ENROLLED.inc()
            if self._drive is not None:
                self._drive.finish(stored)
        verb = "learned" if enrolment.added else "already knew"
        minutes = (enrolment.added or enrolment.repeated)[0].driving_s / 60
        text = f"{verb} {minutes:.0f} minutes of {enrolment.driver}'s driving"
        self._trainer.bus.publish(Notice(**self._latest.envelope(), text=text))
