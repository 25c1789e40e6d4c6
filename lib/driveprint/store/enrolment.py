"""The rules for putting a person's name to trips."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from driveprint.apps.base import Label
from driveprint.apps.identity import Identity
from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.recordings.recording import Recording
from driveprint.recordings.segmenting import driving_seconds, trips_of
from driveprint.recordings.trip import Trip, TripInfo
from driveprint.store.store import Store, StoredTrip


@dataclass(frozen=True)
class Enrolment:
    driver: str
    added: list[StoredTrip] = field(default_factory=list)
    repeated: list[StoredTrip] = field(default_factory=list)
    """Trips that were this driver's already, and count once."""
    warnings: list[str] = field(default_factory=list)
    """What the readers noticed, and why each scrap beside a proper trip was left out."""


def trips_of_person(store: Store, name: str) -> list[StoredTrip]:
    """A name in any letter case is one person, or two profiles would compete."""
    folded = checked_name(name, of="driver").casefold()
    return [t for t in store.trips(confirmed=True) if (t.person or "").casefold() == folded]


def known_spelling(store: Store, name: str) -> str:
    spellings = (trip.person for trip in trips_of_person(store, name) if trip.person)
    return next(spellings, checked_name(name, of="driver"))


def not_enrolled(name: str) -> ProfileError:
    return ProfileError(f"nobody called {name!r} is enrolled; see `driveprint drivers list`")


def obstacle(trip: TripInfo, driving_s: float) -> str | None:
    """Why nothing can be learned of a trip's driver, if so."""
    source = trip.recording or f"trip {trip.id}"
    if trip.not_a_car:
        return f"{source}: this looks like {trip.not_a_car}, not a drive; enrol a trip in the car"
    if lacking := Identity().lacks(trip.signals):
        return f"{source}: lacks {', '.join(lacking)}; enrol a recording that has it"
    if driving_s < Identity.MIN_DRIVING_S:
        return (
            f"{source}: {driving_s:.0f} s of driving is too short to learn from; "
            f"enrol a trip with at least {Identity.MIN_DRIVING_S:.0f} s on the move"
        )
    return None


def trips_driven_by(name: str, recordings: Sequence[Recording], vehicle: str) -> list[Trip]:
    """Every trip, except that a table which names several drivers gives only this one's."""
    tables = [r for r in recordings if len(set(r.drivers) - {""}) > 1]
    trips = trips_of((r for r in recordings if not any(r is table for table in tables)), vehicle)
    for table in tables:
        if name.casefold() not in map(str.casefold, table.drivers):
            named = ", ".join(sorted(set(table.drivers) - {""}))[:200]
            raise ProfileError(
                f"{table.name}: this table holds the trips of {named!r}; "
                "enrol under one of these names, and rename the driver afterwards"
            )
        for trip in trips_of([table], vehicle):
            driver = table.driver_at(trip.info.offset_us)
            trips += [trip] if driver.casefold() == name.casefold() else []
    return trips


def learnable(trips: Sequence[Trip]) -> tuple[list[Trip], list[str]]:
    """The trips to learn from, and why the others are left out. Each recording must have one."""
    judged = [(trip, obstacle(trip.info, driving_seconds(trip.signals))) for trip in trips]
    usable = [trip for trip, reason in judged if reason is None]
    usable_recordings = {trip.info.recording for trip in usable}
    for trip, reason in sorted(judged, key=lambda pair: -pair[0].duration_s):
        if trip.info.recording not in usable_recordings:
            raise ProfileError(reason)
    return usable, [reason for _, reason in judged if reason]


def enroll_trips(
    store: Store, name: str, trips: Sequence[Trip], *, reference: bool = False
) -> Enrolment:
    """Store every usable trip as this person's, or refuse and store none."""
    checked_name(name, of="driver")
    usable, passed_over = learnable(trips)
    with store.database.transaction():
        enrolment = Enrolment(known_spelling(store, name))
        enrolment.warnings.extend(f"left out a part of {reason}" for reason in passed_over)
        _check_role(store, enrolment.driver, usable, reference=reference)
        for trip in usable:
            stored = store.add(trip)
            for copy in store.copies(stored.digest):
                if copy.person not in (None, enrolment.driver):
                    raise ProfileError(
                        f"{trip.info.recording}: this trip is enrolled as {copy.person}'s already, "
                        "and a trip has one driver; check the name and the file, or move it with "
                        f"`driveprint trips assign {copy.info.id} NAME`"
                    )
            (enrolment.repeated if stored.person else enrolment.added).append(stored)
            set_person(store, stored, enrolment.driver, reference=reference)
    return enrolment


def set_person(store: Store, trip: StoredTrip, name: str | None, *, reference: bool) -> None:
    labels = [Label(Identity.name, 0, trip.duration_s, name)] if name and reference else []
    store.set_driver(trip, None if reference else name)
    store.set_labels(trip, Identity.name, labels)


def is_reference(store: Store, name: str, vehicle: str) -> bool | None:
    """Whether a person is of a vehicle's reference population; None if they never drove it."""
    group = store.group(vehicle)
    own = (trip for trip in trips_of_person(store, name) if trip.info.vehicle in group)
    return next((trip.reference is not None for trip in own), None)


def _check_role(store: Store, name: str, trips: Sequence[Trip], *, reference: bool) -> None:
    """Someone who was both would be taught as their own impostor."""
    for vehicle in {trip.info.vehicle for trip in trips}:
        if is_reference(store, name, vehicle) == (not reference):
            role = "a driver" if reference else "in the reference population"
            raise ProfileError(
                f"{name} is {role} of this vehicle already, and cannot be both; "
                "use another name for another person, or forget this one first"
            )
