"""Reads car following: OpenACC as published, NGSIM pairs, or any recordings with a gap."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.controller import MOST_STYLE
from driveprint.apps.cruise.envelope import RATE_HZ
from driveprint.apps.cruise.features import GAP, SPEED, UNDISTURBED, steady_stretches
from driveprint.evaluation.cruise.following import (
    Episode,
    Follower,
    Followers,
    Run,
    smoothed,
    split_in_time,
)
from driveprint.evaluation.datasets import DatasetError, load_dataset
from driveprint.learning.normal_equations import Matrix
from driveprint.pipeline import frames
from driveprint.recordings.reading import read_trips
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

_IN_TIME = (
    "Fitted on the first two thirds of each follower. In the last third, a controller takes over "
    "every 5 s and drives for 15 s behind the recorded leader."
)
_BY_EVENT = (
    "The events name no drivers. Each is driven from start to end by a controller that was fitted "
    "on the other two thirds of the events."
)
_FOLDS = 3
_HEAD_BYTES = 8192
_OPENACC_HEADER = re.compile(r"(?im)^(?=.*\btime\b)(?=.*\bspeed\d)(?=.*\bIVS\d).*?([,;\t])")
_LONGEST_RUN_S = 86_400
_CAMERA_SMOOTHING_TICKS = 31
# UAH-DriveSet names each trip's folder after the state that was acted in it.
_ACTED_STATE = re.compile(r"-(DROWSY|AGGRESSIVE)-[^/]*$")


def load_followers(
    path: Path,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: Path | None = None,
    mapping: Path | None = None,
) -> Followers:
    files = sorted(file for file in (path.iterdir() if path.is_dir() else [path]) if file.is_file())
    if pairs := [file for file in files if file.suffix.lower() == ".mat"]:
        return _ngsim(path, pairs)
    if platoons := [file for file in files if _OPENACC_HEADER.search(_head(file))]:
        return _openacc(path, platoons)
    if path.is_dir() and any(entry.is_dir() for entry in path.iterdir()):
        dataset = load_dataset(path, vehicle=vehicle, dbc=dbc, mapping=mapping)
        return _recorded(path, dataset.drivers, dataset.warnings)
    # One person's recordings. A UAH trip is itself a folder.
    own = [path] if not files or any(file.name == "RAW_GPS.txt" for file in files) else files
    return _recorded(path, {path.stem: read_trips(own, vehicle=vehicle, dbc=dbc, mapping=mapping)})


def _head(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return text.read(_HEAD_BYTES)


def _openacc(path: Path, files: Sequence[Path]) -> Followers:
    cars = {f"{file.stem}/{car}": drive for file in files for car, drive in _platoon(file)}
    runs = {name: run.where(by_hand) for name, (run, by_hand) in cars.items() if by_hand.any()}
    warnings = [
        f"left out {name}: its own cruise control drove it" for name in cars if name not in runs
    ]
    if cars and not runs:
        runs = {name: [run] for name, (run, _) in cars.items()}
        warnings = ["no person drove here, so each car's own cruise control stands in for one"]
    followers = [split_in_time(name, own) for name, own in runs.items()]
    return Followers(str(path), _IN_TIME, followers, warnings=tuple(warnings))


def _platoon(file: Path) -> Iterator[tuple[int, tuple[Run, NDArray[np.bool_]]]]:
    """Each car's number, its run, and when a person drove it. Empty cells are interpolated.

    `IVS<i>` is the gap between car i and car i + 1.
    """
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    header = _OPENACC_HEADER.search(text)
    assert header is not None
    try:
        body = text[header.start() :].lstrip().encode()
        cells = pl.read_csv(body, separator=header[1], infer_schema=False)
    except pl.exceptions.PolarsError:
        raise DatasetError(f"{file}: its rows do not fit its header; export it again") from None
    cells = cells.rename(lambda name: name.strip().lower())
    numbers = cells.select(
        pl.all().str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    )
    times = numbers.get_column("time", default=pl.Series([np.nan])).to_numpy()
    known = times[np.isfinite(times)]
    if len(known) < 2 or (np.diff(known) < 0).any() or np.ptp(known) > _LONGEST_RUN_S:
        raise DatasetError(f"{file}: it needs rows whose Time rises, in seconds, within a day")
    ticks = known[0] + np.arange(round(np.ptp(known) * RATE_HZ) + 1) / RATE_HZ
    whole_run_on_acc = re.search(r"(?im)^\W*ACC\W+1\b", text[: header.start()])

    def series(values: Matrix) -> Matrix | None:
        present = np.isfinite(values + times)
        return np.interp(ticks, times[present], values[present]) if present.any() else None

    for ahead in sorted(int(name[3:]) for name in cells.columns if re.fullmatch(r"ivs\d+", name)):
        names = (f"ivs{ahead}", f"speed{ahead + 1}", f"speed{ahead}")
        if not set(names) <= set(cells.columns):
            continue
        gap, speed, lead_speed = (series(numbers[name].to_numpy()) for name in names)
        by_hand: Matrix | None = np.full(len(ticks), 0.0 if whole_run_on_acc else 1.0)
        if (mode := f"driver{ahead + 1}") in cells.columns:
            assisted = cells[mode].fill_null("").str.to_uppercase().str.contains("ACC")
            by_hand = series(1.0 - assisted.to_numpy())
        if gap is None or speed is None or lead_speed is None or by_hand is None:
            continue
        yield ahead + 1, (Run(gap, smoothed(speed), smoothed(lead_speed)), by_hand > 0.5)


def _ngsim(path: Path, files: Sequence[Path]) -> Followers:
    runs = [run for file in files for run in _pairs(file)]
    followers = [
        Follower(
            f"fold {fold + 1}",
            [run for place, run in enumerate(runs) if place % _FOLDS != fold],
            [Episode(run, run[:0]) for run in runs[fold::_FOLDS]],
        )
        for fold in range(_FOLDS)
    ]
    return Followers(str(path), _BY_EVENT, followers, personal=False)


def _pairs(file: Path) -> list[Run]:
    """A cell array of events, each with the columns gap, speed, relative speed, leader's speed."""
    from scipy.io import loadmat

    try:
        cells = (value for name, value in loadmat(str(file)).items() if not name.startswith("__"))
        events = [np.asarray(event, np.float64) for cell in cells for event in cell.flat]
        runs = [Run(event[:, 0], event[:, 1], event[:, 3]) for event in events if len(event) > 1]
    except Exception:  # SciPy has no one error for a damaged file.
        runs, events = [], []
    if not runs or not all(np.isfinite(event).all() for event in events):
        raise DatasetError(
            f"{file}: holds no car-following events; give a MATLAB 5 cell array of tables with "
            "the columns gap, speed, relative speed and leader's speed"
        )
    return runs


def _recorded(
    path: Path, drivers: dict[str, list[Trip]], warnings: Sequence[str] = ()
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
    return Followers(str(path), _IN_TIME, followers, warnings=tuple(warnings))


def _steady_runs(app: Cruise, trip: Trip) -> Iterator[Run]:
    """The leader is rebuilt from the smoothed gap, so that the recorded driver keeps that gap."""
    if app.lacks(trip.info.signals) or _ACTED_STATE.search(trip.info.recording):
        return
    rows = np.concatenate([frame.features for frame in frames(app, trip)]).astype(np.float64)
    smooth = partial(smoothed, ticks=_CAMERA_SMOOTHING_TICKS)
    for stretch in steady_stretches(rows[:, UNDISTURBED].astype(np.float32)):
        # Twice, since the leader's acceleration is the gap's second derivative.
        gap, speed = (smooth(smooth(rows[stretch, column])) for column in (GAP, SPEED))
        run = Run(gap, speed, speed + np.gradient(gap) * RATE_HZ)
        yield from run.where(gap < MOST_STYLE.time_gap_s * speed)
