"""Cuts rows of features into runs of seconds that the state app treats alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.batched_decider import for_each_row, joined, runs_of_equal
from driveprint.apps.state.extractor import MEAN_SPEED, MOVING, NO_SPEED, ROAD, SPEED, Rows
from driveprint.apps.state.rule import OPEN_ROAD_CM_S
from driveprint.apps.state.unusual import first_unusual_habits


class Situation(NamedTuple):
    """All that a second's decision depends on, but for its driver and its scores."""

    speed: int
    """`MOVING`, 0 for a standing car, `NO_SPEED` or `NO_SIGNAL`."""
    is_below_learned_speeds: bool
    on_open_road: bool
    finding: int
    """See `first_unusual_habits`."""
    road: int
    seen: int
    events: int


def runs_of_situations(
    _: object, trips: list[tuple[Rows, int, NDArray[np.int64]]]
) -> list[list[tuple[int, list[int]]]]:
    """For each trip, the length of each run and the fields of its `Situation`.

    A trip gives its rows, its classifier's lowest mean speed, and its driver's usual limits.
    """
    features, lowest_speeds, limits = zip(*trips, strict=True)
    rows, counts = joined(features), list(map(len, features))
    owners = np.arange(len(trips)).repeat(counts)
    speeds, mean_speeds = rows[:, SPEED], rows[:, MEAN_SPEED]
    situations = np.empty((len(Situation._fields), len(rows)), np.int16)
    situations[0] = np.where(speeds >= MOVING, MOVING, np.minimum(speeds, 0))
    situations[1] = (mean_speeds > NO_SPEED) & (mean_speeds < for_each_row(lowest_speeds, counts))
    situations[2] = mean_speeds >= OPEN_ROAD_CM_S
    situations[3] = first_unusual_habits(rows, owners, limits)
    situations[4:] = rows[:, ROAD:].T
    return runs_of_equal(situations, counts)
