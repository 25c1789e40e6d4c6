"""Reads car following: OpenACC as published, NGSIM pairs, or any recordings with a gap."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.controller import MOST_STYLE
from driveprint.apps.cruise.features import GAP, LATENESS, SPEED, UNDISTURBED, steady_stretches
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.evaluation.cruise.following import (
    IN_TIME,
    Followers,
    Run,
    split_in_time,
)
from driveprint.evaluation.cruise.ngsim import read_ngsim
from driveprint.evaluation.cruise.openacc import is_openacc, read_openacc
from driveprint.learning.normal_equations import Matrix
from driveprint.pipeline import whole_frame
from driveprint.recordings.datasets import DatasetError, load_dataset
from driveprint.recordings.inputs import MappingInput, is_by_driver, is_path
from driveprint.recordings.reading import read_recording, read_trips, recordings_in
from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

_SMOOTHING_TICKS = 31
_NOISY_LATENESS_S = 0.05
# UAH-DriveSet names each trip's folder after the state that was acted in it.
_ACTED_STATE = re.compile(r"-(DROWSY|AGGRESSIVE)-[^/]*$")


def load_followers(
    dataset: Any,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
) -> Followers:
    """From a path, or from anything else that `load_dataset` or `read_trips` takes."""
    if not is_path(dataset):
        if is_by_driver(dataset):
            loaded = load_dataset(dataset, vehicle=vehicle, dbc=dbc, mapping=mapping)
            return _recorded(loaded.name, loaded.drivers, loaded.warnings)
        read = [read_recording(each, dbc=dbc, mapping=mapping) for each in recordings_in(dataset)]
        if len(read) == 1 and any(read[0].drivers):
            loaded = load_dataset(read[0], vehicle=vehicle)
            return _recorded(loaded.name, loaded.drivers, loaded.warnings)
        return _recorded("the recordings", {"driver": trips_of(read, vehicle)})
    path = Path(dataset)
    files = sorted(file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())
    if pairs := [file for file in files if file.suffix.lower() == ".mat"]:
        return read_ngsim(path, pairs)
    if platoons := list(filter(is_openacc, files)):
        return read_openacc(path, platoons)
    entries = recordings_in([path])
    # A recording may itself be a folder, but one that stands for several is a driver's.
    if recordings_in(entries) != entries:
        loaded = load_dataset(path, vehicle=vehicle, dbc=dbc, mapping=mapping)
        return _recorded(path, loaded.drivers, loaded.warnings)
    own = read_trips(entries, vehicle=vehicle, dbc=dbc, mapping=mapping)
    return _recorded(path, {path.resolve().stem: own})


def _recorded(
    path: str | Path, drivers: dict[str, list[Trip]], warnings: Sequence[str] = ()
) -> Followers:
    app = Cruise()
    if all(app.lacks(trip.info.signals) for trips in drivers.values() for trip in trips):
        raise DatasetError(
            f"{path}: no recording has both a speed and a gap to the car ahead; "
            "see `driveprint inspect`, and name the gap's column with --mapping"
        )
    followers = [
        split_in_time(driver, [run for trip in trips for run in _steady_runs(app, trip)])
        for driver, trips in drivers.items()
    ]
    return Followers(str(path), IN_TIME, followers, warnings=tuple(warnings))


def _steady_runs(app: Cruise, trip: Trip) -> Iterator[Run]:
    """The leader is rebuilt from the gap, so that the recorded driver keeps that gap."""
    if app.lacks(trip.info.signals) or _ACTED_STATE.search(trip.info.recording):
        return
    rows = whole_frame(app, trip).features.astype(np.float64)
    # A signal that is held between readings repeats itself, and would move in jumps.
    is_coarse = bool((np.diff(rows[:, [GAP, SPEED]], axis=0) == 0).mean(axis=0).max() > 0.5)
    for stretch in steady_stretches(rows[:, UNDISTURBED].astype(np.float32)):
        gap, speed = rows[stretch, GAP], rows[stretch, SPEED]
        if np.median(rows[stretch, LATENESS]) > _NOISY_LATENESS_S or is_coarse:
            gap, speed = _smoothed(gap), _smoothed(speed)
        run = Run(gap, speed, speed + np.diff(gap, prepend=gap[0]) * RATE_HZ)
        yield from run.where(gap < MOST_STYLE.time_gap_s * speed)


def _smoothed(values: Matrix) -> Matrix:
    """Trailing means, which hold nothing of the future.

    They are taken twice, since the leader's acceleration is the gap's second derivative.
    """
    window = np.full(_SMOOTHING_TICKS, 1 / _SMOOTHING_TICKS)
    twice = np.convolve(window, window)
    return np.convolve(np.pad(values, (len(twice) - 1, 0), "edge"), twice, "valid")
