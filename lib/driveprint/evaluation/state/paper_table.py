"""The table that Yi et al. learn from: a row of seven momentary values for each second."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.training_set import UNLABELLED
from driveprint.codec import Floats
from driveprint.evaluation.state.accuracy import Accuracy, score_seconds
from driveprint.evaluation.state.protocols import Excerpt, true_states
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.uah import raw_columns
from driveprint.training.labelled_trips import LabelledSet, LabelledTrip

SPEED, YAW = 0, 6
_FILTERED_ACCELERATIONS_AND_ANGLES = slice(5, 11)
# Other recordings hold no absolute angles, so their rates stand in.
_STAND_INS = (
    *("speed", "acceleration_z", "acceleration_y", "acceleration_x"),
    *("roll_rate", "pitch_rate", "yaw_rate"),
)

Indices = NDArray[np.int64]


@dataclass(frozen=True)
class PaperTable:
    values: Floats
    """Speed (km/h), three accelerations (g), roll, pitch and yaw (radians), for UAH-DriveSet."""
    states: Indices
    trips: Indices
    times: Indices
    drivers: NDArray[np.str_]
    roads: NDArray[np.str_]

    def within(self, parts: Sequence[Excerpt]) -> NDArray[np.bool_]:
        chosen = np.zeros(len(self.states), np.bool_)
        for part in parts:
            own = self.trips == part.trip
            chosen[own] |= part.chosen[self.times[own]]
        return chosen

    def accuracy(self, tests: Sequence[NDArray[np.bool_]], answers: Sequence[Indices]) -> Accuracy:
        """Over folds, given the seconds that each tested and its answers to them."""
        rows = np.concatenate([np.flatnonzero(test) for test in tests])
        said = np.concatenate(answers)
        return score_seconds(self.states[rows], said, self.trips[rows], self.drivers[rows])

    def thinned(self, rows: int) -> "PaperTable":
        """A random sample. Every nth second would hide how near neighbours are to each other."""
        kept = np.sort(np.random.default_rng(0).permutation(len(self.states))[:rows])
        return PaperTable(*(column[kept] for column in vars(self).values()))


def paper_table(labelled: LabelledSet) -> PaperTable:
    columns = []
    for trip, item in enumerate(labelled.trips):
        times, values = _published(item) if labelled.is_uah else _resampled(item)
        truth = true_states(item)
        kept = (times >= 0) & (times < len(truth))
        kept[kept] = truth[times[kept]] != UNLABELLED
        same = (np.full(kept.sum(), value) for value in (trip, item.person, item.road or ""))
        trips, drivers, roads = same
        columns.append((values[kept], truth[times[kept]], trips, times[kept], drivers, roads))
    return PaperTable(*map(np.concatenate, zip(*columns, strict=True)))


def _published(item: LabelledTrip) -> tuple[Indices, Floats]:
    """Each GPS fix with the latest inertial sample. A trip that lacks either file gives none."""
    samples, folder = item.trip.signals.samples, Path(item.trip.info.recording)
    if not {"speed", "acceleration_x"} <= samples.keys():
        return np.empty(0, np.int64), np.empty((0, len(_STAND_INS)), np.float32)
    gps, inertial = (raw_columns(folder, f"RAW_{name}.txt") for name in ("GPS", "ACCELEROMETERS"))
    latest = (inertial[0].searchsorted(gps[0], side="right") - 1).clip(0)
    values = np.column_stack((gps[1], inertial[_FILTERED_ACCELERATIONS_AND_ANGLES, latest].T))
    times = gps[0] - gps[0, 0] + samples["speed"].times_us[0] / MICROSECONDS
    return times.astype(np.int64), np.nan_to_num(values).astype(np.float32)


def _resampled(item: LabelledTrip) -> tuple[Indices, Floats]:
    values = Resampler(_STAND_INS, 1).push(item.trip.signals)
    return np.arange(len(values)), np.nan_to_num(values).astype(np.float32)
