"""What is remembered of a confirmed trip, and the half-minute windows that models learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import STEP_S
from driveprint.learning.network import ACTIVATION_BITS

WINDOW_STEPS = 4
WINDOW_S = WINDOW_STEPS * STEP_S
FULL_SCALE = WINDOW_S << ACTIVATION_BITS
"""A window's sum of activations, over this, is the mean of sigmoid - 1/2."""

_LEAST_HOP = 2
"""Closer windows would be near copies of each other."""
_MOST_WINDOWS = 1024
"""Of one person, spread over all their driving. It bounds the time of a fit."""


class TripSteps(NamedTuple):
    activations: NDArray[np.int16]
    """Each step's sums, which are exact however the trip was cut into blocks."""
    speeds: NDArray[np.int16]
    """Each step's highest speed level."""
    rates_hz: tuple[float, ...]

    @property
    def driving_s(self) -> int:
        return len(self.speeds) * STEP_S


def windows(steps: NDArray[np.integer], hop: int = 1) -> NDArray[np.int32]:
    """The sums over each run of `WINDOW_STEPS`."""
    count = max(len(steps) - WINDOW_STEPS + 1, 0)
    sums = steps[:count:hop].astype(np.int32)
    for later in range(1, WINDOW_STEPS):
        sums += steps[later : later + count : hop]
    return sums


def examples(trips: Sequence[TripSteps]) -> NDArray[np.float32]:
    """One person's mean activations, a row for each window."""
    hop = max(_LEAST_HOP, sum(len(trip.speeds) for trip in trips) // _MOST_WINDOWS)
    sums = np.concatenate([windows(trip.activations, hop) for trip in trips], dtype=np.float32)
    sums /= FULL_SCALE
    return sums
