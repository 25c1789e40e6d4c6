"""One trip on its way into the store."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import msgspec
from prometheus_client import Counter

from driveprint.errors import DriveprintError, ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.store.enrolment import known_spelling, trips_of_person
from driveprint.store.intake import Saved, save_trip
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Kept, Notice, Signals
from driveprint_trainer.spool import Spool

TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
# A car's power goes without warning, and a live trip cannot be sent again.
_SAVE_INTERVAL_US = 120 * MICROSECONDS


class IncomingTrip:
    def __init__(
        self,
        first: Signals,
        bus: Bus,
        home: Path,
        store: Store,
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
        self._saved_us: int | None = None
        self._has_ended = False
        if self.info.driver is not None:
            driver = known_spelling(store, self.info.driver)
            self.info = msgspec.structs.replace(self.info, driver=driver)
            self._saved_us = first.block.start_us
        self._driver_was_enrolled = self._driver_is_enrolled()

    def driver_was_forgotten(self) -> bool:
        return self._driver_was_enrolled and not self._driver_is_enrolled()

    def push(self, signals: Signals) -> None:
        self.latest = signals
        self._spool.push(signals.block)
        if signals.last:
            self._finish()
        elif not signals.setup.live:
            self._bus.publish(Kept(**signals.header()))
        elif self._saved_us is not None and signals.block.until_us > self._next_save_us():
            # Too short so far, or the disk is full: the trip's end will say so.
            with contextlib.suppress(ProfileError):
                self._saved_us = signals.block.until_us
                self._keep(ended=False)

    def abandon(self) -> None:
        """A replay will be sent again, but what came of a live trip is all there is."""
        if self.latest.setup.live:
            self._finish()
        else:
            self._end()

    def save(self, driver: str | None = None) -> StoredTrip:
        """Store what has come so far, so that a person's word about it is not lost."""
        self._saved_us = self.latest.block.until_us
        trip = self._so_far()
        info = msgspec.structs.replace(trip.info, driver=driver or trip.info.driver)
        saved = save_trip(self._store, Trip(info, trip.signals), ended=False)
        if saved is None or saved.refusal:
            raise ProfileError(saved.refusal if saved else "this trip was erased")
        return saved.trip

    def _driver_is_enrolled(self) -> bool:
        return bool(self.info.driver and trips_of_person(self._store, self.info.driver))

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
            earlier = self._store.find(self.info.vehicle, self.info.id)
            named = earlier and earlier.person
            if saved := self._keep(ended=True):
                refusal = saved.refusal if self.info.driver else None
                if saved.refusal and not refusal:
                    self._tell(f"{named} was not enrolled. {saved.refusal}")
                self._conclude(saved.trip)
        except DriveprintError as error:
            refusal = str(error)
        finally:
            self._end()
        self._bus.publish(Kept(**self.latest.header(), refusal=refusal))
        if refusal and self.latest.setup.live:
            self._tell(refusal)

    def _keep(self, *, ended: bool) -> Saved | None:
        if self.is_void:
            return None
        return save_trip(self._store, self._so_far(), self.latest.setup.labels, ended=ended)

    def _conclude(self, stored: StoredTrip) -> None:
        if (driver := stored.info.driver) is None:
            return
        TRIPS_ENROLLED.inc()
        self._tell(f"learned {stored.driving_s / 60:.0f} minutes of {driver}'s driving")

    def _tell(self, text: str) -> None:
        self._bus.publish(Notice(**self.latest.header(), text=text))
