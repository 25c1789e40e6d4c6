"""What is usual for a driver, learned from enrolled trips without any label."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from driveprint.apps.state.cues import CUES, UNIT, WINDOWS_S, column
from driveprint.apps.state.extractor import PACE, Rows
from driveprint.apps.state.sources import records_well
from driveprint.recordings.trip import TripInfo

_HABITS = ("speed change", "strong surge", "weave", "side jolt", "lane drift", "tailgating")
HABIT_COLUMNS = [column(name, WINDOWS_S[0]) for name in _HABITS]
_BAND_PACES = (1400, 2200)
"""In cm/s. Town, country and motorway driving are each compared with their own kind."""
_LEAST_S = 300
_DEVIATIONS = 3.5
_LEAST_DEVIATION = UNIT / 2
_NO_LIMIT = 2**15

Limits = list[list[int]]
"""For each band of speed, the highest usual value of each habit."""


def _recorded(trip: TripInfo) -> list[bool]:
    return [records_well(trip, CUES[place].signal) for place in HABIT_COLUMNS]


class HabitSums:
    def __init__(self) -> None:
        self.moments = np.zeros((3, len(_BAND_PACES) + 1, len(_HABITS)), np.int64)
        """The count, the sum and the sum of squares, by band and habit."""

    def add(self, trip: TripInfo, rows: Rows) -> None:
        bands = np.searchsorted(_BAND_PACES, rows[:, PACE], side="right")
        values = rows[:, HABIT_COLUMNS].astype(np.int64)
        in_band = bands == np.arange(len(_BAND_PACES) + 1)[:, None]
        for power, moment in enumerate(self.moments):
            moment += in_band @ values**power * _recorded(trip)

    def limits(self) -> Limits:
        counts = self.moments[0]
        means, squares = self.moments[1:] / np.maximum(counts, 1)
        deviations = np.sqrt(np.maximum(squares - means**2, _LEAST_DEVIATION**2))
        # A missing signal reads as 0, everyday driving, which a calm driver may stay far below.
        highest = np.maximum(means + _DEVIATIONS * deviations, UNIT)
        limits = np.where(counts >= _LEAST_S, highest, _NO_LIMIT)
        by_band: Limits = limits.astype(np.int64).tolist()
        return by_band


class HabitWatch:
    def __init__(self, trip: TripInfo) -> None:
        self._watched = [place for place, recorded in enumerate(_recorded(trip)) if recorded]
        self._seconds = 0

    def exceeded(self, limits: Limits, pace: int, values: Sequence[int]) -> str | None:
        """The first habit that is beyond its limit, given the row's `HABIT_COLUMNS`."""
        self._seconds += 1
        if self._seconds < WINDOWS_S[0]:
            return None
        highest = limits[bisect_right(_BAND_PACES, pace)]
        for place in self._watched:
            if values[place] > highest[place]:
                return _HABITS[place]
        return None
