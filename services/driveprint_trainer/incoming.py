"""The trips on their way into the store, and when each is saved."""

import contextlib
import random
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile

from msgspec.structs import replace
from prometheus_client import Counter

from driveprint.apps.base import Alert, Label, check_label_end
from driveprint.errors import DriveprintError, ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.store.changes import Changes
from driveprint.store.database import UnwritableError
from driveprint.store.enrolment import known_spelling, obstacle
from driveprint.store.erasure import discard_under_way
from driveprint.store.intake import Saved, extend_trip, people_under_way, save_trip
from driveprint.store.journal import record_alarms
from driveprint.store.retention import retention
from driveprint.store.store import Store, StoredTrip
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Kept, Named, Notice, Signals, TripAlarm
from driveprint_trainer.spool import PageFile, Spool

TRIPS_ENROLLED = Counter("driveprint_trips_enrolled", "Enrolment drives stored.")
ERASED = "this trip is not kept, since it or its driver was erased while it was under way"
# A car's power goes without warning, and a live trip cannot be sent again. The longer interval
# leaves ten seconds of the promised two minutes for waiting behind other trips.
_LEAST_INTERVAL_US, _MOST_INTERVAL_US = 10 * MICROSECONDS, 110 * MICROSECONDS
# Trips that are played faster than they were driven would keep the disk busy.
_LEAST_PAUSE_S = 2
_LONGEST_ROUND_S = 0.05
_REST_FOR_EACH_TRIP_S, _LONGEST_REST_S = 0.001, 0.5
_TICKS_BETWEEN_NAMINGS = 10
_APPS_RESTART_WITHIN_S = 60

Ending = Callable[[StoredTrip | Trip, Signals, Callable[[], None]], None]
"""Gets a trip that has ended, stored or not, its last block, and what acknowledges that."""


class _NoSamplesError(ProfileError):
    pass


class IncomingTrips:
    """Saves the trips that are due in rounds: one transaction, short enough to lose no block."""

    def __init__(self, bus: Bus, store: Store, on_end: Ending) -> None:
        self.bus, self.store, self.on_end = bus, store, on_end
        self.page_file = PageFile(store.path.parent)
        self.under_way: dict[tuple[str, str], IncomingTrip] = {}
        """By vehicle and trip."""
        self.due: dict[IncomingTrip, None] = {}
        """Those that wait to be saved, in order."""
        self._next_round = 0.0
        self._ticks = 0
        bus.after_burst.append(self._save_due)

    def begin(self, first: Signals) -> "IncomingTrip":
        trip = self.under_way[first.vehicle, first.trip] = IncomingTrip(first, self)
        return trip

    def repeat_names(self) -> None:
        """A tenth of the trips each tick, so that a restarted service learns the names too."""
        self._ticks = (self._ticks + 1) % _TICKS_BETWEEN_NAMINGS
        for trip in list(self.under_way.values())[self._ticks :: _TICKS_BETWEEN_NAMINGS]:
            trip.announce_driver()

    def note_alarms(self, alarms: Iterable[TripAlarm]) -> None:
        """An alarm is on record from its first second, in case the power goes."""
        known = ((self.under_way.get((each.vehicle, each.trip)), each.alert) for each in alarms)
        if raised := [trip for trip, alert in known if trip and trip.note_alarm(alert)]:
            self._save(raised)

    def follow(self, changes: Changes) -> None:
        """Take over a rename, a correction or an erasure of a driver, by whichever process."""
        people = people_under_way(self.store)
        for key, trip in self.under_way.items():
            if key in people:
                trip.set_driver(people[key])
            else:
                trip.follow(changes)

    def interrupt(self) -> None:
        """The service stops. Every trip is safe before the slower work of ending them begins."""
        self.due = dict.fromkeys(self.under_way.values())
        while self.due:
            self._save_a_round()
        for trip in list(self.under_way.values()):
            trip.interrupt()

    def _save_due(self) -> None:
        if self.due and time.monotonic() >= self._next_round:
            self._save_a_round()
            rest_s = min(len(self.under_way) * _REST_FOR_EACH_TRIP_S, _LONGEST_REST_S)
            self._next_round = time.monotonic() + (_LONGEST_ROUND_S if self.due else rest_s)

    def _save_a_round(self) -> None:
        deadline = time.monotonic() + _LONGEST_ROUND_S
        self._save(takewhile(lambda _: time.monotonic() < deadline, list(self.due)))

    def _save(self, trips: Iterable["IncomingTrip"]) -> None:
        tried = []
        try:
            with contextlib.ExitStack() as transaction:
                for trip in trips:
                    tried.append(trip)
                    self.due.pop(trip, None)
                    trip.schedule_save(trip.latest.block.until_us)
                    if trip.may_save_in_passing():
                        transaction.enter_context(self.store.transaction())
                        with contextlib.suppress(_NoSamplesError):
                            trip.save_in_passing()
        except UnwritableError:
            pass  # The disk is full. Each trip's end will say so.
        except Exception:
            if len(tried) == 1:
                self.bus.on_failure()
                return
            for trip in tried:  # One trip's fault must not cost the others their save.
                self._save([trip])


class IncomingTrip:
    """Stored now and then while it is driven, at once on an alarm, and when it ends."""

    def __init__(self, first: Signals, trips: IncomingTrips) -> None:
        store = trips.store
        self.latest = first
        self.info = first.setup.info
        self.driver = self.info.driver and known_spelling(store, self.info.driver)
        """Whom a person has named, with every correction since."""
        self._trips, self._bus, self._store = trips, trips.bus, store
        self._alarms: list[Alert] = []
        self._spool = Spool(trips.page_file, first.block.start_us)
        self._saved_whole_us = saved_us = 0
        self._is_stored = self._was_appended = self._has_ended = False
        part = store.find(self.info.vehicle, self.info.id)
        if part and (part.under_way or first.setup.live):
            # An earlier run of this service, or an earlier sending of the trip, began to save it.
            self.driver, self._is_stored = part.person or self.driver, True
            saved_us = part.duration_us
        self.schedule_save(saved_us)
        self.announce_driver()

    def push(self, signals: Signals) -> None:
        self.latest = signals
        self._spool.push(block := signals.block)
        if signals.last:
            self._finish()
            return
        if not (live := signals.setup.live):
            self._bus.publish(Kept(**signals.header()))
        if block.until_us > self._due_us and (
            time.monotonic() > self._paused_until or (live and block.until_us > self._overdue_us)
        ):
            self._trips.due[self] = None

    def note_alarm(self, raised: Alert) -> bool:
        """Returns whether it is a new one."""
        alarm = raised.shifted(-self.info.offset_us / MICROSECONDS)
        if is_continued := bool(self._alarms and self._alarms[-1].is_continued_by(alarm)):
            alarm = replace(alarm, start_s=self._alarms.pop().start_s)
        self._alarms.append(alarm)
        return not is_continued

    def standing_alarms(self, t: float) -> list[str]:
        """For an apps service that joins at `t`, and must not let an alarm lapse."""
        since_s = t - self.info.offset_us / MICROSECONDS - _APPS_RESTART_WITHIN_S
        recent = {alarm.app for alarm in self._alarms if alarm.end_s > since_s}
        return [] if self.driver else sorted(recent)

    def save(self, *, ended: bool = False) -> Saved | None:
        """Store all that has come so far. None if the trip was erased while under way."""
        labels = self._labels() if ended else ()
        with self._store.transaction():
            saved = save_trip(self._store, self._since(0), labels, ended=ended)
            self._note_saved()
        self._saved_whole_us, self._was_appended = self.latest.block.until_us, False
        return saved

    def schedule_save(self, saved_us: int) -> None:
        """Set when the next one is due. They thin out as a trip grows, and in a large fleet."""
        share_us = len(self._trips.under_way) * max(saved_us // 60, MICROSECONDS)
        most_us = _MOST_INTERVAL_US
        if share_us > most_us and not self._is_stored:
            # Trips that start together must not fall due together.
            most_us = random.randint(_LEAST_INTERVAL_US, most_us)
        self._due_us = saved_us + min(max(_LEAST_INTERVAL_US, share_us), most_us)
        self._overdue_us = saved_us + most_us
        self._paused_until = time.monotonic() + _LEAST_PAUSE_S

    def may_save_in_passing(self) -> bool:
        """A replayed enrolment is stored whole or not at all."""
        is_enrolment = self.info.driver and not self.latest.setup.live
        return not is_enrolment and self._is_to_be_kept()

    def save_in_passing(self) -> None:
        """Append what is new.

        Only a whole save finds copies, so a named or replayed trip gets one whenever it doubles.
        """
        has_doubled = self.latest.block.until_us >= 2 * self._saved_whole_us
        seeks_copies = has_doubled and (self.driver or not self.latest.setup.live)
        info = replace(self.info, driver=self.driver)
        if not seeks_copies and extend_trip(self._store, info, self._since):
            self._was_appended = True
            self._note_saved()
        else:
            self.save()

    def follow(self, changes: Changes) -> None:
        """For a trip that the store does not list as confirmed and under way."""
        if self._was_appended and not self.driver:
            return  # The list would have it, if it had been named.
        part = self._store.find(self.info.vehicle, self.info.id) if self._is_stored else None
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
            self._end()

    def interrupt(self) -> None:
        """End a live trip as the service stops. It goes on if the service comes back."""
        if self.latest.setup.live and self._is_to_be_kept():
            with contextlib.suppress(ProfileError):
                part = self._store.find(self.info.vehicle, self.info.id)
                # Ending it would take the name off a trip that is too short so far.
                if part and not (self.driver and obstacle(self.info, part.driving_s)):
                    self._finish()

    def _is_to_be_kept(self) -> bool:
        is_spoken_for = self.driver or self._is_stored or self.latest.setup.labels
        return bool(is_spoken_for) or not retention(self._store).keeps_nothing

    def _note_saved(self) -> None:
        self._is_stored = True
        if self._alarms:
            record_alarms(self._store, self.info.vehicle, self.info.id, self._alarms)

    def _since(self, start_us: int) -> Trip:
        info, signals = replace(self.info, driver=self.driver), self._spool.since(start_us)
        came = self._spool.signal_names
        if not (heard := {name: origin for name, origin in info.signals.items() if name in came}):
            raise _NoSamplesError(f"{info.recording}: no sample has come yet; try again shortly")
        if not self._spool.start_us:  # A source may declare a signal that never comes.
            info = replace(info, signals=heard)
        samples = {name: signals.samples[name] for name in heard if name in signals.samples}
        return Trip(info, replace(signals, samples=samples))

    def _labels(self) -> list[Label]:
        """Those that came with the blocks. A bad one is left out, and costs the trip nothing."""
        labels = []
        for label in self.latest.setup.labels:
            try:
                check_label_end(label.end_s, self.latest.block.until_us / MICROSECONDS)
            except DriveprintError as error:
                self._tell(f"a label is not kept: {error}")
            else:
                labels.append(label)
        return labels

    def _end(self) -> None:
        self._has_ended = True
        self._spool.close()
        self._trips.due.pop(self, None)
        if self._trips.under_way.get(key := (self.info.vehicle, self.info.id)) is self:
            del self._trips.under_way[key]

    def _finish(self) -> None:
        if self._has_ended:
            return
        saved = refusal = unkept = None
        try:
            if self._is_to_be_kept():
                saved = self.save(ended=True)
            else:
                unkept = self._since(0)
        except DriveprintError as error:
            refusal = str(error)
        finally:
            self._end()
        if saved and saved.refusal and self.info.driver and not self.latest.setup.live:
            refusal = saved.refusal  # The command that plays it must fail.
        elif not (refusal or unkept):
            self._tell_outcome(saved)
        acknowledge = partial(self._bus.publish, Kept(**self.latest.header(), refusal=refusal))
        if ended := saved.trip if saved else unkept:
            self._trips.on_end(ended, self.latest, acknowledge)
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
