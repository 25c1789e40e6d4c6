"""Enrolling and listing drivers: what the commands of those names do."""

from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from driveprint.errors import ProfileError
from driveprint.home import home_folder
from driveprint.names import checked_name
from driveprint.profiles.enrolment import Enrolment, enroll_trips
from driveprint.profiles.store import Store, StoredTrip
from driveprint.recordings.reading import read_trips
from driveprint.recordings.trip import DEFAULT_VEHICLE, is_simulated


@dataclass(frozen=True)
class Driver:
    name: str
    vehicle: str
    trips: int
    driving_s: float


def enroll(
    name: str,
    *recordings: str | Path,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
    home: str | Path | None = None,
) -> Enrolment:
    """Learn a driver from recordings. A running system uses them from its next trip on."""
    if not recordings:
        raise ProfileError(f"{name}: give at least one recording to learn from")
    vehicle = checked_name(vehicle, of="vehicle")
    trips = read_trips(recordings, vehicle=vehicle, dbc=dbc, mapping=mapping)
    with Store(home_folder(home)) as store:
        return enroll_trips(store, name, trips)


def drivers(*, vehicle: str | None = None, home: str | Path | None = None) -> list[Driver]:
    """Who is enrolled in a vehicle; by default, in every real one."""

    def owner(trip: StoredTrip) -> tuple[str, str]:
        return trip.info.driver or "", trip.info.vehicle

    with Store(home_folder(home)) as store:
        trips = [trip for trip in store.trips(vehicle, confirmed=True) if trip.info.driver]
    listed = (trip for trip in trips if vehicle or not is_simulated(trip.info.vehicle))
    groups = ((key, list(own)) for key, own in groupby(sorted(listed, key=owner), owner))
    return [Driver(*key, len(own), sum(trip.driving_s for trip in own)) for key, own in groups]
