"""Undoing mistakes: a trip under the wrong name, a trip that should go, a misspelt name."""

from collections.abc import Sequence

from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.store.enrolment import (
    is_reference,
    known_spelling,
    not_enrolled,
    obstacle,
    set_person,
    trips_of_person,
)
from driveprint.store.listing import TripEntry
from driveprint.store.mentions import replace_mentions
from driveprint.store.store import Store, StoredTrip

_SHORTEST_ID = 4


def assign_trips(
    store: Store, ids: Sequence[str], name: str | None, vehicle: str | None = None
) -> list[TripEntry]:
    """Say who drove some stored trips; None makes them unconfirmed again.

    A trip has one driver, so its enrolled copies in other vehicles change with it.
    """
    with store.database.amendment():
        chosen = _find(store, ids, vehicle)
        name = None if name is None else known_spelling(store, name)
        if any(trip.info.id == name for trip in store.trips()):
            raise ProfileError(f"{name} is a trip's id; give the driver's name after the trips")
        enrolled = [copy for trip in chosen for copy in store.copies(trip.digest) if copy.person]
        changed = {trip.key: trip for trip in (*chosen, *enrolled) if trip.person != name}
        for trip in changed.values():
            if name and (reason := obstacle(trip.info, trip.driving_s)):
                raise ProfileError(reason)
            reference = bool(name and is_reference(store, name, trip.info.vehicle))
            set_person(store, trip, name, reference=reference)
        if any(trip.person for trip in changed.values()):
            store.erase()
        assigned = _find(store, ids, vehicle)
    store.sweep()
    return [TripEntry.of(trip) for trip in assigned]


def remove_trips(store: Store, ids: Sequence[str], vehicle: str | None = None) -> list[TripEntry]:
    """Erase trips with their labels, and all that was learned from them."""
    with store.database.amendment():
        chosen = _find(store, ids, vehicle)
        if chosen:
            store.erase(chosen)
    store.sweep()
    return [TripEntry.of(trip) for trip in chosen]


def rename_driver(store: Store, old: str, new: str, *, merge: bool = False) -> str:
    """Returns the name as stored. With `merge`, `new` may be someone who is enrolled."""
    new = checked_name(new, of="driver")
    with store.database.amendment():
        trips, old = trips_of_person(store, old), known_spelling(store, old)
        if not trips:
            raise not_enrolled(old)
        if old.casefold() != new.casefold() and trips_of_person(store, new):
            new = known_spelling(store, new)
            if not merge:
                raise ProfileError(
                    f"{new} is enrolled already; choose another name, or add --merge "
                    f"if {old} and {new} are one person"
                )
        for trip in trips:
            role = is_reference(store, new, trip.info.vehicle)
            set_person(store, trip, new, reference=bool(trip.reference) if role is None else role)
        replace_mentions(store, old, new)
        store.erase()
    store.sweep()
    return new


def _find(store: Store, ids: Sequence[str], vehicle: str | None) -> list[StoredTrip]:
    trips, found = store.trips(vehicle), {}
    for given in ids:
        start = given.strip().casefold()
        whole = [trip for trip in trips if start in (trip.info.id.casefold(), trip.digest)]
        matches = whole or [
            trip
            for trip in trips
            if len(start) >= _SHORTEST_ID and trip.info.id.casefold().startswith(start)
        ]
        if not matches:
            raise ProfileError(f"no stored trip has the id {given!r}; see `driveprint trips list`")
        if len({trip.digest for trip in matches}) > 1:
            raise ProfileError(f"several trips' ids begin with {given!r}; give the whole id")
        if len(matches) > 1:
            vehicles = " and ".join(trip.info.vehicle for trip in matches)
            raise ProfileError(f"trip {given} is stored in {vehicles}; say which with --vehicle")
        found[matches[0].key] = matches[0]
    return list(found.values())
