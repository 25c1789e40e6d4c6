"""What `drivers` and `trips` do, for Python. A running system follows by itself."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from driveprint.api.alarm import AlarmStatus, alarm_status
from driveprint.api.enroll import learn
from driveprint.api.settings import change_settings
from driveprint.errors import DriveprintError
from driveprint.journal import Journal
from driveprint.names import checked_name
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.store import corrections, erasure, groups, listing, transfer
from driveprint.store.enrolment import Enrolment, trips_of_person
from driveprint.store.entries import DriverEntry, TripEntry
from driveprint.store.store import open_store

Place = str | Path | None


def drivers(
    *, vehicle: str | None = None, reference: bool = False, home: Place = None
) -> list[DriverEntry]:
    """The drivers, or the reference population, of a vehicle; by default of every real one.

    Args:
        vehicle: The name of the car.
        reference: List the reference population instead.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> [(driver.name, driver.trips) for driver in driveprint.drivers()]
        [('Ada', 3)]
    """
    with open_store(home) as store:
        return listing.list_drivers(store, _vehicle(vehicle), reference=reference)


def rename_driver(old: str, new: str, *, merge: bool = False, home: Place = None) -> str:
    """Rename a driver in every vehicle, and return the name as it is stored.

    Args:
        old: The present name.
        new: The new name.
        merge: Join them with an enrolled driver of that name.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> driveprint.rename_driver("Ada", "Adele")
        'Adele'
    """
    with open_store(home) as store:
        return corrections.rename_driver(store, old, new, merge=merge)


def forget_driver(name: str, *, home: Place = None) -> erasure.Forgotten:
    """Erase a person from every vehicle, with the unconfirmed trips that may be theirs.

    Args:
        name: The driver's name.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> _ = driveprint.forget_driver("Ada")
        >>> driveprint.drivers()
        []
    """
    with open_store(home) as store:
        if trips_of_person(store, name):
            # The names tell which unconfirmed trips are not theirs, but nothing may prevent this.
            with suppress(DriveprintError):
                Journal(store).update_names()
        return erasure.forget_driver(store, name)


def export_driver(
    name: str,
    path: Place = None,
    *,
    vehicle: str | None = None,
    force: bool = False,
    home: Place = None,
) -> Path:
    """Write a driver's trips and labels to a file, by default named after them, and return it.

    Args:
        name: The driver's name.
        path: The file to write.
        vehicle: Only the trips in this car.
        force: Replace a file that is not an earlier output of this kind.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> driveprint.export_driver("Ada", "ada.driveprint").name
        'ada.driveprint'
    """
    with open_store(home) as store:
        Journal(store).catch_up()
        target = None if path is None else Path(path)
        return transfer.export_driver(store, name, target, _vehicle(vehicle), force=force)


def import_driver(
    path: str | Path, *, name: str | None = None, vehicle: str | None = None, home: Place = None
) -> Enrolment:
    """Enrol an exported driver, under their own name and in their own vehicles by default.

    Args:
        path: A file that `export_driver` wrote.
        name: Another name to enrol them under.
        vehicle: Another car to enrol them in.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> _ = driveprint.import_driver(driveprint.export_driver("Ada"), home="other")
        >>> [driver.name for driver in driveprint.drivers(home="other")]
        ['Ada']
    """
    with open_store(home) as store:
        enrolment = transfer.import_driver(store, Path(path), name, _vehicle(vehicle))
        enrolment.warnings.extend(learn(store, enrolment.learned))
    return enrolment


def assign_trips(
    *ids: str,
    driver: str | None,
    vehicle: str | None = None,
    home: Place = None,
    on_note: Callable[[str], object] = lambda _: None,
) -> list[TripEntry]:
    """Say who drove stored trips. None makes them unconfirmed again.

    `on_note` is told what that changes for recognition and for an armed alarm.

    Args:
        ids: The trips' ids, or their first four or more characters.
        driver: Who drove them.
        vehicle: Which car is meant, where a trip is stored in several.
        home: The folder of the store; by default the user's.
        on_note: Is called with each note.

    Examples:
        >>> (trip,) = driveprint.add_trips("trip.csv").added
        >>> _ = driveprint.assign_trips(trip.id, driver="Ben")
        >>> driveprint.trips()[0].driver
        'Ben'
    """
    with open_store(home) as store:
        assigned = corrections.assign_trips(store, ids, driver, _vehicle(vehicle))
        for note in learn(store, assigned):
            on_note(note)
        return listing.entries_of(store, assigned)


def remove_trips(*ids: str, vehicle: str | None = None, home: Place = None) -> list[TripEntry]:
    """Erase stored trips, and all that was learned from them.

    Args:
        ids: The trips' ids, or their first four or more characters.
        vehicle: Which car is meant, where a trip is stored in several.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> _ = driveprint.remove_trips(driveprint.trips()[0].id)
        >>> len(driveprint.trips())
        2
    """
    with open_store(home) as store:
        return corrections.remove_trips(store, ids, _vehicle(vehicle))


def group_vehicles(*vehicles: str, home: Place = None) -> list[str]:
    """Let vehicles of one model, with one kind of logger, share their enrolments.

    Args:
        vehicles: The names of the cars.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada", vehicle="van1")
        >>> _ = driveprint.group_vehicles("van1", "van2")
        >>> driveprint.analyze("trip.csv", vehicle="van2").identity["best_match"]
        'Ada'
    """
    with open_store(home) as store:
        return groups.group_vehicles(store, vehicles)


def ungroup_vehicles(*vehicles: str, home: Place = None) -> None:
    """Take vehicles out of their groups. Each keeps the trips that were enrolled in it.

    Args:
        vehicles: The names of the cars.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.group_vehicles("van1", "van2")
        >>> _ = driveprint.ungroup_vehicles("van2")
    """
    with open_store(home) as store:
        groups.ungroup_vehicles(store, vehicles)


def alarm(
    armed: bool | None = None, *, vehicle: str = DEFAULT_VEHICLE, home: Place = None
) -> AlarmStatus:
    """The impostor alarm's state and measured false alarms, after arming or disarming if told.

    Args:
        armed: True arms it, False disarms it, and None changes nothing.
        vehicle: The name of the car.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.enroll("Ada", "drivers/Ada")
        >>> driveprint.alarm(True).armed
        True
    """
    vehicle = checked_name(vehicle, of="vehicle")
    with open_store(home) as store:
        if armed is not None:
            change_settings(store, vehicle, "identity", {"armed": armed})
        return alarm_status(store, vehicle)


def _vehicle(name: str | None) -> str | None:
    return None if name is None else checked_name(name, of="vehicle")
