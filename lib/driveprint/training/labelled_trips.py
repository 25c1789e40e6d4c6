"""Trips with their states: UAH-DriveSet as published, or recordings with a label file."""

import dataclasses
import math
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from driveprint.apps.base import Label, check_label_end
from driveprint.apps.state.app import DrivingState
from driveprint.apps.state.model import STATES
from driveprint.errors import DriveprintError, RecordingError
from driveprint.outputs import Output
from driveprint.progress import progress
from driveprint.recordings.inputs import MappingInput, RecordingInput, is_path
from driveprint.recordings.overlap import originals
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.segmenting import trips_by_recording
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip
from driveprint.training.label_file import LABEL_FILE, Stretch, read_label_file, read_label_rows

UAH_VEHICLE = "uah-driveset"
"""The published trips are kept apart from the user's own cars."""

_UAH_FOLDER = re.compile(
    rf"(D\d+)-({'|'.join(STATES)})\d*-(motorway|secondary)$", flags=re.IGNORECASE
)
_UAH_DEPTHS = (".", "*", "*/*", "*/*/*")

LabelsInput = str | os.PathLike[str] | Iterable[Mapping[str, Any]]


@dataclass(frozen=True)
class LabelledTrip:
    trip: Trip
    """Its `info.driver` is set only where a label file names one."""
    labels: list[Label]
    person: str
    """Who drove, for keeping people apart in an evaluation; empty if nothing tells."""
    road: str | None


@dataclass(frozen=True)
class LabelledSet:
    name: str
    trips: list[LabelledTrip]
    is_uah: bool
    warnings: list[str]


def load_labelled(
    path: LabelsInput,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    output: Output | None = None,
) -> LabelledSet:
    """`path` is a label file, a folder that holds `LABEL_FILE`, or UAH-DriveSet.

    It may also be a label file's rows as dicts, where a `recording` may be a data frame too.
    An `output` that would replace one of the labelled recordings is refused.
    """
    warnings, in_memory = list[str](), dict[Path, RecordingInput]()
    if isinstance(path, str | os.PathLike):
        path = Path(path)
        label_file = path / LABEL_FILE if path.is_dir() else path
        is_uah, folder = path.is_dir() and not label_file.exists(), label_file.parent
        if not path.exists():
            raise RecordingError(f"{path}: there is no such folder or file; check the path")
        stretches = list(_uah_stretches(path)) if is_uah else read_label_file(label_file)
    else:
        stretches = read_label_rows(_with_named_recordings(path, in_memory))
        path, is_uah, folder = "the labels", False, Path()

    recordings: dict[Path, Recording] = {}
    files = list(dict.fromkeys(stretch.recording for stretch in stretches))
    if output:
        output.protect(files)
    for file in progress(files, "Reading", len(files)):
        try:
            read = read_recording(in_memory.get(file, file), dbc=dbc, mapping=mapping)
            recordings[file] = dataclasses.replace(read, name=str(file)) if in_memory else read
        except RecordingError as error:
            if not is_uah:
                raise
            warnings.append(f"left out {error}")
        else:
            warnings += [f"{file}: {warning}" for warning in recordings[file].warnings]
    said = _by_trip(stretches, recordings, UAH_VEHICLE if is_uah else vehicle)
    trips = [_labelled(trip, own, folder, is_uah=is_uah) for trip, own in said]
    trips = list(_without_copies(trips, warnings))
    if not trips:
        cause = warnings[0] if warnings else f"add a {LABEL_FILE}, or give UAH-DriveSet's folder"
        raise RecordingError(f"{path}: no labelled trip was found; {cause}")
    return LabelledSet(str(path), trips, is_uah, warnings)


def _with_named_recordings(
    rows: Iterable[Mapping[str, Any]], in_memory: dict[Path, RecordingInput]
) -> Iterator[Mapping[str, Any]]:
    """Each recording that is no path gets a name, under which it is put into `in_memory`."""
    names: dict[int, Path] = {}
    for row in rows:
        if not isinstance(row, Mapping) or row.get("recording") is None:
            raise RecordingError(
                'give a list of dicts such as {"recording": frame, "state": "drowsy"}'
            )
        if not is_path(given := row["recording"]):
            name = names.setdefault(id(given), Path(f"recording {len(names) + 1}"))
            in_memory[name], row = given, {**row, "recording": name}
        yield row


def _without_copies(trips: Sequence[LabelledTrip], warnings: list[str]) -> Iterator[LabelledTrip]:
    """The same driving would count twice, or stand on both sides of a split."""
    for item, original in zip(trips, originals([item.trip for item in trips]), strict=True):
        if original is item.trip:
            yield item
        else:
            warnings.append(
                f"left out a trip of {item.trip.info.recording} with its labels: it is a copy of "
                f"driving in {original.info.recording}"
            )


def _uah_stretches(root: Path) -> Iterator[Stretch]:
    for folder in sorted(found for depth in _UAH_DEPTHS for found in _folders(root, depth)):
        if named := _UAH_FOLDER.search(folder.resolve().name):
            driver, state, road = named.groups()
            known = STATES[STATES.index(state.lower())]
            yield Stretch(folder, known, 0, math.inf, driver.upper(), road.lower(), str(folder))


def _folders(root: Path, pattern: str) -> list[Path]:
    found = [root] if pattern == "." else root.glob(pattern)
    return [path for path in found if path.is_dir() and "__MACOSX" not in path.parts]


def _by_trip(
    stretches: Sequence[Stretch], recordings: dict[Path, Recording], vehicle: str
) -> list[tuple[Trip, list[Stretch]]]:
    """Each trip with the stretches that fall in it, counted from the trip's start."""
    trips = dict(zip(recordings, trips_by_recording([*recordings.values()], vehicle), strict=True))
    by_name = {recording.name: recording for recording in recordings.values()}
    said: dict[str, tuple[Trip, list[Stretch]]] = {}
    for stretch in (stretch for stretch in stretches if stretch.recording in recordings):
        recording, found = recordings[stretch.recording], False
        _check_end(stretch, recording)
        for trip in trips[stretch.recording]:
            lead_s = _start_s(trip, by_name[trip.info.recording], recording)
            start_s = max(stretch.start_s - lead_s, 0)
            end_s = min(min(stretch.end_s, recording.duration_s + 1) - lead_s, trip.duration_s)
            if start_s < end_s:
                own = said.setdefault(trip.info.id, (trip, []))[1]
                own.append(stretch._replace(start_s=start_s, end_s=end_s))
                found = True
        if not found:
            raise RecordingError(
                f"{stretch.place}: nothing was driven then in {recording.name}, which lasts "
                f"{recording.duration_s:.0f} s; count from the recording's start"
            )
    return list(said.values())


def _check_end(stretch: Stretch, recording: Recording) -> None:
    """An empty end means the recording's, so then only the start can be out of range."""
    last_given_s = stretch.start_s if stretch.end_s == math.inf else stretch.end_s
    try:
        check_label_end(last_given_s, recording.duration_s)
    except DriveprintError as error:
        raise RecordingError(f"{stretch.place}: {recording.name}: {error}") from None


def _start_s(trip: Trip, first: Recording, recording: Recording) -> float:
    """Where a trip starts in `recording`'s time, although it may have begun in an earlier file."""
    start_s = trip.info.offset_us / MICROSECONDS
    if first.started_at and recording.started_at:
        start_s -= (recording.started_at - first.started_at).total_seconds()
    return start_s


def _labelled(trip: Trip, stretches: list[Stretch], root: Path, *, is_uah: bool) -> LabelledTrip:
    ordered = sorted(stretches, key=lambda stretch: stretch.start_s)
    labels = [Label(DrivingState.name, s.start_s, s.end_s, s.state) for s in ordered[:1]]
    for later in ordered[1:]:
        last = labels[-1]
        if later.state == last.value and later.start_s <= last.end_s:
            labels[-1] = replace(last, end_s=max(last.end_s, later.end_s))
        elif later.start_s < last.end_s - 1:
            raise RecordingError(
                f"{later.place}: this stretch is labelled {last.value} too; give it one state"
            )
        else:
            labels[-1] = replace(last, end_s=min(last.end_s, later.start_s))
            labels.append(Label(DrivingState.name, later.start_s, later.end_s, later.state))

    named = [stretch for stretch in ordered if stretch.driver]
    driver = named[0].driver if named else None
    for stretch in named:
        if str(stretch.driver).casefold() != str(driver).casefold():
            raise RecordingError(f"{stretch.place}: this trip is {driver}'s; give it one driver")
    file, roads = ordered[0].recording, {stretch.road for stretch in ordered}
    folders = file.relative_to(root).parts[:-1] if file.is_relative_to(root) else ()
    person = driver or next(iter(folders), "")
    if not is_uah:
        trip = Trip(replace(trip.info, driver=driver), trip.signals)
    return LabelledTrip(trip, labels, person, roads.pop() if len(roads) == 1 else None)
