"""What `discover` does, for Python."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from driveprint.api.enroll import learn
from driveprint.errors import DriveprintError, RecordingError
from driveprint.home import home_folder
from driveprint.names import checked_name
from driveprint.recordings.inputs import MappingInput, RecordingInputs
from driveprint.recordings.reading import read_each, recordings_in
from driveprint.recordings.segmenting import driving_seconds, trips_by_recording
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip
from driveprint.store.enrolment import Enrolment, enroll_trips
from driveprint.store.store import Store, open_store
from driveprint.training.discovery import Discovery, discover_stored, discover_trips

Place = str | Path | None

_SCRAP_S = 10


def discover(
    *recordings: RecordingInputs,
    drivers: int | None = None,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: MappingInput = None,
    home: Place = None,
) -> Discovery:
    """Group unlabelled trips by driver, and estimate how many people drive. Nothing is learned.

    `recordings` are files or folders from one vehicle, read with `dbc` and `mapping`. A file that
    cannot be read is left out with a warning. With no recordings, the trips are those stored for
    `vehicle` whose driver is not confirmed. Give `drivers` if you know their number.

    Args:
        recordings: Paths, folders, open files, data frames or dicts of arrays.
        drivers: How many people drive, if that is known.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> import driveprint
        >>> found = driveprint.discover()
        >>> found.drivers, [group.trips for group in found.groups]
        (0, [])
    """
    vehicle = checked_name(vehicle, of="vehicle")
    if recordings:
        return _discover_in(recordings, drivers, vehicle, dbc, mapping)[0]
    with Store(home_folder(home)) as store:
        return discover_stored(store, vehicle, drivers)


def confirm_groups(
    names: Mapping[int, str],
    *recordings: RecordingInputs,
    drivers: int | None = None,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: MappingInput = None,
    home: Place = None,
) -> tuple[Discovery, list[Enrolment]]:
    """Enrol whole groups of the recordings: all of them, or none. Doubtful trips are left out.

    `names` gives the driver for a group's number, as in `{1: "Ada"}`. The other arguments must be
    those that `discover` got. For stored trips, pass a group's `trips` to `assign_trips` instead.

    Args:
        names: The driver of each group that is to be enrolled.
        recordings: Paths, folders, open files, data frames or dicts of arrays.
        drivers: How many people drive, if that is known.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> _ = driveprint.confirm_groups({1: "Ada"}, "drivers/Ada", drivers=1)
        >>> [driver.name for driver in driveprint.drivers()]
        ['Ada']
    """
    vehicle = checked_name(vehicle, of="vehicle")
    if not recordings:
        # Each confirmation would renumber the groups of the trips that are left.
        raise DriveprintError(
            "stored trips are confirmed by their ids; run `driveprint discover`, and copy the "
            "`trips assign` line of the group"
        )
    found, trips = _discover_in(recordings, drivers, vehicle, dbc, mapping)
    members = {group.group: [trips[trip] for trip in group.trips] for group in found.groups}
    for number in names.keys() - members.keys():
        raise DriveprintError(f"there is no group {number}; these trips form {len(members)}")
    with open_store(home) as store:
        with store.transaction():
            enrolments = [enroll_trips(store, name, members[n]) for n, name in names.items()]
        found.warnings += learn(store, [trip for each in enrolments for trip in each.learned])
    return found, enrolments


def _discover_in(
    recordings: RecordingInputs,
    drivers: int | None,
    vehicle: str,
    dbc: Place,
    mapping: MappingInput,
) -> tuple[Discovery, dict[str, Trip]]:
    # Unlike an enrolment, this may mix people, so folders within folders are read too.
    paths = recordings_in(recordings_in(recordings_in(recordings)))
    tried = read_each(paths, "Reading", dbc=dbc, mapping=mapping)
    read = [each for each in tried if not isinstance(each, RecordingError)]
    errors = [each for each in tried if isinstance(each, RecordingError)]
    if not read:
        raise errors[0]
    listed = [_without_scraps(own) for own in trips_by_recording(read, vehicle)]
    trips = {trip.info.id: trip for own in listed for trip in own}
    found = discover_trips(list(trips.values()), drivers)
    entries = {entry.trip: entry for entry in found.trips}
    # A trip that runs through several files is listed with each, as in `analyze`.
    found.trips = [
        replace(entries[trip.info.id], recording=recording.name)
        for recording, own in zip(read, listed, strict=True)
        for trip in own
    ]
    found.warnings[:0] = [
        *(f"left out {error}" for error in errors),
        *(f"{recording.name}: {warning}" for recording in read for warning in recording.warnings),
    ]
    return found, trips


def _without_scraps(trips: list[Trip]) -> list[Trip]:
    """A few rows after a gap in a log are no trip that anybody could be asked about."""
    if len(trips) < 2:
        return trips
    return [trip for trip in trips if driving_seconds(trip.signals) >= _SCRAP_S] or trips
