"""Controls that stay still while the car's motion shows that someone must have moved them."""

from collections.abc import Sequence

import numpy as np

from driveprint.codec import Floats
from driveprint.features.history import History

_BRAKES = ("brake", "brake_pressure")
_SPEED_CHANGE = 0.5
_BRAKING = 1.2
"""In m/s a second: more than a car loses by coasting."""
_MOST_CUES, _MOST_BRAKING_CUES = 20, 12
_STEADIEST_S = 30
"""No foot holds a speed exactly for this long."""


class StuckControls:
    """Blanks a control from when it has missed too many cues, until it next changes.

    The resampler waits minutes before it calls a signal frozen, and never calls a pedal so. By
    then a dead sensor would have passed for a driver with a very steady foot.
    """

    def __init__(self, signals: Sequence[str]) -> None:
        """The first of `signals` is a speed."""
        brakes = np.array([name in _BRAKES for name in signals])
        # A second is a cue if the speed's change lies outside of these bounds.
        self._below = np.where(brakes, -_BRAKING, -_SPEED_CHANGE)
        self._above = np.where(brakes, np.inf, _SPEED_CHANGE)
        self._limits = np.where(brakes, _MOST_BRAKING_CUES, _MOST_CUES)
        self._below[0], self._limits[0] = np.inf, _STEADIEST_S
        self._history = History(1, len(signals))
        self._missed = np.zeros(len(signals), dtype=np.int64)

    def blank(self, rows: Floats) -> Floats:
        """`rows`, one a second, with NaN in place of what is stuck."""
        recent = self._history.extend(rows)
        changes = recent[1:] - recent[:-1]
        cued = (changes[:, :1] < self._below) | (changes[:, :1] > self._above)
        cues = (cued & (rows[:, :1] > 0)).cumsum(axis=0) + self._missed
        missed = cues - np.maximum.accumulate(cues * (changes != 0), axis=0)
        self._missed = missed[-1]
        return np.where((missed > self._limits) & (rows[:, :1] > 0), np.nan, rows)
