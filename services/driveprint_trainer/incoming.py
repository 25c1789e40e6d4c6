"""One trip on its way into the store, and into the learners if its driver is named."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec
from prometheus_client import Counter

from driveprint.errors import DriveprintError, ProfileError
from driveprint.profiles.enrolment import enroll_trips, known_spelling, obstacle
from driveprint.profiles.keeping import add_labels, keep
from driveprint.profiles.store import Store, StoredTrip
from driveprint.profiles.training import EnrolmentDrive, Training
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Kept, Notice, Signals
from driveprint_trainer.spool import Spool

CHUNKS_LEARNED = Counter("driveprint_training_chunks", "Chunks of enrolment drives learned.")
TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
# A car's power goes without warning, and a live trip cannot be sent again.
_SAVE_INTERVAL_US = 120 * MICROSECONDS


class IncomingTrip:
    """The store's copy comes from the signals. The lessons come from the features, which follow.

    A lesson that misses a block is dropped: the trip is then learned from the store instead.
    """

    def __init__(
        self,
        first: Signals,
        bus: Bus,
        home: Path,
        store: Store,
        training: Training,
        on_end: Callable[["IncomingTrip"], None],
    ) -> None:
        self.latest = first
        self.info = first.setup.info
        self.is_void = False
        """Set once its driver is forgotten. Nothing of it is then kept."""
        self._bus = bus
        self._store = store
        self._on_end = on_end
        self._spool = Spool(home, first.block.start_us)
        self._drive: EnrolmentDrive | None = None
        self._learned_us = 0
        self._saved_us: int | None = None
        self._has_ended = False
        if self.info.driver is not None:
            driver = known_spelling(store, self.info.driver)
            self.info = msgspec.structs.replace(self.info, driver=driver)
            self._drive = training.begin_drive(self.info, first.setup.labels)
            self._saved_us = first.block.start_us
        self._driver_was_enrolled = self._driver_is_enrolled()

    def driver_was_forgotten(self) -> bool:
        return self._driver_was_enrolled and not self._driver_is_enrolled()

    def push(self, signals: Signals) -> None:
        self.latest = signals
        self._spool.push(signals.block)
        if signals.last:
            if self._drive is None:
                self._finish()
        elif not signals.setup.live:
            self._bus.publish(Kept(**signals.envelope()))
        elif self._saved_us is not None and signals.block.until_us > self._next_save_us():
            # Too short so far, or the disk is full: the trip's end will say so.
            with contextlib.suppress(ProfileError):
                self._saved_us = signals.block.until_us
                self._keep()

    def learn(self, features: Features) -> None:
        if self._drive is None:
            return
        if features.block.start_us != self._learned_us:
            self.stop_learning()
            return
        try:
            self._drive.push(features.block)
        except Exception:
            self.stop_learning()
            raise
        self._learned_us = features.block.until_us
        CHUNKS_LEARNED.inc()
        if features.last and self.latest.last:
            self._finish()

    def stop_learning(self) -> Self:
        self._drive = None
        if self.latest.last:
            self._finish()
        return self

    def abandon(self) -> None:
        """A replay will be sent again, but what came of a live trip is all there is."""
        self._drive = None
        if self.latest.setup.live:
            self._finish()
        else:
            self._end()

    def save(self) -> StoredTrip:
        """Store what has come so far, so that a person's word about it is not lost."""
        self._saved_us = self.latest.block.until_us
        return keep(self._store, self._so_far())

    def _driver_is_enrolled(self) -> bool:
        driver, read = self.info.driver, self._store.database.read
        return driver is not None and bool(read("SELECT 1 FROM trips WHERE driver = ?", driver))

    def _next_save_us(self) -> int:
        """Each save writes the whole trip, so they thin out as it grows."""
        saved_us = self._saved_us or 0
        return saved_us + max(_SAVE_INTERVAL_US, saved_us // 10)

    def _so_far(self) -> Trip:
        signals = self._spool.so_far()
        declared = {
            name: part for name, part in signals.samples.items() if name in self.info.signals
        }
        if not declared:
            raise ProfileError(f"{self.info.recording}: no sample has come yet; try again shortly")
        return Trip(self.info, msgspec.structs.replace(signals, samples=declared))

    def _end(self) -> None:
        self._has_ended = True
        self._spool.close()
        self._on_end(self)

    def _finish(self) -> None:
        if self._has_ended:
            return
        refusal = None
        try:
            if stored := self._keep():
                self._conclude(stored)
        except DriveprintError as error:
            refusal = str(error)
        finally:
            self._end()
        self._bus.publish(Kept(**self.latest.envelope(), refusal=refusal))
        if refusal and self.latest.setup.live:
            self._tell(refusal)

    def _keep(self) -> StoredTrip | None:
        """The trip as the store had it before it was enrolled. A refusal changes nothing."""
        if self.is_void:
            return None
        with self._store.database.transaction():
            stored = keep(self._store, self._so_far())
            add_labels(self._store, stored, self.latest.setup.labels)
            if self.info.driver is not None:
                enroll_trips(self._store, self.info.driver, [self._store.load(stored)])
        return stored

    def _conclude(self, stored: StoredTrip) -> None:
        if (driver := self.info.driver or stored.info.driver) is None:
            return
        if reason := obstacle(stored.info, stored.driving_s):
            self._store.set_driver(stored, None)
            self._tell(f"{driver} was not enrolled. {reason}")
            return
        if self._drive is not None and stored.duration_us == self._learned_us:
            self._drive.finish(stored)
        TRIPS_ENROLLED.inc()
        self._tell(f"learned {stored.driving_s / 60:.0f} minutes of {driver}'s driving")

    def _tell(self, text: str) -> None:
        self._bus.publish(Notice(**self.latest.envelope(), text=text))
