"""Tells another car's log by its gear ratios, which no driver can change."""

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.history import extend, no_history

NO_GEAR = 0
"""The bin of a second in which the clutch may be slipping."""
LEAST_IN_GEAR_S = 60
MOST_FOREIGN_SHARE = 0.6
"""Other drivers of the same car reached 0.43 at most, in nine cars."""

_BINS, _BIN_WIDTH = 256, 0.02
"""Of the logarithm of the engine's speed over the car's."""
_LEAST_SPEED, _LEAST_ENGINE_SPEED = 6, 110
_STEADY_WITHIN = 0.015
_LEAST_GEAR_SHARE = 0.02
_LEAST_EXPLAINED = 0.9

NO_RATIOS = no_history(2)
"""The history with which `gear_bins` starts."""


def gear_bins(history: Floats, speeds: Floats, engine_speeds: Floats) -> NDArray[np.int16]:
    """The ratio of the engine's speed to the car's as a bin, by trip and second."""
    driven = (speeds > _LEAST_SPEED) & (engine_speeds > _LEAST_ENGINE_SPEED)
    ratios = np.log(np.where(driven, engine_speeds, np.nan) / np.maximum(speeds, 1))
    recent = extend(history, ratios)
    wobble = np.maximum(np.abs(ratios - recent[:, 1:-1]), np.abs(ratios - recent[:, :-2]))
    bins = np.minimum(np.maximum(ratios / _BIN_WIDTH, 1), _BINS - 1)
    return np.where(wobble < _STEADY_WITHIN, bins, NO_GEAR).astype(np.int16)


def fit_gearing(bins: NDArray[np.int16]) -> NDArray[np.int8]:
    """For each bin: 1 if it is one of the car's gears, -1 if it is none, and 0 if unknown.

    All is unknown in a car without fixed gears. So is any ratio beyond the top gear seen so far.
    """
    counts, known = np.bincount(bins[bins != NO_GEAR], minlength=_BINS), np.zeros(_BINS, np.int8)
    is_gear = np.convolve(counts, np.ones(3), "same") > _LEAST_GEAR_SHARE * counts.sum()
    if counts[is_gear].sum() >= max(_LEAST_EXPLAINED * counts.sum(), 2 * LEAST_IN_GEAR_S):
        known[is_gear.argmax() :] = np.where(is_gear, 1, -1)[is_gear.argmax() :]
        known[NO_GEAR] = 0
    return known
