"""Unusual driving: a cue far above its level in a driver's enrolled trips. It needs no labels."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import UNIT, WINDOWS_S, column, source_of
from driveprint.apps.state.extractor import MEAN_SPEED, Rows
from driveprint.apps.state.sources import records_well
from driveprint.recordings.trip import TripInfo

_DEVIATIONS = {
    **dict.fromkeys(("speed change", "strong surge", "weave", "side jolt", "lane drift"), 3.5),
    **dict.fromkeys(("tailgating", "pedal work"), 3.5),
    # These still rise where "speed change" saturates, as it does in everyday traffic. They are
    # mostly near zero, so they need a wider limit, which was chosen on two cars' OBD-II logs.
    **dict.fromkeys(("hard speed change", "high power"), 5.5),
}
"""The cues that count as habits, and how far above its usual mean each is unusual."""
_HABITS = tuple(_DEVIATIONS)
HABIT_COLUMNS = [column(name, WINDOWS_S[0]) for name in _HABITS]
_SPEED_BANDS_CM_S = (1400, 2200)
"""Town, country and motorway driving are each compared with their own kind."""
_LEAST_S = 300
_LEAST_DEVIATION = UNIT / 2
_NO_LIMIT = 2**15

_NOBODY_ENROLLED = "needs enrolled trips in this vehicle"
_TOO_LITTLE = "needs five enrolled minutes at this speed, with these signals"
_NO_HABITS = "the signals are logged too seldom"
_EARLY = f"needs {WINDOWS_S[0]} s of driving"

Limits = list[list[int]]
"""For each band of speed, the highest usual value of each habit."""
Moments = NDArray[np.int64]
"""The count, the sum and the sum of squares of each habit's values, by band of speed and habit."""


def recorded_habits(trip: TripInfo) -> tuple[bool, ...]:
    return tuple(records_well(trip, source_of(name)) for name in _HABITS)


def habit_moments(trip: TripInfo, rows: Rows) -> Moments:
    """They add up across trips, and are 0 for a habit that this trip does not record well."""
    bands = np.searchsorted(_SPEED_BANDS_CM_S, rows[:, MEAN_SPEED], side="right")
    in_band = bands == np.arange(len(_SPEED_BANDS_CM_S) + 1)[:, None]
    values = rows[:, HABIT_COLUMNS].astype(np.int64)
    return np.array([in_band @ values**power * recorded_habits(trip) for power in range(3)])


def usual_limits(moments: Moments) -> Limits:
    counts = moments[0]
    means, squares = moments[1:] / np.maximum(counts, 1)
    deviations = np.sqrt(np.maximum(squares - means**2, _LEAST_DEVIATION**2))
    # A missing signal reads as 0, everyday driving, which a calm driver may stay far below.
    highest = np.maximum(means + deviations * [*_DEVIATIONS.values()], UNIT)
    limits: Limits = np.where(counts >= _LEAST_S, highest, _NO_LIMIT).astype(np.int64).tolist()
    return limits


class UnusualDetector:
    """Compares each driven second of one trip with a driver's limits."""

    def __init__(self, trip: TripInfo) -> None:
        self._watched = [place for place, recorded in enumerate(recorded_habits(trip)) if recorded]
        self._seconds = 0

    def check(
        self, limits: Limits | None, mean_speed: int, values: Sequence[int]
    ) -> tuple[str | None, str | None]:
        """The first habit that is beyond its limit, and the reason if none could be compared.

        `values` are the row's `HABIT_COLUMNS`.
        """
        self._seconds += 1
        if not self._watched:
            return None, _NO_HABITS
        if limits is None:
            return None, _NOBODY_ENROLLED
        if self._seconds < WINDOWS_S[0]:
            return None, _EARLY
        highest = limits[bisect_right(_SPEED_BANDS_CM_S, mean_speed)]
        reason: str | None = _TOO_LITTLE
        for place in self._watched:
            if values[place] > highest[place]:
                return _HABITS[place], None
            if highest[place] != _NO_LIMIT:
                reason = None
        return None, reason
