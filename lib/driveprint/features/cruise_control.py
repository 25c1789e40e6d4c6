"""Notices cruise control in a car that has no signal for it."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.controls import RestingLevel
from driveprint.features.history import History

# These constants were tuned on ten months of one Seat Leon's OBD-II logs.
_LEAST_SPEED = 8
_STEADY_S, _STEADY_WITHIN = 12, 0.3
"""A foot seldom holds the speed to 1 km/h for this long."""
_COASTING_S, _LEAST_COASTING_LOSS = 5, 0.3
_RESTING_TRAVEL = 0.01


class CruiseDetector:
    """True while the speed is constant, or is kept up although the pedal rests.

    Rolling downhill is counted too, which loses nothing: no foot is at work then either.
    """

    def __init__(self, signals: Sequence[str]) -> None:
        """The first of `signals` is a speed."""
        self._pedal = signals.index("pedal") if "pedal" in signals else None
        self._pedal_rest = RestingLevel()
        self._history = History(_STEADY_S - 1, 2)
        self._furthest = 0.0
        self._engaged = False

    def push(self, rows: Floats) -> NDArray[np.bool_]:
        """For rows of the signals at 1 Hz."""
        speeds, travel = rows[:, 0], np.full(len(rows), np.nan)
        if self._pedal is not None:
            travel = self._pedal_rest.remove(rows[:, self._pedal], speeds)
            # A dead sensor rests too.
            furthest = np.fmax.accumulate(np.append(self._furthest, travel))[1:]
            self._furthest = furthest[-1]
            travel = np.where(furthest > _RESTING_TRAVEL, travel, np.nan)
        recent = self._history.extend(np.column_stack((speeds, travel)))
        past_speeds, past_travel = sliding_window_view(recent, _STEADY_S, axis=0).swapaxes(0, 1)
        fast = speeds > _LEAST_SPEED
        unaided = (past_travel[:, -_COASTING_S - 1 :].max(axis=1) < _RESTING_TRAVEL) & (
            speeds > past_speeds[:, -_COASTING_S - 1] - _LEAST_COASTING_LOSS
        )
        # Once engaged, it stays so while it slows the car, until the pedal moves.
        order = np.arange(1, len(rows) + 1)
        began = np.maximum.accumulate(np.where(unaided, order, self._engaged / 2))
        ended = np.maximum.accumulate(order * ~(fast & (travel < _RESTING_TRAVEL)))
        engaged = began > ended
        self._engaged = bool(engaged[-1])
        return np.asarray(engaged | fast & (np.ptp(past_speeds, axis=1) <= _STEADY_WITHIN))
