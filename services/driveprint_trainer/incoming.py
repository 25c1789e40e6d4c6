"""One trip on its way into the store."""

import contextlib
from collections.abc import Callable

from msgspec.structs import replace
from prometheus_client import Counter

from driveprint.errors import DriveprintError, ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.store.changes import Changes
from driveprint.store.enrolment import known_spelling, obstacle
from driveprint.store.erasure import discard_under_way
from driveprint.store.intake import Saved, save_trip
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Kept, Named, Notice, Signals
from driveprint_trainer.spool import Spool

TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
ERASED = "this trip is not kept, since it or its driver was erased while it was under way"
# A car's power goes without warning, and a live trip cannot be sent again.
_SAVE_INTERVAL_US = 120 * MICROSECONDS


class IncomingTrip:
    """Stored when it ends, and also every two minutes once a person has named or labelled it."""

    def __init__(
        self,
        first: Signals,
        bus: Bus,
        store: Store,
        on_end: Callable[["IncomingTrip", StoredTrip | None], None],
    ) -> None:
        self.latest = first
        self.info = first.setup.info
        self.driver = self.info.driver and known_spelling(store, self.info.driver)
        """Whom a person has named, with every correction since."""
        self._bus = bus
        self._store = store
        self._on_end = on_end
        self._spool = Spool(store.path.parent, first.block.start_us)
        self._saved_us: int | None = None
        self._has_ended = False
        part = store.find(self.info.vehicle, self.info.id)
        if part and (part.under_way or first.setup.live):
            # An earlier run of this service, or an earlier sending of the trip, began to save it.
            self.driver, self._saved_us = part.person or self.driver, part.duration_us
        self.announce_driver()

    def push(self, signals: Signals) -> None:
        self.latest = signals
        self._spool.push(signals.block)
        if signals.last:
            self._finish()
        elif not signals.setup.live:
            self._bus.publish(Kept(**signals.header()))
        elif (self.driver or self._saved_us) and signals.block.until_us > self._next_save_us():
            with contextlib.suppress(ProfileError):  # The disk is full. The trip's end will say so.
                self.save()

    def save(self, *, ended: bool = False) -> Saved | None:
        """Store what has come so far. None if the trip was erased while under way."""
        self._saved_us = self.latest.block.until_us
        info, signals = replace(self.info, driver=self.driver), self._spool.so_far()
        samples = {
            name: signals.samples[name] for name in self.info.signals if name in signals.samples
        }
        if not samples:
            raise ProfileError(f"{self.info.recording}: no sample has come yet; try again shortly")
        if not signals.start_us:  # A source may declare a signal that never comes.
            info = replace(info, signals={name: info.signals[name] for name in samples})
        trip = Trip(info, replace(signals, samples=samples))
        return save_trip(self._store, trip, self.latest.setup.labels if ended else (), ended=ended)

    def follow(self, changes: Changes) -> None:
        """Take over a rename, a correction or an erasure of the driver, by whichever process."""
        part = self._store.find(self.info.vehicle, self.info.id) if self._saved_us else None
        if part:
            self.set_driver(part.person)
        elif self.driver in changes.gone:
            discard_under_way(self._store, self.info)
            self.set_driver(None)
        elif self.driver in changes.renamed:
            self.set_driver(changes.renamed[self.driver])

    def set_driver(self, driver: str | None) -> None:
        if driver != self.driver:
            self.driver = driver
            self._bus.publish(Named(**self.latest.header(), driver=driver))

    def announce_driver(self) -> None:
        """Not for a replayed enrolment, whose decisions must be those that are made offline."""
        if self.driver and (self.latest.setup.live or self.info.driver is None):
            self._bus.publish(Named(**self.latest.header(), driver=self.driver))

    def abandon(self) -> None:
        """A replay will be sent again, but what came of a live trip is all there is."""
        if self.latest.setup.live:
            self._finish()
        else:
            self._end(None)

    def interrupt(self) -> None:
        """The service stops. A live trip is saved, and goes on if the service comes back."""
        if self.latest.setup.live:
            with contextlib.suppress(ProfileError):
                saved = self.save()
                # Ending it would take the name off a trip that is too short so far.
                if saved and not (self.driver and obstacle(self.info, saved.trip.driving_s)):
                    self._finish()

    def _next_save_us(self) -> int:
        """Each save writes the whole trip, so they thin out as it grows."""
        saved_us = self._saved_us or 0
        return saved_us + max(_SAVE_INTERVAL_US, saved_us // 10)

    def _end(self, stored: StoredTrip | None) -> None:
        self._has_ended = True
        self._spool.close()
        self._on_end(self, stored)

    def _finish(self) -> None:
        if self._has_ended:
            return
        saved = refusal = None
        try:
            saved = self.save(ended=True)
        except DriveprintError as error:
            refusal = str(error)
        finally:
            self._end(saved.trip if saved else None)
        if saved and saved.refusal and self.info.driver and not self.latest.setup.live:
            refusal = saved.refusal  # The command that plays it must fail.
        elif not refusal:
            self._tell_outcome(saved)
        self._bus.publish(Kept(**self.latest.header(), refusal=refusal))
        if refusal and self.latest.setup.live:
            self._tell(refusal)

    def _tell_outcome(self, saved: Saved | None) -> None:
        if saved is None:
            self._tell(ERASED)
        elif saved.refusal:
            self._tell(f"{self.driver} was not enrolled. {saved.refusal}")
        elif self.driver:
            TRIPS_ENROLLED.inc()
            self._tell(
                f"learned {saved.trip.driving_s / 60:.0f} minutes of {self.driver}'s driving"
            )

    def _tell(self, text: str) -> None:
        self._bus.publish(Notice(**self.latest.header(), text=text))
