"""The rules for putting a person's name to trips."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import msgspec

from driveprint.apps.identity import Identity
from driveprint.errors import ProfileError
from driveprint.names import checked_name, name_key
from driveprint.recordings.recording import Recording
from driveprint.recordings.segmenting import driving_seconds, trips_of
from driveprint.recordings.trip import Trip, TripInfo
from driveprint.store.merging import Addition, add_trip
from driveprint.store.store import Role, Store, StoredTrip


@dataclass(frozen=True)
class Enrolment:
    driver: str
    added: list[StoredTrip] = field(default_factory=list)
    repeated: list[StoredTrip] = field(default_factory=list)
    """Trips that were this driver's already, and count once. Each names the file given now."""
    extended: list[StoredTrip] = field(default_factory=list)
    """Trips that take the place of a shorter copy, which was this driver's already."""
    warnings: list[str] = field(default_factory=list)
    """What the readers noticed, and why each scrap beside a proper trip was left out."""

    @property
    def learned(self) -> list[StoredTrip]:
        return [*self.added, *self.extended]


def trips_of_person(store: Store, name: str) -> list[StoredTrip]:
    return store.select("person_key = ?", name_key(checked_name(name, of="driver")))


def known_spelling(store: Store, name: str) -> str:
    """The name as it is stored. Two spellings must be one person, or two profiles would compete."""
    name = checked_name(name, of="driver")
    query = "SELECT person FROM trips WHERE person_key = ? LIMIT 1"
    return next((str(stored) for (stored,) in store.database.read(query, name_key(name))), name)


def role_in(store: Store, name: str, vehicle: str) -> Role | None:
    """A person's role in a vehicle and its group; None if they never drove it."""
    rows = store.database.read(
        "SELECT role FROM trips INDEXED BY trips_by_person"
        " WHERE person_key = ? AND vehicle IN (SELECT value FROM json_each(?)) LIMIT 1",
        *(name_key(name), json.dumps(store.group(vehicle))),
    )
    return rows[0]["role"] if rows else None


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
        if name_key(name) not in map(name_key, table.drivers):
            named = ", ".join(sorted(set(table.drivers) - {""}))[:200]
            raise ProfileError(
                f"{table.name}: this table holds the trips of {named!r}; "
                "enrol under one of these names, and rename the driver afterwards"
            )
        for trip in trips_of([table], vehicle):
            driver = table.driver_at(trip.info.offset_us)
            trips += [trip] if name_key(driver) == name_key(name) else []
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
    role: Role = "reference" if reference else "driver"
    with store.transaction():
        enrolment = Enrolment(known_spelling(store, name))
        enrolment.warnings.extend(f"left out a part of {reason}" for reason in passed_over)
        were_theirs: set[int] = set()
        outcomes: dict[int, list[StoredTrip]] = {}
        for trip in usable:
            added = add_trip(store, trip)
            check_claim(store, added, enrolment.driver, role, trip.info.recording)
            store.set_person(added.trip, enrolment.driver, role)
            own = {copy.key for copy in added.named if copy.info.vehicle == trip.info.vehicle}
            were_theirs |= own - outcomes.keys()
            if own and added.outcome == "repeated":
                held = store.refreshed(added.trip)
                info = msgspec.structs.replace(held.info, recording=trip.info.recording)
                enrolment.repeated.append(replace(held, info=info))
            else:
                outcomes[added.trip.key] = (
                    enrolment.extended if own & were_theirs else enrolment.added
                )
        for stored in store.by_keys(outcomes):
            outcomes[stored.key].append(stored)
    return enrolment


def check_claim(store: Store, added: Addition, name: str, role: Role, source: str = "") -> None:
    """Refuse a name for driving that has another, or for a person who has the other role."""
    # Someone who had both roles would be taught as their own impostor.
    if role_in(store, name, added.trip.info.vehicle) not in (None, role):
        held = "a driver" if role == "reference" else "in the reference population"
        raise ProfileError(
            f"{name} is {held} of this vehicle already, and cannot be both; "
            "use another name for another person, or forget this one first"
        )
    for copy in added.named:
        if copy.person != name:
            raise ProfileError(
                f"{source or added.trip.source}: this trip is enrolled as {copy.person}'s already, "
                "in whole or in part, and a trip has one driver; check the name and the file, or "
                f"move it with `driveprint trips assign {copy.info.id} NAME`"
            )
