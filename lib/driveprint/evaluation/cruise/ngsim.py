"""NGSIM's car-following events, as MATLAB tables."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from driveprint.evaluation.cruise.following import (
    Episode,
    Follower,
    Followers,
    Run,
)
from driveprint.recordings.datasets import DatasetError

_BY_EVENT = (
    "The events name no drivers. Each is driven from start to end by a controller that was fitted "
    "on the other two thirds of the events."
)
_FOLDS = 3


def read_ngsim(path: Path, files: Sequence[Path]) -> Followers:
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
