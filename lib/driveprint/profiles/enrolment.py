"""The rules for putting a person's name to trips."""

from collections.abc import Sequence
from dataclasses import dataclass

from driveprint.apps.identity import Identity
from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.profiles.store import Store, StoredTrip
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip, TripInfo


@dataclass(frozen=True)
class Enrolment:
    driver: str
    added: list[StoredTrip]
    repeated: list[StoredTrip]
    """Trips that were this driver's already, and count once."""
    passed_over: list[str]
    """Why each scrap of a recording that also held a proper trip was left out."""


def known_spelling(store: Store, name: str) -> str:
    """An enrolled name in any letter case is that driver, or two profiles would compete."""
    name = checked_name(name, of="driver")
    rows = store.database.read("SELECT DISTINCT driver FROM trips WHERE driver IS NOT NULL")
    return next((driver for (driver,) in rows if driver.casefold() == name.casefold()), name)


def obstacle(trip: TripInfo, driving_s: float) -> str | None:
    """Why nothing can be learned of a trip's driver, if so."""
    if lacking := Identity().lacks(trip.signals):
        return f"{trip.recording}: lacks {', '.join(lacking)}; enrol a recording that has it"
    if driving_s < Identity.MIN_DRIVING_S:
        return (
            f"{trip.recording}: {driving_s:.0f} s of driving is too short to learn from; "
            f"enrol a trip with at least {Identity.MIN_DRIVING_S:.0f} s on the move"
        )
    return None


def learnable(trips: Sequence[Trip]) -> tuple[list[Trip], list[str]]:
    """The trips to learn from, and why the others are left out. Each recording must have one."""
    judged = [(trip, obstacle(trip.info, driving_seconds(trip.signals))) for trip in trips]
    usable = [trip for trip, reason in judged if reason is None]
    usable_recordings = {trip.info.recording for trip in usable}
    for trip, reason in sorted(judged, key=lambda pair: -pair[0].duration_s):
        if trip.info.recording not in usable_recordings:
            raise ProfileError(reason)
    return usable, [reason for _, reason in judged if reason]


def enroll_trips(store: Store, name: str, trips: Sequence[Trip]) -> Enrolment:
    """Store every usable trip as this driver's, or refuse and store none."""
    checked_name(name, of="driver")
    usable, passed_over = learnable(trips)
    with store.database.transaction():
        enrolment = Enrolment(known_spelling(store, name), [], [], passed_over)
        for trip in usable:
            stored = store.add(trip)
            for copy in store.copies(stored.digest):
                if copy.info.driver not in (None, enrolment.driver):
                    raise ProfileError(
                        f"{trip.info.recording}: this trip is enrolled as {copy.info.driver}'s "
                        "already, and a trip has one driver; check the name and the file"
                    )
            (enrolment.repeated if stored.info.driver else enrolment.added).append(stored)
            store.set_driver(stored, enrolment.driver)
    return enrolment
