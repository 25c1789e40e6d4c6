"""Chooses a driver's gains, by simulating candidate gains behind their recorded leaders.

Gains that best predict the next acceleration make a poor controller, so they are judged by the gap
that they give in closed loop. The constants were tuned on OpenACC and the Naples platoons.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.cruise.controller import (
    CARRIED_DECAY,
    CARRIED_SHARE,
    LAG_SHARE,
    following_law,
    usual_gains,
)
from driveprint.apps.cruise.features import GAP, LEAD_ACCELERATION, LEAD_SPEED, SPEED
from driveprint.apps.cruise.safety_limits import RATE_HZ, STEP_S
from driveprint.codec import Floats

SIMULATED_TICKS = 15 * RATE_HZ
BAND_SPEEDS = (8.0, 18.0, 30.0)
"""Town, secondary road and motorway may each have their own gains."""

_FACTORS = np.array([(g, s) for g in (0.7, 1, 1.4) for s in (0.55, 0.75, 1, 1.35, 1.8)])
# A few minutes of following single out a candidate only by luck, so the usual gains start ahead.
_PRIOR_COSTS = 3 * np.log(_FACTORS) ** 2 @ (1, 2)
_OTHER_BANDS_SHARE = 0.7
_TEMPERATURE = 2.0
_COST_UNIT = 1e-3
_ERROR_FLOOR_M2 = 0.5
_RUN_UP_TICKS = 3


def no_costs() -> NDArray[np.int64]:
    """A row for each speed band, and a column for each candidate pair of gains."""
    return np.zeros((len(BAND_SPEEDS), len(_FACTORS)), dtype=np.int64)


def candidate_costs(episodes: Floats, time_gap_s: float) -> NDArray[np.int64]:
    """The logarithm of each candidate's mean squared gap error, summed over the episodes.

    `episodes` holds feature rows by episode and tick. The result is shaped like `no_costs`.
    """
    columns = np.ascontiguousarray(episodes.transpose(1, 2, 0)[:, : LEAD_ACCELERATION + 1])
    gap_gains, speed_gains = (_FACTORS * usual_gains(time_gap_s)).T[:, :, None].astype(np.float32)
    speed, gap = columns[_RUN_UP_TICKS, SPEED], columns[_RUN_UP_TICKS, GAP]
    acceleration = (speed - columns[0, SPEED]) / (_RUN_UP_TICKS * STEP_S)
    squares, carried = np.zeros((len(_FACTORS), len(episodes)), np.float32), None
    for now, then in pairwise(columns[_RUN_UP_TICKS:]):
        wanted, opening = np.maximum(time_gap_s * speed, 1), now[LEAD_SPEED] - speed
        aim = following_law(gap, wanted, opening, now[LEAD_ACCELERATION], gap_gains, speed_gains)
        if carried is None:
            carried = CARRIED_SHARE * (acceleration - aim)
        acceleration = acceleration + (aim + carried - acceleration) * LAG_SHARE
        carried *= CARRIED_DECAY
        speed = speed + acceleration * STEP_S
        gap = gap + (then[LEAD_SPEED] - speed) * STEP_S
        squares += (gap - then[GAP]) ** 2
    costs = np.rint(np.log(squares / SIMULATED_TICKS + _ERROR_FLOOR_M2) / _COST_UNIT)
    bands = np.abs(np.subtract.outer(columns[0, SPEED], BAND_SPEEDS)).argmin(axis=1)
    sums = no_costs()
    np.add.at(sums, bands, costs.T.astype(np.int64))
    return sums


def gain_factors(sums: NDArray[np.int64], speeds: Floats) -> Floats:
    """The factors on the two gains at each of `speeds`: the candidates, weighted by their cost."""
    costs = (sums + _OTHER_BANDS_SHARE * (sums.sum(axis=0) - sums)) * _COST_UNIT + _PRIOR_COSTS
    weights = np.exp((costs.min(axis=1, keepdims=True) - costs) / _TEMPERATURE)
    chosen = np.exp(weights @ np.log(_FACTORS) / weights.sum(axis=1, keepdims=True))
    return np.column_stack([np.interp(speeds, BAND_SPEEDS, column) for column in chosen.T])
