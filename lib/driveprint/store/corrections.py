"""Undoing mistakes: a trip under the wrong name, a trip that should go, a misspelt name."""

from collections.abc import Sequence

from driveprint.errors import ProfileError
from driveprint.names import checked_name, name_key
from driveprint.store import results
from driveprint.store.enrolment import (
    known_spelling,
    not_enrolled,
    obstacle,
    role_in,
    trips_of_person,
)
from driveprint.store.entries import TripEntry
from driveprint.store.erasure import (
    drop_unused_names,
    erase_trips,
    replace_mentions,
    sweep,
    unlearn,
)
from driveprint.store.listing import entries_of
from driveprint.store.store import Store, StoredTrip


def assign_trips(
    store: Store, ids: Sequence[str], name: str | None, vehicle: str | None = None
) -> list[StoredTrip]:
    """Say who drove some stored trips; None makes them unconfirmed again.

    The same driving has one driver, so the enrolled copies of these trips change with them.
    """
    with store.database.amendment():
        chosen = store.find_all(ids, vehicle)
        name = None if name is None else known_spelling(store, name)
        if name and store.with_id(name):
            raise ProfileError(f"{name} is a trip's id; give the driver's name after the trips")
        changed = [trip for trip in _with_named_copies(store, chosen) if trip.person != name]
        for trip in changed:
            if name and trip.info.not_a_car:
                raise ProfileError(obstacle(trip.info, trip.driving_s))
            role = role_in(store, name, trip.info.vehicle) if name else None
            store.set_person(trip, name, role or "driver")
        if mistaken := [trip for trip in changed if trip.person]:
            unlearn(store, mistaken)
            drop_unused_names(store, mistaken)
        assigned = [store.refreshed(trip) for trip in chosen]
    sweep(store)
    return assigned


def remove_trips(store: Store, ids: Sequence[str], vehicle: str | None = None) -> list[TripEntry]:
    """Erase trips with their labels, and all that was learned from them."""
    with store.database.amendment():
        chosen = store.find_all(ids, vehicle)
        if removed := entries_of(store, chosen):
            erase_trips(store, chosen)
    sweep(store)
    return removed


def rename_driver(store: Store, old: str, new: str, *, merge: bool = False) -> str:
    """Returns the name as stored. With `merge`, `new` may be someone who is enrolled."""
    new = checked_name(new, of="driver")
    with store.database.amendment():
        trips, old = trips_of_person(store, old), known_spelling(store, old)
        if not trips:
            raise not_enrolled(old)
        if name_key(old) != name_key(new) and trips_of_person(store, new):
            new = known_spelling(store, new)
            if not merge:
                raise ProfileError(
                    f"{new} is enrolled already; choose another name, or add --merge "
                    f"if {old} and {new} are one person"
                )
        for trip in trips:
            store.set_person(
                trip, new, role_in(store, new, trip.info.vehicle) or trip.role or "driver"
            )
        replace_mentions(store, old, new)
        results.replace_name(store.database, old, new)
        unlearn(store, trips)
    sweep(store)
    return new


def _with_named_copies(store: Store, trips: Sequence[StoredTrip]) -> list[StoredTrip]:
    found = {trip.key: trip for trip in trips}
    while trips:
        keys = {key for trip in trips for key in trip.overlaps} - found.keys()
        trips = [trip for trip in store.by_keys(keys) if trip.person]
        found |= {trip.key: trip for trip in trips}
    return list(found.values())
