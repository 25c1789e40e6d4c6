"""What the store holds, as people see it."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from driveprint.apps.base import ALARM, Alert
from driveprint.codec import decode
from driveprint.names import name_key
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import VIRTUAL_VEHICLE, is_simulated
from driveprint.store.entries import DriverEntry, Totals, TripEntry, TripFilter
from driveprint.store.results import Outcome, unpacked
from driveprint.store.retention import retention
from driveprint.store.store import AMONG, Store, StoredTrip, distinct

_TRIPS = "trips LEFT JOIN results ON results.trip = key"
_ALARMS = "EXISTS (SELECT 1 FROM alarms WHERE trip = key"
# Of stored trips that share driving, a confirmed one counts, and else the longest.
_COUNTS = """role IS NOT 'reference' AND NOT EXISTS (
    SELECT 1 FROM overlaps JOIN trips AS copy ON copy.key = other
    WHERE overlaps.trip = trips.key AND (copy.vehicle = trips.vehicle OR {across_vehicles})
    AND (copy.role IS 'driver', copy.duration_us, -copy.key)
        > (trips.role IS 'driver', trips.duration_us, -trips.key))"""


class TripMeasures(NamedTuple):
    """What a scorecard needs of a trip."""

    name: str | None
    is_confirmed: bool
    vehicle: str
    day: str | None
    has_alarm: bool
    duration_s: float
    driving_s: float
    values: dict[str, float | None]


def list_trips(
    store: Store,
    chosen: TripFilter | None = None,
    *,
    limit: int | None = None,
    offset: int = 0,
    newest_first: bool = False,
) -> list[TripEntry]:
    """In the order in which they were driven. One without a date stands where it was added."""
    condition, values = _condition(store, chosen or TripFilter())
    order = "began_at DESC, key DESC" if newest_first else "began_at, key"
    rows = store.database.read(
        f"SELECT key FROM {_TRIPS} WHERE {condition} ORDER BY {order} LIMIT ? OFFSET ?",
        *(*values, -1 if limit is None else limit, offset),
    )
    trips = {trip.key: trip for trip in store.by_keys(key for (key,) in rows)}
    return entries_of(store, [trips[key] for (key,) in rows if key in trips])


def entries_of(store: Store, trips: Sequence[StoredTrip]) -> list[TripEntry]:
    database, keys = store.database, json.dumps([trip.key for trip in trips])
    query = "SELECT trip, inferred, measures, outcome FROM results JOIN result_details USING (trip)"
    results = {row["trip"]: row for row in database.read(f"{query} WHERE trip {AMONG}", keys)}
    alarms = defaultdict(list)
    for row in database.read(f"SELECT * FROM alarms WHERE trip {AMONG}", keys):
        alarms[row["trip"]].append(row)
    signals_kept_s = retention(store).signals_kept_s

    def entry(trip: StoredTrip) -> TripEntry:
        info, result, raised = trip.info, results.get(trip.key), alarms[trip.key]
        outcome = unpacked(database, result["outcome"], Outcome) if result else Outcome({}, [])
        values = _values(result["measures"]) if result else {}
        alerts = [Alert(row["app"], ALARM, row["start_s"], row["end_s"]) for row in raised]
        is_waiting = trip.has_signals and not (trip.is_confirmed or trip.is_kept)
        return TripEntry(
            *(info.id, info.vehicle, info.driver, trip.reference, info.recording, info.started_at),
            *(round(trip.duration_s, 3), round(trip.driving_s, 3), len(trip.labels), trip.added_at),
            expires_at=trip.added_at + signals_kept_s if is_waiting else None,
            has_signals=trip.has_signals,
            under_way=trip.under_way,
            not_a_car=info.not_a_car,
            inferred=result["inferred"] if result and not trip.person else None,
            distance_km=values.get("distance_km"),
            alarm=bool(raised),
            dismissed=bool(raised) and all(row["dismissed"] for row in raised),
            alerts=sorted([*alerts, *outcome.alerts], key=lambda alert: alert.start_s),
            values=values,
            summaries=outcome.summaries,
        )

    return [entry(trip) for trip in trips]


def trip_totals(store: Store, chosen: TripFilter | None = None) -> Totals:
    """`trips` counts what `list_trips` gives. The sums count the same driving once."""
    chosen = chosen or TripFilter()
    condition, values = _condition(store, chosen)
    rows = store.database.read(
        "SELECT count(*), total(distance_km * counts), total(duration_us * counts),"
        " total(driving_s * counts), total(alarm) FROM ("
        f"SELECT distance_km, duration_us, driving_s, {_counts(chosen)} AS counts,"
        f" {_ALARMS}) AS alarm FROM {_TRIPS} WHERE {condition} LIMIT -1)",
        *values,
    )
    trips, km, duration_us, driving_s, alarms = rows[0] if rows else (0,) * 5
    duration_s = round(duration_us / MICROSECONDS, 1)
    return Totals(trips, round(km, 3), duration_s, round(driving_s, 1), int(alarms))


def trip_measures(store: Store, chosen: TripFilter) -> list[TripMeasures]:
    """Of each driving once, if it was in a car and has a result."""
    condition, values = _condition(store, chosen)
    rows = store.database.read(
        f"SELECT coalesce(person, inferred), person NOTNULL, vehicle, day, {_ALARMS}),"
        f" duration_us / 1e6, driving_s, measures FROM {_TRIPS}"
        f" WHERE {condition} AND measures NOTNULL AND in_a_car AND {_counts(chosen)}",
        *values,
    )
    return [TripMeasures._make((*row[:-1], _values(row[-1]))) for row in rows]


def list_vehicles(store: Store) -> list[str]:
    """Those with a stored trip, simulated ones too."""
    return [
        name for (name,) in store.database.read("SELECT DISTINCT vehicle FROM trips ORDER BY 1")
    ]


def list_drivers(
    store: Store, vehicle: str | None = None, *, reference: bool = False
) -> list[DriverEntry]:
    """The drivers, or else the reference population, once for each vehicle that they drove."""
    group = None if vehicle is None else set(store.group(vehicle))
    driven: dict[tuple[str, str], list[StoredTrip]] = defaultdict(list)
    for trip in store.confirmed():
        is_shown = trip.info.vehicle in group if group else not is_simulated(trip.info.vehicle)
        name = trip.reference if reference else trip.info.driver
        if name and is_shown and trip.teaches:
            driven[name, trip.info.vehicle].append(trip)
    counted = ((key, distinct(own)) for key, own in sorted(driven.items()))
    return [
        DriverEntry(*key, len(own), round(sum(trip.driving_s for trip in own), 3))
        for key, own in counted
    ]


def _condition(store: Store, chosen: TripFilter) -> tuple[str, list[object]]:
    """A filter as SQL, and its values."""
    parts: dict[str, object] = {}
    if chosen.vehicle is None:
        parts["vehicle NOT GLOB ?"] = f"{VIRTUAL_VEHICLE}*"
    else:
        parts[f"vehicle {AMONG}"] = json.dumps(store.group(chosen.vehicle))
    if chosen.driver is not None:
        parts["coalesce(person_key, inferred_key) = ?"] = name_key(chosen.driver)
    if chosen.since:
        parts["day >= ?"] = chosen.since.isoformat()
    if chosen.until:
        parts["day <= ?"] = chosen.until.isoformat()
    if chosen.alarm is not None:
        parts[f"{_ALARMS}) = ?"] = chosen.alarm
    if chosen.confirmed is not None:
        parts["(person NOTNULL) = ?"] = chosen.confirmed
    if chosen.judged is not None:
        parts["(measures NOTNULL) = ?"] = chosen.judged
    if chosen.dismissed is not None:
        parts["(SELECT min(dismissed) FROM alarms WHERE trip = key) = ?"] = chosen.dismissed
    return " AND ".join(parts), list(parts.values())


def _counts(chosen: TripFilter) -> str:
    return f"({_COUNTS.format(across_vehicles=int(chosen.vehicle is None))})"


def _values(packed: bytes) -> dict[str, float | None]:
    return decode(packed, dict[str, float | None])
