"""Unusual driving: a cue far above its level in a driver's enrolled trips. It needs no labels."""

from collections.abc import Mapping, Sequence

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
_HABIT_COLUMNS = [column(name, WINDOWS_S[0]) for name in _HABITS]
_SPEED_BANDS_CM_S = (1400, 2200)
"""Town, country and motorway driving are each compared with their own kind."""
_LEAST_S = 300
_LEAST_DEVIATION = UNIT / 2
_NO_LIMIT = 2**15
_NO_LIMITS = np.full((len(_SPEED_BANDS_CM_S) + 1, len(_HABITS)), _NO_LIMIT)
_USUAL, _NOT_COMPARED = -1, -2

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
    values = rows[:, _HABIT_COLUMNS].astype(np.int64)
    return np.array([in_band @ values**power * recorded_habits(trip) for power in range(3)])


def usual_limits(moments: Moments) -> Limits:
    counts = moments[0]
    means, squares = moments[1:] / np.maximum(counts, 1)
    deviations = np.sqrt(np.maximum(squares - means**2, _LEAST_DEVIATION**2))
    # A missing signal reads as 0, everyday driving, which a calm driver may stay far below.
    highest = np.maximum(means + deviations * [*_DEVIATIONS.values()], UNIT)
    limits: Limits = np.where(counts >= _LEAST_S, highest, _NO_LIMIT).astype(np.int64).tolist()
    return limits


def first_unusual_habits(
    rows: Rows, trips: NDArray[np.intp], limits: Sequence[NDArray[np.int64]]
) -> NDArray[np.intp]:
    """A finding for `UnusualDetector.explain` from each row. `trips` has its place in `limits`."""
    bands = np.searchsorted(_SPEED_BANDS_CM_S, rows[:, MEAN_SPEED], side="right")
    stacked = np.array(limits)
    beyond = rows.take(_HABIT_COLUMNS, axis=1) > stacked[trips, bands]
    otherwise = np.where((stacked != _NO_LIMIT).any(axis=2), _USUAL, _NOT_COMPARED)
    return np.where(beyond.any(axis=1), beyond.argmax(axis=1), otherwise[trips, bands])


class UnusualDetector:
    """Compares the driven seconds of one trip with a driver's limits."""

    def __init__(self, trip: TripInfo, usual: Mapping[str, Limits]) -> None:
        recorded = recorded_habits(trip)
        self._has_habits = any(recorded)
        self._limits = {name: np.where(recorded, own, _NO_LIMIT) for name, own in usual.items()}
        self._early_s = WINDOWS_S[0] - 1

    def limits(self, driver: str) -> NDArray[np.int64]:
        """For `first_unusual_habits`."""
        return self._limits.get(driver, _NO_LIMITS)

    def count_early(self, driven_s: int) -> int:
        """How many of the next driven seconds come before the window is full."""
        early_s = driven_s if driven_s < self._early_s else self._early_s
        self._early_s -= early_s
        return early_s

    def explain(self, driver: str, finding: int, is_early: bool) -> tuple[str | None, str | None]:
        """The first habit that is beyond its limit, and the reason if none could be compared."""
        if not self._has_habits:
            return None, _NO_HABITS
        if driver not in self._limits:
            return None, _NOBODY_ENROLLED
        if is_early:
            return None, _EARLY
        if finding == _NOT_COMPARED:
            return None, _TOO_LITTLE
        return None if finding == _USUAL else _HABITS[finding], None
