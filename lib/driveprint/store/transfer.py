"""Taking a driver from one store to another."""

import io
import re
import time
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from driveprint.errors import ProfileError
from driveprint.names import checked_name
from driveprint.outputs import Output, OutputKind
from driveprint.recordings.trip import Trip, TripInfo, is_simulated
from driveprint.store import results
from driveprint.store.archive import JournalEntry, LabelledTrip, read_archive, write_archive
from driveprint.store.enrolment import (
    Enrolment,
    enroll_trips,
    known_spelling,
    learnable,
    not_enrolled,
    role_in,
    trips_of_person,
)
from driveprint.store.journal import record_alarms
from driveprint.store.listing import entries_of
from driveprint.store.merging import add_labels, add_trip
from driveprint.store.schema import description_columns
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
    driven = [trip for trip in trips_of_person(store, name) if trip.info.driver and trip.teaches]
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
    journal = _journal_of(store, name, vehicle, with_signals={trip.key for trip in own})
    write_archive(archive, name, (LabelledTrip(store.load(t), t.labels) for t in own), journal)
    output.write(archive.getvalue())
    return path


def import_driver(
    store: Store, path: Path, name: str | None = None, vehicle: str | None = None
) -> Enrolment:
    """Enrol an export's trips, under its own name and in its own vehicles unless told others."""
    archive = read_archive(path)
    name = checked_name(archive.driver if name is None else name, of="driver")
    trips = [Trip(_placed(path, trip.info, vehicle), trip.signals) for trip, _ in archive.trips]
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
        for entry in archive.journal:
            info = _placed(path, entry.info, vehicle)
            _import_entry(store, entry, info, archive.driver, enrolment.driver)
    return enrolment


def _journal_of(
    store: Store, name: str, vehicle: str | None, with_signals: Collection[int]
) -> Iterator[JournalEntry]:
    """The person's confirmed and inferred trips, with nobody else's name in their results."""
    database = store.database
    people = database.read("SELECT DISTINCT person FROM trips WHERE person != ?", name)
    trips = store.select(
        "iif(person NOTNULL, role = 'driver' AND person = ?1,"
        " key IN (SELECT trip FROM results WHERE inferred = ?1))",
        name,
    )
    for trip, entry in zip(trips, entries_of(store, trips), strict=True):
        is_wanted = trip.info.vehicle == vehicle if vehicle else not is_simulated(trip.info.vehicle)
        result = None if trip.key in with_signals else results.read_result(database, trip.key)
        if is_wanted and (result or entry.alarm):
            for (other,) in people:
                result = result and results.with_name(result, other, None)
            if result and result.inferred != name:
                result.inferred = None
            yield JournalEntry(
                *(trip.info, trip.digest, trip.duration_us, trip.driving_s),
                *(results.read_alarms(database, trip.key), entry.dismissed, result),
            )


def _import_entry(store: Store, entry: JournalEntry, info: TripInfo, old: str, name: str) -> None:
    """A trip that the store has already gains only the alarms."""
    database = store.database
    if entry.result and not store.find(info.vehicle, info.id):
        own = {key: getattr(entry, key) for key in ("digest", "duration_us", "driving_s")}
        columns = description_columns(info, now := time.time()) | own
        key = database.insert("trips", columns | {"added_at": now, "kept": True})
        result = results.with_name(entry.result, old, name)
        result.inferred = result.inferred and name
        results.put_result(database, key, result, entry.digest, "")
        if entry.info.driver:
            store.set_person(
                store.by_keys([key])[0], name, role_in(store, name, info.vehicle) or "driver"
            )
    record_alarms(store, info.vehicle, info.id, entry.alarms, dismissed=entry.dismissed)


def _placed(path: Path, info: TripInfo, vehicle: str | None) -> TripInfo:
    vehicle = checked_name(vehicle or info.vehicle, of="vehicle")
    if is_simulated(vehicle) != is_simulated(info.vehicle):
        raise ProfileError(
            f"{path}: real and simulated trips are kept apart; import it without --vehicle"
        )
    return msgspec.structs.replace(info, vehicle=vehicle, driver=None)
