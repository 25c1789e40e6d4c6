"""Trips whose drivers are known: a folder for each driver, or a table that names them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace as changed

from driveprint.errors import DriveprintError, RecordingError
from driveprint.names import checked_name
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
    is_by_driver,
    is_path,
    listed,
)
from driveprint.recordings.overlap import originals
from driveprint.recordings.reading import is_one_recording, read_all, read_each, recordings_in
from driveprint.recordings.recording import SEVERAL_DRIVERS, Recording
from driveprint.recordings.segmenting import driving_seconds, trips_of
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

LEAST_DRIVING_S = 120
_LAYOUT = "give a folder with a folder of recordings for each driver, or a table that names them"


class DatasetError(DriveprintError):
    """A data set cannot be read, or cannot answer the question honestly."""


@dataclass(frozen=True)
class Dataset:
    name: str
    trips: list[Trip]
    """Each with `info.driver`; by driver, and then in the order of the files."""
    formats: frozenset[str] = frozenset()
    warnings: tuple[str, ...] = ()

    @property
    def drivers(self) -> dict[str, list[Trip]]:
        return {name: list(trips) for name, trips in groupby(self.trips, driver_of)}

    @property
    def signals(self) -> tuple[str, ...]:
        """The signals that every trip has."""
        first = self.trips[0].info.signals
        return tuple(name for name in first if all(name in t.info.signals for t in self.trips))


def driver_of(trip: Trip) -> str:
    assert trip.info.driver is not None
    return trip.info.driver


def driven_by(trip: Trip, driver: str | None) -> Trip:
    return replace(trip, info=changed(trip.info, driver=driver))


def load_dataset(
    path: RecordingInputs,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    sole_driver: str | None = None,
) -> Dataset:
    """Read a folder with a folder of recordings for each driver, or a table that names them.

    It may also be a dict of each driver's recordings, or a list of tables that name the drivers.
    Files that are no recordings, very short trips and copies are left out. The data set's
    `warnings` say so, and also hold every warning of the readers, after the file's name.
    With `sole_driver`, a folder that holds the recordings itself is taken as that one person's.
    """
    left_out, files = list[str](), None
    name = str(path) if is_path(path) else "the data set"
    if is_by_driver(path):
        files = [
            (checked_name(str(d), of="driver"), f) for d in path for f in recordings_in(path[d])
        ]
    elif is_path(path) and Path(path).is_dir():
        files = _files_by_driver(Path(path), sole_driver)
    if files is not None:
        by_driver: dict[str, list[Recording]] = {}
        every = read_each([file for _, file in files], "Reading", dbc=dbc, mapping=mapping)
        for (driver, _), read in zip(files, every, strict=True):
            if isinstance(read, RecordingError):
                left_out.append(f"left out {read}")
            else:
                by_driver.setdefault(driver, []).append(read)
        recordings = [read for own in by_driver.values() for read in own]
        trips = [
            driven_by(trip, driver)
            for driver, own in by_driver.items()
            for trip in trips_of(own, vehicle)
        ]
        warnings = [f"{read.name}: {warning}" for read in recordings for warning in read.warnings]
    else:
        recordings = read_all(listed(path), dbc=dbc, mapping=mapping)
        trips = [trip for table in recordings for trip in _trips_with_named_drivers(table, vehicle)]
        # Several drivers in one table are what a data set is meant to have.
        warnings = [
            f"{t.name}: {w}" for t in recordings for w in t.warnings if SEVERAL_DRIVERS not in w
        ]
    trips = sorted(_usable(trips, left_out), key=driver_of)
    if not trips:
        raise DatasetError(f"{name}: no trip can be used: {left_out[0] if left_out else _LAYOUT}")
    formats = frozenset(read.format for read in recordings)
    return Dataset(name, trips, formats, (*warnings, *left_out))


def _entries(folder: Path) -> list[Path]:
    """In natural order, so that trip10 follows trip9."""
    try:
        visible = [entry for entry in folder.iterdir() if not entry.name.startswith((".", "__"))]
    except OSError as error:
        raise DatasetError(f"{folder}: {error.strerror}; check its permissions") from None
    return sorted(visible, key=lambda e: re.sub(r"\d+", lambda n: n[0].zfill(20), e.name.lower()))


def _files_by_driver(folder: Path, sole_driver: str | None) -> list[tuple[str, Path]]:
    files = {own: _entries(own) for own in _entries(folder) if own.is_dir()}
    if sole_driver and all(map(is_one_recording, files)):
        return [(sole_driver, file) for file in _entries(folder)]
    for own in filter(is_one_recording, files):
        raise DatasetError(f"{own}: this is one recording, not a driver's folder; {_LAYOUT}")
    return [(checked_name(own.name, of="driver"), file) for own in files for file in files[own]]


def _trips_with_named_drivers(table: Recording, vehicle: str) -> Iterator[Trip]:
    if not any(table.drivers):
        raise DatasetError(f"{table.name}: this file does not name its drivers; {_LAYOUT}")
    for trip in trips_of([table], vehicle):
        if driver := table.driver_at(trip.info.offset_us):
            yield driven_by(trip, checked_name(driver, of="driver"))


def _usable(trips: Sequence[Trip], warnings: list[str]) -> Iterator[Trip]:
    """The trips that are long enough, each once: a copy would leak from training into testing."""
    long_enough = []
    for trip in trips:
        if driving_seconds(trip.signals) >= LEAST_DRIVING_S:
            long_enough.append(trip)
        else:
            name = trip.info.recording
            warnings.append(f"left out a trip of {name}: under {LEAST_DRIVING_S} s of driving")
    for trip, first in zip(long_enough, originals(long_enough), strict=True):
        name = trip.info.recording
        if first is trip:
            yield trip
        elif driver_of(first) == driver_of(trip):
            other = first.info.recording
            warnings.append(f"left out a trip of {name}: it is a copy of driving in {other}")
        else:
            raise DatasetError(
                f"{name}: this trip is given as both {driver_of(first)}'s and "
                f"{driver_of(trip)}'s; remove one of its copies"
            )
