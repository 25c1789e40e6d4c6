"""Which trips still need a result, storing one, and reading a past trip back."""

import json
from collections.abc import Sequence

import msgspec

from driveprint.apps.base import Alert
from driveprint.apps.registry import app_classes
from driveprint.codec import content_id, encode
from driveprint.errors import ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.store import results
from driveprint.store.entries import TripEntry, TripRecord
from driveprint.store.listing import entries_of
from driveprint.store.results import Result
from driveprint.store.store import AMONG, CONFIRMED_IN, Store, StoredTrip

# The reference population and labelled data sets are examples, and nobody's own trips.
_WITHOUT_RESULT = """has_signals AND (role = 'driver' OR kept OR NOT confirmed OR under_way_until)
AND digest IS NOT (SELECT digest FROM results WHERE trip = key)"""


def enrolment_stamp(store: Store, vehicle: str) -> str:
    """Changes whenever the name that a trip in this vehicle would be given may have."""
    trips = store.database.read(
        "SELECT group_concat(digest || role || person) FROM (SELECT * FROM trips"
        f" WHERE {CONFIRMED_IN} AND person NOTNULL AND under_way_until ISNULL"
        " ORDER BY person_key, key)",
        json.dumps(store.group(vehicle)),
    )
    settings = store.settings(vehicle)
    recipes = [
        (
            name,
            app.version,
            {k: v for k, v in settings.get(name, {}).items() if k not in app.decider_settings},
        )
        for name, app in app_classes().items()
        if app.identifies
    ]
    return content_id(encode(([tuple(row) for row in trips], recipes)))


def without_result(store: Store, among: Sequence[StoredTrip] | None = None) -> list[StoredTrip]:
    """The trips that have no result, or one of a shorter part of them."""
    if among is None:
        return store.select(_WITHOUT_RESULT)
    return store.select(f"key {AMONG} AND {_WITHOUT_RESULT}", json.dumps([t.key for t in among]))


def with_old_name(store: Store, limit: int | None = None) -> list[StoredTrip]:
    """The unconfirmed trips that were judged before the latest enrolment, the newest first."""
    judged = "FROM trips JOIN results ON trip = key WHERE person IS NULL AND has_signals"
    old = [
        tuple(row)
        for (vehicle,) in store.database.read(f"SELECT DISTINCT vehicle {judged}")
        for row in store.database.read(
            f"SELECT began_at, key {judged} AND vehicle = ? AND stamp != ?"
            " ORDER BY began_at DESC LIMIT ?",
            *(vehicle, enrolment_stamp(store, vehicle), -1 if limit is None else limit),
        )
    ]
    return store.by_keys(key for _, key in sorted(old, reverse=True)[:limit])


def save_result(
    store: Store, trip: StoredTrip, result: Result, alarms: Sequence[Alert], stamp: str
) -> None:
    """Does nothing if the trip was removed meanwhile."""
    with store.transaction():
        if store.database.read("SELECT 1 FROM trips WHERE key = ?", trip.key):
            results.put_result(store.database, trip.key, result, trip.digest, stamp)
            results.record_alarms(store.database, trip.key, alarms)


def update_values(store: Store, trip: StoredTrip, values: dict[str, float | None]) -> None:
    results.update_values(store.database, trip.key, values)


def result_of(store: Store, trip: StoredTrip) -> Result | None:
    return results.read_result(store.database, trip.key)


def alarms_of(store: Store, trip: StoredTrip) -> list[Alert]:
    return results.read_alarms(store.database, trip.key)


def record_alarms(
    store: Store, vehicle: str, trip_id: str, alarms: Sequence[Alert], *, dismissed: bool = False
) -> None:
    """Put a trip's alarms on record, if it is stored. It may have been merged into a longer one."""
    for trip, start_us in store.with_id(trip_id):
        if trip.info.vehicle == vehicle:
            moved = [alarm.shifted(-start_us / MICROSECONDS) for alarm in alarms]
            results.record_alarms(store.database, trip.key, moved, dismissed=dismissed)


def dismiss_alarms(store: Store, ids: Sequence[str], vehicle: str | None = None) -> list[TripEntry]:
    """Mark the alarms of some trips as seen. They stay on record."""
    with store.database.amendment():
        if trips := store.find_all(ids, vehicle):
            results.dismiss(store.database, [trip.key for trip in trips])
    return entries_of(store, trips)


def keep_signals(store: Store, trip: StoredTrip) -> None:
    """Keep a trip whole until it is removed, whether or not it is confirmed."""
    store.database.write("UPDATE trips SET kept = 1 WHERE key = ? AND NOT kept", trip.key)


def was_watched(store: Store, version: str) -> bool:
    return bool(store.database.read("SELECT 1 FROM watched WHERE hash = ?", version))


def mark_watched(store: Store, versions: Sequence[str]) -> None:
    if versions:
        store.database.write_many("INSERT OR IGNORE INTO watched VALUES (?)", zip(versions))


def trip_page(store: Store, vehicle: str, trip_id: str) -> TripRecord:
    if (trip := store.find(vehicle, trip_id)) is None:
        raise ProfileError(f"trip {trip_id} is not kept; see `driveprint trips list`")
    result = result_of(store, trip)
    timeline = {
        app: [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        for app, columns in (result.timeline if result else {}).items()
    }
    return TripRecord(
        entries_of(store, [trip])[0], msgspec.to_builtins(timeline), trip.info.signals
    )
