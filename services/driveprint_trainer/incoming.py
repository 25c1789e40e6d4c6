"""One trip on its way into the store."""

import contextlib
import time
from collections.abc import Callable, Sequence, Sized
from functools import partial

from msgspec.structs import replace
from prometheus_client import Counter

from driveprint.apps.base import ALARM, Alert, Decision
from driveprint.apps.registry import app_classes, load_app
from driveprint.errors import DriveprintError, ProfileError
from driveprint.pipeline import alarms_in, by_app
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.store.changes import Changes
from driveprint.store.enrolment import known_spelling, obstacle
from driveprint.store.erasure import discard_under_way
from driveprint.store.intake import Saved, save_trip
from driveprint.store.journal import record_alarms
from driveprint.store.retention import retention
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Kept, Named, Notice, Signals
from driveprint_trainer.results import Results
from driveprint_trainer.spool import Spool

TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
ERASED = "this trip is not kept, since it or its driver was erased while it was under way"
# A car's power goes without warning, and a live trip cannot be sent again.
_LEAST_INTERVAL_US, _MOST_INTERVAL_US = 10 * MICROSECONDS, 120 * MICROSECONDS
# Trips that are played faster than they were driven would keep the disk busy.
_LEAST_PAUSE_S = 2
_APPS_RESTART_WITHIN_S = 60


class IncomingTrip:
    """Stored now and then while it is driven, at once on an alarm, and when it ends."""

    def __init__(
        self,
        first: Signals,
        bus: Bus,
        store: Store,
        results: Results,
        under_way: Sized,
        on_end: Callable[["IncomingTrip", StoredTrip | None], None],
    ) -> None:
        self.latest = first
        self.info = first.setup.info
        self.driver = self.info.driver and known_spelling(store, self.info.driver)
        """Whom a person has named, with every correction since."""
        self._bus = bus
        self._store = store
        self._results = results
        self._under_way = under_way
        self._on_end = on_end
        self._alarms: list[Alert] = []
        self._raised_at: dict[str, float] = {}
        """By app: the time of its latest decision with an alarm."""
        self._saved_at = time.monotonic()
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
            return
        if not signals.setup.live:
            self._bus.publish(Kept(**signals.header()))
        if self._is_save_due():
            self._save_in_passing()

    def note_alarms(self, decisions: Sequence[Decision]) -> None:
        """An alarm is on record from its first second, in case the power goes."""
        known = len(self._alarms)
        self._raised_at |= {each["app"]: each["t"] for each in decisions if each.get(ALARM)}
        for name, own in by_app(decisions).items():
            for raised in alarms_in(load_app(name), own) if name in app_classes() else ():
                alarm = raised.shifted(-self.info.offset_us / MICROSECONDS)
                if self._alarms and self._alarms[-1].is_continued_by(alarm):
                    alarm = replace(alarm, start_s=self._alarms.pop().start_s)
                self._alarms.append(alarm)
        if len(self._alarms) > known:
            self._save_in_passing()

    def standing_alarms(self, t: float) -> list[str]:
        """For an apps service that joins at `t`, and must not let an alarm lapse."""
        recent = (app for app, at in self._raised_at.items() if t - at < _APPS_RESTART_WITHIN_S)
        return [] if self.driver else list(recent)

    def save(self, *, ended: bool = False, is_new: bool = False) -> Saved | None:
        """Store what has come so far. None if the trip was erased while under way."""
        self._saved_us, self._saved_at = self.latest.block.until_us, time.monotonic()
        labels = self.latest.setup.labels if ended else ()
        with self._store.transaction():
            saved = save_trip(self._store, self._so_far(), labels, ended=ended, is_new=is_new)
            record_alarms(self._store, self.info.vehicle, self.info.id, self._alarms)
        return saved

    def _so_far(self) -> Trip:
        info, signals = replace(self.info, driver=self.driver), self._spool.so_far()
        samples = {
            name: signals.samples[name] for name in self.info.signals if name in signals.samples
        }
        if not samples:
            raise ProfileError(f"{self.info.recording}: no sample has come yet; try again shortly")
        if not signals.start_us:  # A source may declare a signal that never comes.
            info = replace(info, signals={name: info.signals[name] for name in samples})
        return Trip(info, replace(signals, samples=samples))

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
        if not self.latest.setup.live:
            self._save_in_passing()
        elif self._is_to_be_kept():
            with contextlib.suppress(ProfileError):
                saved = self.save()
                # Ending it would take the name off a trip that is too short so far.
                if saved and not (self.driver and obstacle(self.info, saved.trip.driving_s)):
                    self._finish()

    def _is_to_be_kept(self) -> bool:
        is_spoken_for = self.driver or self._saved_us or self.latest.setup.labels
        return bool(is_spoken_for) or not retention(self._store).keeps_nothing

    def _is_save_due(self) -> bool:
        """Each save writes the whole trip, so they thin out as it grows, and in a large fleet."""
        saved_us = self._saved_us or 0
        unsaved_us = self.latest.block.until_us - saved_us
        if self.latest.setup.live and unsaved_us > max(_MOST_INTERVAL_US, saved_us // 10):
            return True
        share_us = len(self._under_way) * max(saved_us // 60, MICROSECONDS)
        has_paused = time.monotonic() - self._saved_at > _LEAST_PAUSE_S
        return has_paused and unsaved_us > max(_LEAST_INTERVAL_US, share_us)

    def _save_in_passing(self) -> None:
        """A replayed enrolment is stored whole or not at all."""
        self._saved_at = time.monotonic()
        with contextlib.suppress(ProfileError):  # The disk is full. The trip's end will say so.
            if (self.latest.setup.live or not self.info.driver) and self._is_to_be_kept():
                self.save(is_new=self.latest.setup.live)

    def _end(self, stored: StoredTrip | None) -> None:
        self._has_ended = True
        self._spool.close()
        self._on_end(self, stored)

    def _finish(self) -> None:
        if self._has_ended:
            return
        saved = refusal = unkept = None
        try:
            if self._is_to_be_kept():
                saved = self.save(ended=True)
            else:
                unkept = self._so_far()
        except DriveprintError as error:
            refusal = str(error)
        finally:
            self._end(saved.trip if saved else None)
        if saved and saved.refusal and self.info.driver and not self.latest.setup.live:
            refusal = saved.refusal  # The command that plays it must fail.
        elif not (refusal or unkept):
            self._tell_outcome(saved)
        acknowledge = partial(self._bus.publish, Kept(**self.latest.header(), refusal=refusal))
        if ended := saved.trip if saved else unkept:
            self._results.make(ended, self.latest, then=acknowledge)
        else:
            acknowledge()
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
