"""What `enroll`, `drivers` and `trips` do, for Python. A running system follows by itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from driveprint.errors import ProfileError
from driveprint.home import home_folder
from driveprint.names import checked_name
from driveprint.profiles import corrections, forgetting, groups, listing, protection, transfer
from driveprint.profiles.enrolment import Enrolment, enroll_trips, is_reference, trips_driven_by
from driveprint.profiles.store import Store
from driveprint.recordings.reading import read_recording, recordings_in
from driveprint.recordings.trip import DEFAULT_VEHICLE

Place = str | Path | None


def enroll(
    name: str,
    *recordings: str | Path,
    reference: bool = False,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: Place = None,
    home: Place = None,
) -> Enrolment:
    """Learn a driver from recordings, or with `reference` an example of somebody else."""
    looks_like_a_path = {".", "/"} & set(name.strip("."))
    if looks_like_a_path and os.path.exists(name):  # noqa: PTH110  It may be too long.
        raise ProfileError(f"{name}: this is a recording; give the driver's name before it")
    name, vehicle = checked_name(name, of="driver"), checked_name(vehicle, of="vehicle")
    if not recordings:
        raise ProfileError(f"{name}: give at least one recording to learn from")
    read = [read_recording(path, dbc=dbc, mapping=mapping) for path in recordings_in(recordings)]
    own = trips_driven_by(name, read, vehicle)
    with _checked_store(home) as store:
        enrolment = enroll_trips(store, name, own, reference=reference)
    enrolment.warnings[:0] = [f"{r.name}: {warning}" for r in read for warning in r.warnings]
    return enrolment


def add_reference(
    dataset: str | Path,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: Place = None,
    home: Place = None,
) -> tuple[list[Enrolment], list[str]]:
    """Add a data set's people to the reference population, but for the vehicle's own drivers.

    Returns an enrolment for each person, and the warnings.
    """
    from driveprint.evaluation.datasets import load_dataset

    vehicle = checked_name(vehicle, of="vehicle")
    loaded = load_dataset(dataset, vehicle=vehicle, dbc=dbc, mapping=mapping)
    enrolments, warnings = [], list(loaded.warnings)
    with _checked_store(home) as store, store.database.transaction():
        for name, own in loaded.drivers.items():
            copies = (copy for trip in own for copy in store.copies(trip.info.id))
            if is_reference(store, name, vehicle) is False or any(c.info.driver for c in copies):
                warnings.append(f"left out {name}, who is enrolled as a driver")
            else:
                enrolments.append(enroll_trips(store, name, own, reference=True))
    return enrolments, warnings


def drivers(
    *, vehicle: str | None = None, reference: bool = False, home: Place = None
) -> list[listing.Driver]:
    """The drivers, or the reference population, of a vehicle; by default of every real one."""
    with Store(home_folder(home)) as store:
        return listing.list_drivers(store, _vehicle(vehicle), reference=reference)


def rename_driver(old: str, new: str, *, merge: bool = False, home: Place = None) -> str:
    """Returns the name as stored. With `merge`, `new` may be someone who is enrolled."""
    with _checked_store(home) as store:
        return corrections.rename_driver(store, old, new, merge=merge)


def forget_driver(name: str, *, home: Place = None) -> forgetting.Forgotten:
    """Erase a person from every vehicle, with the unconfirmed trips that may be theirs."""
    with _checked_store(home) as store:
        return forgetting.forget_driver(store, name)


def export_driver(
    name: str,
    path: Place = None,
    *,
    vehicle: str | None = None,
    force: bool = False,
    home: Place = None,
) -> Path:
    """Write a driver's trips and labels to a file, by default named after them, and return it."""
    with Store(home_folder(home)) as store:
        target = None if path is None else Path(path)
        return transfer.export_driver(store, name, target, _vehicle(vehicle), force=force)


def import_driver(
    path: str | Path, *, name: str | None = None, vehicle: str | None = None, home: Place = None
) -> Enrolment:
    """Enrol an exported driver, under their own name and in their own vehicles by default."""
    with _checked_store(home) as store:
        return transfer.import_driver(store, Path(path), name, _vehicle(vehicle))


def trips(*, vehicle: str | None = None, home: Place = None) -> list[listing.TripEntry]:
    """The stored trips of a vehicle, confirmed or not; by default of every real one."""
    with Store(home_folder(home)) as store:
        return listing.list_trips(store, _vehicle(vehicle))


def assign_trips(
    *ids: str, driver: str | None, vehicle: str | None = None, home: Place = None
) -> list[listing.TripEntry]:
    """Say who drove stored trips. None makes them unconfirmed again."""
    with _checked_store(home) as store:
        return corrections.assign_trips(store, ids, driver, _vehicle(vehicle))


def remove_trips(
    *ids: str, vehicle: str | None = None, home: Place = None
) -> list[listing.TripEntry]:
    """Erase stored trips, and all that was learned from them."""
    with _checked_store(home) as store:
        return corrections.remove_trips(store, ids, _vehicle(vehicle))


def group_vehicles(*vehicles: str, home: Place = None) -> list[str]:
    """Let vehicles of one model, with one kind of logger, share their enrolments."""
    with _checked_store(home) as store:
        return groups.group_vehicles(store, vehicles)


def ungroup_vehicles(*vehicles: str, home: Place = None) -> None:
    """Take vehicles out of their groups. Each keeps the trips that were enrolled in it."""
    with _checked_store(home) as store:
        groups.ungroup_vehicles(store, vehicles)


def alarm(
    armed: bool | None = None, *, vehicle: str = DEFAULT_VEHICLE, home: Place = None
) -> protection.Protection:
    """The impostor alarm's state and measured false alarms, after arming or disarming if told."""
    vehicle = checked_name(vehicle, of="vehicle")
    with _checked_store(home) as store:
        if armed is None:
            return protection.protection(store, vehicle)
        return protection.set_alarm(store, vehicle, armed=armed)


def _vehicle(name: str | None) -> str | None:
    return None if name is None else checked_name(name, of="vehicle")


@contextmanager
def _checked_store(home: Place) -> Iterator[Store]:
    with Store(home_folder(home)) as store:
        store.database.check()
        yield store
