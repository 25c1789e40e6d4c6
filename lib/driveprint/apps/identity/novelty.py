"""How a window of driving strays from each enrolled driver's own. It needs nobody else's data.

Traffic pushes an owner's windows away from their centre in ever new directions, which cancel.
Another person's habits push them the same way again and again. Each push is shortened to its
square root, so that one odd half minute counts for little.
"""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.windows import FULL_SCALE
from driveprint.codec import Floats
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer

NEURONS = 256
"""It reads only the first neurons, whose window sums the host computes for itself."""
USUAL_PUSH = 1 << 12

_LONGEST_PUSH = 1.75
"""In usual pushes. No person is stranger than that, but a failing sensor is."""
_AXES = 128
_NOISE = 0.015
"""Differences in mean activation smaller than this say more of the sensors than of the driver."""
_OFFSET_SHIFT = 12
"""Leaves offsets small enough that the sum of their squares is exact."""


class Envelope(msgspec.Struct, frozen=True, eq=False):
    axes: NDArray[np.int16]
    """A column for each way in which the household's driving varies, scaled to even them out."""
    centres: NDArray[np.int64]
    """A row for each driver."""
    radius: float
    """How far from their centre a driver's own windows usually lie."""

    def pushes(self, windows: NDArray[np.int32]) -> NDArray[np.int64]:
        """Indexed by window, driver and axis. At `radius`, a push is `USUAL_PUSH` long."""
        places = (windows.astype(np.float64) @ self.axes).astype(np.int64)
        offsets = (places[:, None] - self.centres) >> _OFFSET_SHIFT
        lengths = np.sqrt((offsets * offsets).sum(axis=2, keepdims=True) + 1)
        divisors = np.maximum(np.sqrt(lengths * self.radius), lengths / _LONGEST_PUSH)
        pushes: Floats = offsets * (USUAL_PUSH / divisors)
        return pushes.astype(np.int64)


def fit_envelope(drivers: Sequence[NDArray[np.float32]]) -> Envelope:
    """From each driver's `windows.examples`."""
    own = [rows[:, :NEURONS].astype(np.float64) for rows in drivers]
    covariance = np.mean([np.atleast_2d(np.cov(rows.T, bias=True)) for rows in own], axis=0)
    variances, axes = (part[..., -_AXES:] for part in np.linalg.eigh(covariance))
    variances = variances.clip(0)
    scaled = quantize_weights(axes * np.sqrt(variances) / (variances + _NOISE**2), 16).integers
    centres = np.array([rows.mean(axis=0) for rows in own]) * FULL_SCALE @ scaled
    radius = np.sqrt(np.sum(scaled * (covariance @ scaled)).clip(0)) * FULL_SCALE / 2**_OFFSET_SHIFT
    return Envelope(scaled.astype(np.int16), np.rint(centres).astype(np.int64), float(radius + 1))


def first_neurons(hidden: HiddenLayer) -> HiddenLayer:
    """The part of the layer that an envelope reads."""
    return HiddenLayer(hidden.weights[:, :NEURONS], hidden.biases[:NEURONS], hidden.shift)
