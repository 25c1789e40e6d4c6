"""What `trips add`, `trips list` and `scorecard` do, for Python."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from driveprint.errors import DriveprintError, RecordingError
from driveprint.journal import Journal
from driveprint.names import checked_name
from driveprint.recordings import inputs
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
)
from driveprint.recordings.reading import read_each, recordings_under
from driveprint.recordings.segmenting import trips_by_recording
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint.reports.scorecard import scorecards
from driveprint.store import journal
from driveprint.store.entries import Period, Scorecards, TripEntry, TripFilter, TripList
from driveprint.store.listing import entries_of, list_trips
from driveprint.store.store import Store, open_store
from driveprint.words import counted

Place = str | Path | None
Day = date | str | None


@dataclass(frozen=True)
class AddedTrips:
    added: list[TripEntry] = field(default_factory=list)
    extended: list[TripEntry] = field(default_factory=list)
    """Trips that were stored already, and are now longer."""
    repeated: list[TripEntry] = field(default_factory=list)
    """Trips that were stored already, and hold no more driving now."""
    recordings: list[str] = field(default_factory=list)
    """The files that were read."""
    warnings: list[str] = field(default_factory=list)
    errors: list[RecordingError] = field(default_factory=list)
    """Why each unreadable file was left out."""
    dated: int = 0
    """How many stored trips that had no date have one now."""

    def describe(self) -> str:
        km = sum(trip.distance_km or 0 for trip in self.added if not trip.not_a_car)
        parts = [f"{counted(len(self.added), 'new trip')}, {km:.1f} km"]
        parts += [f"{len(self.extended)} extended"] if self.extended else []
        parts += [f"{len(self.repeated)} stored already"] if self.repeated else []
        parts += [f"{self.dated} now dated"] if self.dated else []
        alarms = sum(trip.alarm for trip in (*self.added, *self.extended))
        return "; ".join([*parts, f"{alarms} with an ALARM"] if alarms else parts)


def add_trips(
    *recordings: RecordingInputs,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Place = None,
    mapping: MappingInput = None,
    home: Place = None,
) -> AddedTrips:
    """Put the trips of recordings into the journal, with their results. It names nobody.

    Args:
        recordings: Logs, phone exports, or folders with them at any depth.
        vehicle: The car that they were driven in.
        dbc: The DBC file, for CAN logs.
        mapping: A TOML file that says which column or CAN signal is which.
        home: The folder of the store; by default the user's.

    Raises:
        RecordingError: If no recording can be read. Otherwise bad ones are listed in `errors`.

    >>> import driveprint, pathlib
    >>> rows = "".join(f"{second},54\\n" for second in range(201))
    >>> _ = pathlib.Path("errand.csv").write_text("time (s),speed (km/h)\\n" + rows)
    >>> driveprint.add_trips("errand.csv", vehicle="van").added[0].distance_km
    3.0
    """
    vehicle = checked_name(vehicle, of="vehicle")
    with open_store(home) as store:
        outcome = add_recordings(store, recordings_under(recordings), vehicle, dbc, mapping)
    if not outcome.recordings and len(outcome.errors) == 1:
        raise outcome.errors[0]
    return outcome


def add_recordings(
    store: Store,
    paths: RecordingInputs,
    vehicle: str,
    dbc: Place,
    mapping: MappingInput,
    beside: Iterable[Path] = (),
) -> AddedTrips:
    """The recordings `beside` them count only where one of theirs runs on into them."""
    outcome, read = AddedTrips(), []
    for each in read_each(inputs.listed(paths), "Reading", dbc=dbc, mapping=mapping):
        if isinstance(each, RecordingError):
            outcome.errors.append(each)
        else:
            read.append(each)
            outcome.recordings.append(each.name)
            outcome.warnings.extend(f"{each.name}: {text}" for text in each.warnings)
    others = read_each(list(beside), dbc=dbc, mapping=mapping)
    read += [each for each in others if not isinstance(each, RecordingError)]
    listed = trips_by_recording(read, vehicle)[: len(outcome.recordings)]
    trips = list({trip.info.id: trip for own in listed for trip in own}.values())
    outcome.warnings.extend(filter(None, (trip.info.caution for trip in trips)))
    additions, kinds = Journal(store).add(trips), dict[int, str]()
    for added in additions:
        if kinds.get(added.trip.key, "repeated") == "repeated":
            kinds[added.trip.key] = added.outcome
    stored = store.by_keys(kinds)
    lists = {"new": outcome.added, "extended": outcome.extended, "repeated": outcome.repeated}
    for trip, entry in zip(stored, entries_of(store, stored), strict=True):
        lists[kinds[trip.key]].append(entry)
    return replace(outcome, dated=sum(added.gained_date for added in additions))


def trips(
    *,
    vehicle: str | None = None,
    driver: str | None = None,
    since: Day = None,
    until: Day = None,
    alarm: bool | None = None,
    confirmed: bool | None = None,
    home: Place = None,
) -> TripList:
    """The stored trips with their results, in the order in which they were driven.

    Args:
        vehicle: Only this vehicle and its group; by default every real vehicle.
        driver: Only this person's trips, confirmed or inferred.
        since: The first day, as a date or as "2025-03-14". Undated trips are then left out.
        until: The last day, likewise.
        alarm: Only the trips with an alarm on record, or only those without.
        confirmed: Only the trips whose driver a person has given, or only the others.
        home: The folder of the store; by default the user's.

    >>> import driveprint
    >>> driveprint.trips(alarm=True, since="2025-01-01")
    []
    """
    chosen = trip_filter(vehicle, driver, since, until, alarm=alarm, confirmed=confirmed)
    with open_store(home) as store:
        Journal(store).catch_up()
        return TripList(list_trips(store, chosen))


def scorecard(
    *,
    by: Period | None = None,
    vehicle: str | None = None,
    driver: str | None = None,
    since: Day = None,
    until: Day = None,
    home: Place = None,
) -> Scorecards:
    """How far and how each driver has driven, and each vehicle.

    Args:
        by: "week" or "month", to give each card its `periods` too.
        vehicle: Only this vehicle and its group. By default, every real vehicle.
        driver: Only this person's trips, confirmed or inferred.
        since: The first day, such as "2025-03-14".
        until: The last day.
        home: The folder of profiles. By default, `DRIVEPRINT_HOME`.

    Examples:
        >>> cards = driveprint.scorecard(driver="Dora").drivers
        >>> [(card.name, card.distance_km) for card in cards]
        []
    """
    if by not in (None, "week", "month"):
        raise DriveprintError(f"{by!r} is no period; use 'week' or 'month'")
    chosen = trip_filter(vehicle, driver, since, until)
    with open_store(home) as store:
        left_out = Journal(store).catch_up()
        return replace(scorecards(store, chosen, by), left_out=left_out)


def dismiss_alarms(*ids: str, vehicle: str | None = None, home: Place = None) -> list[TripEntry]:
    """Mark the alarms of stored trips as seen. They stay on record.

    Args:
        ids: The trips' ids, or their first four or more characters.
        vehicle: Which vehicle is meant, where a trip is stored in several.
        home: The folder of the store; by default the user's.

    >>> import driveprint
    >>> driveprint.dismiss_alarms(*(trip.id for trip in driveprint.trips(alarm=True)))
    []
    """
    with open_store(home) as store:
        return journal.dismiss_alarms(store, ids, trip_filter(vehicle).vehicle)


def trip_filter(
    vehicle: str | None = None,
    driver: str | None = None,
    since: Day = None,
    until: Day = None,
    **flags: bool | None,
) -> TripFilter:
    first, last = _day(since), _day(until)
    if first and last and first > last:
        raise DriveprintError(f"{first} is after {last}; give the earlier day first")
    vehicle = None if vehicle is None else checked_name(vehicle, of="vehicle")
    driver = None if driver is None else checked_name(driver, of="driver")
    return TripFilter(vehicle, driver, first, last, **flags)


def _day(given: Day) -> date | None:
    try:
        return None if given is None else date.fromisoformat(str(given).strip()[:10])
    except ValueError:
        raise DriveprintError(f"{given!r} is no day; write it as in 2025-03-14") from None
