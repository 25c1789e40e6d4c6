"""Events: the few changes in a stream of decisions that people want to be told of."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from driveprint.apps.base import App, Decision, Notable
from driveprint.codec import content_id, encode
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import TripInfo

TRIP, LAST_TRIP, SERVICE = "driving", "last_trip", "service"
"""The subjects of the events that come from no app."""


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """One change. `kind`, `subject`, `value`, `text` and `urgent` are those of a `Notable`."""

    id: str
    """The same whenever the event is sent again."""
    kind: str
    vehicle: str = ""
    trip: str = ""
    t: float = 0.0
    """In recording seconds, like a decision's."""
    time: str
    """ISO 8601: by the trip's calendar if it has one, and else when the event was noticed."""
    subject: str
    value: Any
    text: str
    urgent: bool = False


class NotableChanges:
    """Finds where the apps' notable values change, in the decisions of one trip."""

    def __init__(self, apps: Sequence[App[Any]]) -> None:
        self._apps = {app.name: app for app in apps if type(app).notable is not App.notable}
        self._values: dict[str, object] = {}

    def of(self, decision: Decision) -> list[Notable]:
        """What this decision changes. At a trip's start, every value is None or False."""
        if (app := self._apps.get(decision["app"])) is None:
            return []
        changed = []
        for notable in app.notable(decision):
            if differs(notable.value, self._values.get(notable.subject)):
                self._values[notable.subject] = notable.value
                changed.append(notable)
        return changed


def differs(value: object, before: object) -> bool:
    return value != before and not (value is False and before is None)


def trip_event(trip: TripInfo, t: float, notable: Notable) -> Event:
    time = datetime.now()
    if trip.started_at:
        elapsed_s = t - trip.offset_us / MICROSECONDS
        time = datetime.fromisoformat(trip.started_at) + timedelta(seconds=elapsed_s)
    return _event(notable, time, trip.vehicle, trip.id, t)


def trip_started(trip: TripInfo) -> Event:
    started = Notable(TRIP, True, "trip_started", "A trip has started.")
    return trip_event(trip, trip.offset_us / MICROSECONDS, started)


def trip_under_way(latest: Mapping[str, Event]) -> str | None:
    """The trip that has started and not ended, by a vehicle's latest event on each subject."""
    started, ended = (latest[key].trip if key in latest else None for key in (TRIP, LAST_TRIP))
    return None if started == ended else started


def system_event(notable: Notable) -> Event:
    """An event that concerns no vehicle, and happens now."""
    now = datetime.now()
    return _event(notable, now, "", "", now.timestamp())


def _event(notable: Notable, time: datetime, vehicle: str, trip: str, t: float) -> Event:
    return Event(
        id=content_id(encode((vehicle, trip, t, notable.kind, notable.text if not trip else ""))),
        vehicle=vehicle,
        trip=trip,
        t=t if trip else 0.0,
        time=(time if time.tzinfo else time.astimezone()).isoformat(timespec="seconds"),
        **notable._asdict(),
    )
