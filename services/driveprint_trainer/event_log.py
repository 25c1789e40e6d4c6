"""Stores each new event for the sinks, and publishes it."""

import logging
import time
from collections.abc import Container, Sequence
from datetime import datetime, timedelta

from prometheus_client import Counter

from driveprint.apps.base import ALARM, Notable
from driveprint.apps.identity.app import STRANGER
from driveprint.errors import ProfileError
from driveprint.events import LAST_TRIP, Event, trip_event, trip_started
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import TripInfo
from driveprint.store.entries import TripEntry
from driveprint.store.outbox import KEPT_S, Outbox
from driveprint.store.store import Store
from driveprint.words import clock
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Events

EVENTS = Counter("driveprint_events", "Events, such as alarms.", ["kind"])
# Prometheus sees no increase in a series that is born at 1.
for _kind in ("alarm", "drowsy"):
    EVENTS.labels(_kind)

_TIDY_INTERVAL_S = 60

_log = logging.getLogger(__name__)


class EventLog:
    def __init__(self, bus: Bus, store: Store, under_way: Container[tuple[str, str]]) -> None:
        self._bus = bus
        self._outbox = Outbox(store)
        self._under_way = under_way
        self._next_tidy = time.monotonic() + _TIDY_INTERVAL_S
        self._left_open: set[tuple[str, str]] = set()

    def keep(self, events: Sequence[Event]) -> None:
        """What the disk cannot take is marked, so that the sinks deliver it from memory."""
        try:
            events, stored = self._outbox.add(events), True
        except ProfileError as error:
            _log.warning("events are delivered, but not stored: %s", error)
            stored = False
        for event in events:
            EVENTS.labels(event.kind).inc()
            self._bus.publish(
                Events(vehicle=event.vehicle, trip=event.trip, events=[event], stored=stored)
            )

    def end_trip(self, info: TripInfo, entry: TripEntry) -> None:
        t = info.offset_us / MICROSECONDS + entry.duration_s
        distance = "" if entry.distance_km is None else f" and {entry.distance_km:.1f} km"
        driver = f" {entry.name} drove." if entry.name else ""
        text = f"A trip has ended after {clock(entry.duration_s)}{distance}.{driver}"
        value = {
            "trip": info.id,
            "driver": entry.name,
            "alarm": entry.alarm,
            "distance_km": entry.distance_km,
            "duration_s": entry.duration_s,
        }
        event = trip_event(info, t, Notable(LAST_TRIP, value, "trip_ended", text))
        value["ended_at"] = event.time
        self.keep([event])

    def add_recorded_trips(self, entries: Sequence[TripEntry]) -> None:
        """The events of trips that came as files. Months of old logs are not worth a message."""
        since = datetime.now() - timedelta(seconds=KEPT_S)
        for entry in sorted(entries, key=lambda entry: entry.started_at or ""):
            if entry.local_start and entry.local_start.replace(tzinfo=None) < since:
                continue
            # Under the same id, a file that has grown repeats neither its start nor its alarm.
            trip_id = self._outbox.announced_id(entry.vehicle, entry.id)
            info = TripInfo(trip_id, entry.vehicle, {}, started_at=entry.started_at)
            raised = [alert.start_s for alert in entry.alerts if alert.kind == ALARM]
            self.keep([trip_started(info), *(trip_event(info, t, STRANGER) for t in raised[:1])])
            self.end_trip(info, entry)

    def tidy(self) -> None:
        """Once a minute: drop old events, and end the trips that a crash or a stop left open."""
        if time.monotonic() < self._next_tidy:
            return
        self._next_tidy = time.monotonic() + _TIDY_INTERVAL_S
        self._outbox.expire(time.time())
        left_open = {key for key in self._outbox.open_trips() if key not in self._under_way}
        # Those that were open a minute ago are not merely waiting for their results.
        cut_off, self._left_open = left_open & self._left_open, left_open
        self.keep([_cut_off(vehicle, trip) for vehicle, trip in sorted(cut_off)])


def _cut_off(vehicle: str, trip: str) -> Event:
    ended = Notable(LAST_TRIP, {"trip": trip}, "trip_ended", "A trip was cut off.")
    return trip_event(TripInfo(trip, vehicle, {}), 0.0, ended)
