"""Notices cruise control in a car that has no signal for it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.controls import UNKNOWN_REST, pedal_travel
from driveprint.features.history import accumulate, extend, no_history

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
        self.start = record(
            speeds=no_history(_STEADY_S - 1),
            travel=no_history(_COASTING_S),
            rest=UNKNOWN_REST,
            furthest=0.0,
            engaged=False,
        )

    def push(self, state: State, rows: Floats) -> NDArray[np.bool_]:
        """For the signals at 1 Hz, by trip, second and signal."""
        speeds = rows[..., 0]
        past_speeds = _windows(state["speeds"], speeds)
        fast = speeds > _LEAST_SPEED
        steady = fast & (past_speeds.max(axis=1) - past_speeds.min(axis=1) <= _STEADY_WITHIN)
        if self._pedal is None:
            return np.asarray(steady)
        travel = pedal_travel(state["rest"], rows[..., self._pedal], speeds)
        # A dead sensor rests too.
        furthest = accumulate(np.fmax, state["furthest"], travel)
        travel = np.where(furthest > _RESTING_TRAVEL, travel, np.nan)
        unaided = (_windows(state["travel"], travel).max(axis=1) < _RESTING_TRAVEL) & (
            speeds > past_speeds[:, -_COASTING_S - 1] - _LEAST_COASTING_LOSS
        )
        # Once engaged, it stays so while it slows the car, until the pedal moves.
        order = np.arange(1, speeds.shape[1] + 1)
        began = np.where(unaided, order, state["engaged"][:, None] / 2)
        ended = order * ~(fast & (travel < _RESTING_TRAVEL))
        engaged = np.maximum.accumulate(began, axis=1) > np.maximum.accumulate(ended, axis=1)
        state["engaged"] = engaged[:, -1]
        return np.asarray(engaged | steady)


def _windows(history: Floats, values: Floats) -> Floats:
    """The values up to each second, by trip, place in the window and second."""
    places = np.arange(history.shape[1] + 1)[:, None] + np.arange(values.shape[1])
    return extend(history, values).take(places, axis=1)
