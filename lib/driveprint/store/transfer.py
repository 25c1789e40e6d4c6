"""Taking a driver from one store to another."""

import io
import re
from dataclasses import replace
from pathlib import Path

import msgspec

from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.outputs import Output, OutputKind
from driveprint.recordings.trip import Trip, is_simulated
from driveprint.store.archive import LabelledTrip, read_archive, write_archive
from driveprint.store.enrolment import (
    Enrolment,
    enroll_trips,
    known_spelling,
    learnable,
    not_enrolled,
    trips_of_person,
)
from driveprint.store.merging import add_labels, add_trip
from driveprint.store.store import Store

SUFFIX = ".driveprint"
# An earlier export may be the only copy of trips that have since been removed.
EXPORT = OutputKind("an export")
_LONGEST_STEM = 48


def file_name(driver: str) -> str:
    """Letters and digits only, so that no name can make it a path, an option or a formula."""
    return ("-".join(re.findall(r"\w+", driver))[:_LONGEST_STEM] or "driver") + SUFFIX


def export_driver(
    store: Store, name: str, path: Path | None, vehicle: str | None = None, *, force: bool = False
) -> Path:
    """Write a driver's trips in one vehicle, or in every real one. Returns the file."""
    name = known_spelling(store, name)
    driven = [trip for trip in trips_of_person(store, name) if trip.info.driver]
    if not driven:
        raise not_enrolled(name)
    vehicles = sorted({trip.info.vehicle for trip in driven})
    wanted = [vehicle] if vehicle else [own for own in vehicles if not is_simulated(own)]
    if not (own := [trip for trip in driven if trip.info.vehicle in wanted]):
        raise ProfileError(f"{name} drove only {', '.join(vehicles)}; name one with --vehicle")
    if path is None or path.is_dir():
        path = (path or Path()) / file_name(name)
    output = Output(path, EXPORT, inputs=[store.path], force=force)
    archive = io.BytesIO()  # A zip is written with seeks, which a pipe does not allow.
    write_archive(archive, name, (LabelledTrip(store.load(t), t.labels) for t in own))
    output.write(archive.getvalue())
    return path


def import_driver(
    store: Store, path: Path, name: str | None = None, vehicle: str | None = None
) -> Enrolment:
    """Enrol an export's trips, under its own name and in its own vehicles unless told others."""
    archive = read_archive(path)
    name = checked_name(archive.driver if name is None else name, of="driver")
    trips = [_placed(path, trip, vehicle) for trip, _ in archive.trips]
    learnable(trips)  # A refusal must not leave a new, empty store behind.
    with store.transaction():
        enrolment = enroll_trips(store, name, trips)
        for trip, (_, labels) in zip(trips, archive.trips, strict=True):
            if labels:
                added = add_trip(store, trip)
                # What was labelled here already may be newer than the export.
                settled = {label.app for label in added.trip.labels}
                add_labels(
                    store, added.trip, added.placed(x for x in labels if x.app not in settled)
                )
    return enrolment


def _placed(path: Path, trip: Trip, vehicle: str | None) -> Trip:
    vehicle = checked_name(vehicle or trip.info.vehicle, of="vehicle")
    if is_simulated(vehicle) != is_simulated(trip.info.vehicle):
        raise ProfileError(
            f"{path}: real and simulated trips are kept apart; import it without --vehicle"
        )
    return replace(trip, info=msgspec.structs.replace(trip.info, vehicle=vehicle, driver=None))
