"""One-class novelty detection: the mean residual from a driver's centre, in a whitened PCA space.

Traffic moves an owner's windows away from their centre in ever new directions, which cancel in the
mean. Another person's habits move them the same way again and again. Each residual is shortened to
its square root, so that one odd half minute counts for little.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import WINDOW_SCALE
from driveprint.codec import Floats
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer

NEURONS = 256
"""It reads only the first neurons, whose window sums the host computes for itself."""
USUAL_RESIDUAL = 1 << 12

_LONGEST_RESIDUAL = 1.75
"""In usual residuals. No person is stranger than that, but a failing sensor is."""
_AXES = 128
_NOISE = 0.015
"""Differences in mean activation smaller than this say more of the sensors than of the driver."""
_OFFSET_SHIFT = 12
"""Leaves offsets small enough that the sum of their squares is exact."""

LEAST_UNKNOWN_S = 180
"""Nobody is called unknown on less driving."""
_USUAL_PEAK, _USUAL_SPREAD = 0.35, 0.5
_USUAL_TRIPS = 8
"""A few trips give a poor estimate, so what is usual counts as this many more."""
_SPREADS = 1.6
_ALLOWANCE_S = 300


class NoveltyModel(msgspec.Struct, frozen=True, eq=False):
    axes: NDArray[np.int16]
    """A column for each way in which the household's driving varies, scaled to even them out."""
    centres: NDArray[np.int64]
    """A row for each driver."""
    radius: float
    """How far from their centre a driver's own windows usually lie."""

    def residuals(self, windows: NDArray[np.int32]) -> NDArray[np.int64]:
        """Indexed by window, driver and axis. At `radius`, a residual is `USUAL_RESIDUAL` long."""
        places = (windows.astype(np.float64) @ self.axes).astype(np.int64)
        offsets = (places[:, None] - self.centres) >> _OFFSET_SHIFT
        lengths = np.sqrt((offsets * offsets).sum(axis=2, keepdims=True) + 1)
        divisors = np.maximum(np.sqrt(lengths * self.radius), lengths / _LONGEST_RESIDUAL)
        residuals: Floats = offsets * (USUAL_RESIDUAL / divisors)
        return residuals.astype(np.int64)


def fit_novelty(drivers: Sequence[NDArray[np.float32]]) -> NoveltyModel:
    """From each driver's mean activations, with a row for each window."""
    own = [rows[:, :NEURONS].astype(np.float64) for rows in drivers]
    covariance = np.mean([np.atleast_2d(np.cov(rows.T, bias=True)) for rows in own], axis=0)
    variances, axes = (part[..., -_AXES:] for part in np.linalg.eigh(covariance))
    variances = variances.clip(0)
    scaled = quantize_weights(axes * np.sqrt(variances) / (variances + _NOISE**2), 16).integers
    centres = np.array([rows.mean(axis=0) for rows in own]) * WINDOW_SCALE @ scaled
    radius = (
        np.sqrt(np.sum(scaled * (covariance @ scaled)).clip(0)) * WINDOW_SCALE / 2**_OFFSET_SHIFT
    )
    return NoveltyModel(
        scaled.astype(np.int16), np.rint(centres).astype(np.int64), float(radius + 1)
    )


def first_neurons(hidden: HiddenLayer) -> HiddenLayer:
    """The part of the layer that novelty detection reads."""
    return HiddenLayer(hidden.weights[:, :NEURONS], hidden.biases[:NEURONS], hidden.shift)


def allowance(seconds: NDArray[np.int64]) -> Floats:
    """How much higher a short stretch may score, since one jam or car park can fill it."""
    return _ALLOWANCE_S / np.maximum(seconds, LEAST_UNKNOWN_S)


def peak(seconds: NDArray[np.int64], novelty: Floats) -> float:
    """A trip's highest novelty score, from when it could have been called unknown."""
    judged = (novelty - allowance(seconds))[seconds >= LEAST_UNKNOWN_S]
    return float(judged.max()) if len(judged) else _USUAL_PEAK


def false_alarms(peaks: Sequence[float]) -> int:
    """How many held-out trips pass the limit that the others set."""
    return sum(own >= limit([*peaks[:i], *peaks[i + 1 :]]) for i, own in enumerate(peaks))


def limit(peaks: Sequence[float]) -> float:
    """The novelty score at which a driver is ruled out, given each held-out trip's `peak`."""
    count = len(peaks) + _USUAL_TRIPS
    mean = (sum(peaks) + _USUAL_TRIPS * _USUAL_PEAK) / count
    squares = sum((own - mean) ** 2 for own in peaks) + _USUAL_TRIPS * _USUAL_SPREAD**2
    return round(mean + _SPREADS * math.sqrt(squares / count), 3)
