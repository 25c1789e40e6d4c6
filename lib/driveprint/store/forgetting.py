"""Removing a person, so that nothing in the store tells that they were ever there."""

from dataclasses import dataclass

from driveprint.errors import ProfileError
from driveprint.store.enrolment import known_spelling, not_enrolled, trips_of_person
from driveprint.store.mentions import blank_sources, name_finder, replace_mentions
from driveprint.store.store import Store, StoredTrip


@dataclass(frozen=True)
class Forgotten:
    driver: str
    trips: int
    unconfirmed_trips: int
    """Those that went too, since they may have been this person's."""
    vehicles_named: list[str]
    """Vehicles that seem to be named after the person, and stay since they are still in use."""


def forget_driver(store: Store, name: str) -> Forgotten:
    """Erase a driver, or a person of the reference population, from every vehicle."""
    store.sweep()  # In case the last attempt got no further than this.
    with store.database.amendment():
        own, name = trips_of_person(store, name), known_spelling(store, name)
        if not own:
            raise not_enrolled(name)
        doubtful = _perhaps_theirs(store, name, own)
        store.erase([*own, *doubtful])
        blank_sources(store, name)
        replace_mentions(store, name, None)
        forgotten = Forgotten(name, len(own), len(doubtful), _vehicles_named(store, name, own))
    try:
        store.sweep()
    except ProfileError:
        raise ProfileError(
            f"{name} is forgotten, but {store.database.path} could not be written anew and may "
            "hold remnants; free as much space as it takes, and run this command again"
        ) from None
    return forgotten


def _perhaps_theirs(store: Store, name: str, own: list[StoredTrip]) -> list[StoredTrip]:
    """Nameless copies of their trips, and what waits for a name where they drive."""
    digests, holds_name = {trip.digest for trip in own}, name_finder(name)
    driven = {trip.info.vehicle for trip in own}
    vehicles = {member for vehicle in driven for member in store.group(vehicle)}

    def is_doubtful(trip: StoredTrip) -> bool:
        near = trip.info.vehicle in vehicles or holds_name(trip.info.recording)
        return trip.digest in digests or (near and not trip.labels)

    return [trip for trip in store.trips() if trip.person is None and is_doubtful(trip)]


def _vehicles_named(store: Store, name: str, own: list[StoredTrip]) -> list[str]:
    """Those that stay. One that was theirs alone goes with its settings."""
    holds_name = name_finder(name)
    for vehicle in filter(holds_name, {trip.info.vehicle for trip in own}):
        if store.group(vehicle) == [vehicle] and not store.trips(vehicle):
            store.database.write("DELETE FROM settings WHERE vehicle = ?", vehicle)
    rows = store.database.read(
        "SELECT vehicle FROM trips UNION SELECT vehicle FROM settings"
        " UNION SELECT vehicle FROM groups"
    )
    return [vehicle for (vehicle,) in rows if holds_name(vehicle)]
