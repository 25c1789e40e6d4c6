"""How keenly a driver follows, found by driving their leaders again with each of a few gains.

Gains that best predict the next acceleration make a poor controller, so they are judged by the gap
that they give in closed loop.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.cruise.controller import FOOT_SHARE, urge
from driveprint.apps.cruise.features import GAP, LEAD_ACCELERATION, LEAD_SPEED, SPEED
from driveprint.apps.cruise.safety_limits import RATE_HZ, STEP_S
from driveprint.codec import Floats

REHEARSAL_TICKS = 15 * RATE_HZ
BAND_SPEEDS = (8.0, 18.0, 30.0)
"""Town, secondary road and motorway may each have their own gains."""

_USUAL_TIME_GAP_S, _USUAL_GAINS = 1.5, (0.02, 0.35)
_FACTORS = np.array([(g, s) for g in (0.7, 1, 1.4) for s in (0.55, 0.75, 1, 1.35, 1.8)])
# A few minutes of following single out a candidate only by luck, so the usual gains start ahead.
_HANDICAPS = np.log(_FACTORS) ** 2 @ (1, 2)
_HANDICAP_REHEARSALS = 4
_OTHER_BANDS_SHARE = 0.3


def no_rehearsals() -> NDArray[np.int64]:
    """For each band: each candidate's summed mean squared error in cm², then the count."""
    return np.zeros((len(BAND_SPEEDS), len(_FACTORS) + 1), dtype=np.int64)


def rehearse(episodes: Floats, time_gap_s: float) -> NDArray[np.int64]:
    """Sums like `no_rehearsals`, for feature rows by episode and tick."""
    columns = np.ascontiguousarray(episodes.transpose(1, 2, 0)[:, : LEAD_ACCELERATION + 1])
    gap_gains, speed_gains = _gains(_FACTORS, np.array(time_gap_s)).T[:, :, None].astype(np.float32)
    speed, gap = columns[0, SPEED], columns[0, GAP]
    acceleration = squares = np.zeros((len(_FACTORS), len(episodes)), np.float32)
    for now, then in pairwise(columns):
        surplus, opening = gap - time_gap_s * speed, now[LEAD_SPEED] - speed
        aim = urge(surplus, opening, now[LEAD_ACCELERATION], gap_gains, speed_gains)
        acceleration = acceleration + (aim - acceleration) * FOOT_SHARE
        speed = speed + acceleration * STEP_S
        gap = gap + (then[LEAD_SPEED] - speed) * STEP_S
        squares = squares + (gap - then[GAP]) ** 2
    errors = np.rint(squares * 1e4 / REHEARSAL_TICKS).astype(np.int64)
    bands = np.abs(np.subtract.outer(columns[0, SPEED], BAND_SPEEDS)).argmin(axis=1)
    sums = no_rehearsals()
    np.add.at(sums, bands, np.vstack((errors, np.ones_like(errors[0]))).T)
    return sums


def best_gains(sums: NDArray[np.int64], speeds: Floats, time_gaps_s: Floats) -> Floats:
    """The gap gain and the speed gain at each of `speeds`."""
    pooled = sums + _OTHER_BANDS_SHARE * (sums.sum(axis=0) - sums)
    errors, counts = pooled[:, :-1], pooled[:, -1:]
    costs = counts * np.log(errors + 1) + _HANDICAP_REHEARSALS * _HANDICAPS
    chosen = _FACTORS[costs.argmin(axis=1)]
    factors = np.column_stack([np.interp(speeds, BAND_SPEEDS, column) for column in chosen.T])
    return _gains(factors, time_gaps_s[:, None])


def _gains(factors: Floats, time_gaps_s: Floats) -> Floats:
    """Who keeps a longer gap has less need to react."""
    return factors * _USUAL_GAINS * _USUAL_TIME_GAP_S / np.maximum(time_gaps_s, 0.8)
