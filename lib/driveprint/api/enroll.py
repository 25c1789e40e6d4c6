"""What `enroll` does, for Python. A running system follows by itself."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from driveprint.api.alarm import enrolment_notes
from driveprint.errors import ProfileError
from driveprint.journal import Journal
from driveprint.names import checked_name
from driveprint.recordings.datasets import load_dataset
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
)
from driveprint.recordings.reading import read_all, recordings_in
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip
from driveprint.store.database import UnwritableError
from driveprint.store.enrolment import Enrolment, enroll_trips, role_in, trips_driven_by
from driveprint.store.journal import without_result
from driveprint.store.store import Store, StoredTrip, open_store
from driveprint.training.models import Training

Place = str | Path | None
# Enrolling must not take longer with every stored trip. The next list names the older ones.
_TRIPS_RENAMED_AT_ONCE = 40


def enroll(
    name: str,
    *recordings: RecordingInputs,
    reference: bool = False,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: MappingInput = None,
    home: Place = None,
) -> Enrolment:
    """Learn a driver from recordings, or with `reference` an example of somebody else.

    Args:
        name: The driver's name.
        recordings: Paths, folders, open files, data frames or dicts of arrays.
        reference: Add them to the reference population, who are never named.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> len(driveprint.enroll("Ada", "drivers/Ada").learned)
        3
    """
    looks_like_a_path = {".", "/"} & set(name.strip("."))
    if looks_like_a_path and os.path.exists(name):  # noqa: PTH110  It may be too long.
        raise ProfileError(f"{name}: this is a recording; give the driver's name before it")
    name, vehicle = checked_name(name, of="driver"), checked_name(vehicle, of="vehicle")
    if not recordings:
        raise ProfileError(f"{name}: give at least one recording to learn from")
    read = read_all(recordings_in(recordings), dbc=dbc, mapping=mapping)
    own = trips_driven_by(name, read, vehicle)
    with open_store(home) as store:
        store.confirmed()  # Nothing is added to a store whose records are damaged.
        enrolment = enroll_trips(store, name, own, reference=reference)
        enrolment.warnings.extend(learn(store, enrolment.learned))
    enrolment.warnings[:0] = [f"{r.name}: {warning}" for r in read for warning in r.warnings]
    return enrolment


def enroll_dataset(
    dataset: RecordingInputs,
    *,
    reference: bool = False,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: MappingInput = None,
    home: Place = None,
) -> tuple[list[Enrolment], list[str]]:
    """Enrol everybody of a data set, or nobody. Returns each one's enrolment, and the warnings.

    With `reference`, the vehicle's own drivers are left out.

    Args:
        dataset: A folder for each driver, a table with a `driver` column, or a dict of each
            driver's recordings.
        reference: Add them to the reference population, who are never named.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> enrolments, warnings = driveprint.enroll_dataset("drivers")
        >>> len(enrolments)
        3
    """
    vehicle = checked_name(vehicle, of="vehicle")
    loaded = load_dataset(dataset, vehicle=vehicle, dbc=dbc, mapping=mapping)
    enrolments, warnings = [], list(loaded.warnings)
    with open_store(home) as store:
        with store.transaction():
            for name, own in loaded.drivers.items():
                if reference and _is_a_driver(store, name, own, vehicle):
                    warnings.append(f"left out {name}, who is enrolled as a driver")
                else:
                    enrolments.append(enroll_trips(store, name, own, reference=reference))
        warnings += learn(store, [trip for each in enrolments for trip in each.learned])
    return enrolments, warnings


def learn(store: Store, trips: Sequence[StoredTrip]) -> list[str]:
    """Summarise trips that were just confirmed, and update the journal. Returns what changed."""
    trips, training = store.by_keys(trip.key for trip in trips), Training(store)
    training.summarize(trips)
    with suppress(UnwritableError):
        journal = Journal(store, training)
        journal.record(without_result(store, among=trips))
        journal.update_names(_TRIPS_RENAMED_AT_ONCE)
    unlearned = [
        f"{trip.source}: this trip counts in the journal, but teaches nothing, since "
        + ("it is too short" if trip.has_signals else "its signals are no longer kept")
        for trip in trips
        if trip.person and not (trip.teaches or trip.under_way)
    ]
    driven = [trip.info for trip in trips if trip.info.driver and trip.teaches]
    return unlearned + [
        note
        for vehicle in sorted({info.vehicle for info in driven})
        for note in enrolment_notes(store, vehicle, [i for i in driven if i.vehicle == vehicle])
    ]


def _is_a_driver(store: Store, name: str, trips: Sequence[Trip], vehicle: str) -> bool:
    copies = (copy.trip for trip in trips for copy in store.copies(trip))
    return role_in(store, name, vehicle) == "driver" or any(c.info.driver for c in copies)
