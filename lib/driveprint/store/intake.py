"""Storing a trip that arrives over the bus: in part while it is driven, and whole when it ends."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from driveprint.apps.base import Label
from driveprint.codec import content_id, encode
from driveprint.errors import ProfileError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, is_simulated, join_blocks
from driveprint.store.enrolment import check_claim, known_spelling, obstacle
from driveprint.store.erasure import was_erased_under_way
from driveprint.store.merging import Addition, add_labels, add_trip
from driveprint.store.schema import description_columns
from driveprint.store.signals import append_signals, link_copies
from driveprint.store.store import Store, StoredTrip

# The virtual car drives for as long as the system runs.
UNCONFIRMED_SIMULATED_TRIPS = 12
# A trip that is not saved again for so long, or for its own length, was cut off by a crash.
_NEXT_SAVE_WITHIN_S = 3600
# A landmark's length, and their spacing.
_LEAD_IN_US = 80 * MICROSECONDS


class Saved(NamedTuple):
    trip: StoredTrip
    refusal: str | None
    """Why its driver's name was not accepted. The trip is kept all the same."""


def save_trip(
    store: Store, trip: Trip, labels: Sequence[Label] = (), *, ended: bool
) -> Saved | None:
    """Store a trip in the place of its earlier part, whose person and labels carry over.

    A trip that starts late, because whoever collected it was restarted, continues that part.
    `trip.info.driver` is enrolled, unless the part has a person already: a correction stands.
    Returns None, and stores nothing, if the trip was erased while it was under way.
    """
    with store.transaction():
        if was_erased_under_way(store, trip.info, ended=ended):
            return None
        earlier = store.find(trip.info.vehicle, trip.info.id)
        is_own_part = earlier is not None and earlier.under_way_until is not None
        driver = (earlier.person if earlier and is_own_part else None) or trip.info.driver
        added = _store_signals(store, trip, ended=ended)
        add_labels(store, added.trip, added.placed(labels))
        refusal = _name(store, added, driver, ended=ended) if driver else None
        if is_simulated(trip.info.vehicle):
            store.database.write(
                "DELETE FROM trips WHERE key IN (SELECT key FROM trips WHERE vehicle = ?"
                " AND NOT confirmed AND key != ? ORDER BY key DESC LIMIT -1 OFFSET ?)",
                *(trip.info.vehicle, added.trip.key, UNCONFIRMED_SIMULATED_TRIPS - 1),
            )
        return Saved(store.refreshed(added.trip), refusal)


def extend_trip(store: Store, info: TripInfo, since: Callable[[int], Trip]) -> bool:
    """Append to a trip's stored part what it lacks, at a cost that does not grow with the trip.

    `since` gives the trip from a time on. No copies are sought. Returns False, and stores nothing,
    where `save_trip` is needed: if the trip has a new name, has ended before or was erased.
    """
    with store.transaction():
        part = store.find(info.vehicle, info.id)
        if info.driver and not (part and part.person):
            return False
        if part is None and was_erased_under_way(store, info, ended=False):
            return False
        if part and not (part.under_way_until and part.has_signals and part.info.id == info.id):
            return False
        latest = since(part.duration_us - _LEAD_IN_US if part else 0)
        part = part or store.put(Trip(info, SignalBlock(0, 0, {})))
        if part.duration_us < latest.signals.until_us:
            _append(store, part, latest)
    return True


def people_under_way(store: Store) -> dict[tuple[str, str], str | None]:
    """The person of each confirmed trip that has not ended, by its vehicle and id."""
    rows = store.database.read(
        "SELECT vehicle, id, person FROM trips INDEXED BY trips_under_way"
        " WHERE confirmed = 1 AND under_way_until NOTNULL"
    )
    return {(vehicle, trip): person for vehicle, trip, person in rows}


def _append(store: Store, part: StoredTrip, latest: Trip) -> None:
    block, now = latest.signals, time.time()
    packed = append_signals(store.database, part.key, block, part.duration_us)
    stored = block.between(block.start_us, part.duration_us)
    store.database.write(
        "UPDATE trips SET digest = ?, duration_us = ?, driving_s = ?, added_at = ?,"
        " under_way_until = ?, info = ? WHERE key = ?",
        *(content_id(encode((part.digest, packed))), block.until_us),
        part.driving_s + driving_seconds(block) - driving_seconds(stored),
        *(now, _expected_until(latest), description_columns(latest.info, now)["info"], part.key),
    )


def _expected_until(trip: Trip) -> float:
    return time.time() + max(_NEXT_SAVE_WITHIN_S, trip.duration_s)


def _store_signals(store: Store, trip: Trip, *, ended: bool) -> Addition:
    info, signals = trip.info, trip.signals
    found = (copy for copy in store.with_id(info.id) if copy.trip.info.vehicle == info.vehicle)
    earlier, start_us = next(found, (None, 0))
    if earlier:
        is_whole = earlier.info.id != info.id or earlier.duration_us >= signals.until_us
        if not earlier.has_signals:
            # Only its result is left. A replay brings its signals back, once it has them all.
            is_whole = is_whole and not (ended and info.id == earlier.info.id)
        if is_whole and not (ended and earlier.under_way_until):
            named = [t for t in (earlier, *store.by_keys(earlier.overlaps)) if t.person]
            return Addition(earlier, "repeated", -start_us, named)
        if is_whole:
            signals = store.load(earlier).signals
        elif signals.start_us and earlier.has_signals:
            before = store.load(earlier).signals.between(0, signals.start_us)
            signals = join_blocks([before, signals])
    trip = Trip(info, replace(signals, start_us=0))
    if ended:
        added = add_trip(store, trip, part=earlier)
    else:
        copies = [t for t, _ in store.copies(trip) if not earlier or t.key != earlier.key]
        added = Addition(store.put(trip, earlier), "new", 0, [t for t in copies if t.person])
        link_copies(store.database, added.trip.key, [copy.key for copy in copies])
    if added.outcome != "repeated":
        until = None if ended else _expected_until(trip)
        statement = "UPDATE trips SET under_way_until = ? WHERE key = ?"
        store.database.write(statement, until, added.trip.key)
    return added


def _name(store: Store, added: Addition, driver: str, *, ended: bool) -> str | None:
    stored, driver = added.trip, known_spelling(store, driver)
    role = stored.role if stored.person == driver and stored.role else "driver"
    try:
        if ended and (reason := obstacle(stored.info, stored.driving_s)):
            raise ProfileError(reason)
        check_claim(store, added, driver, role)
    except ProfileError as error:
        if stored.person == driver and all(stored.key != each.key for each in added.named):
            store.set_person(stored, None)
        return str(error)
    store.set_person(stored, driver, role)
    return None
