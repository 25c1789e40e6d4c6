"""One-class novelty detection: whether driving departs from a driver's own on every kind of road.

Each driver has a centre for each speed band, in a whitened PCA space of the first neurons. A jam,
ice or a new road moves an owner's driving away from one or two of the centres, and each in its own
direction. Another person's habits move it away from all of them in the same direction. So the
score sums the dot products between the residuals of different bands, and leaves out their lengths.
A band counts for little until both the trip and the enrolment have driving in it.

The constants were tuned on the KIA trips and on five histories of one car each (docs/identity.md).
"""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.batched_decider import joined, parted
from driveprint.apps.identity.features import BANDS, STEP_SCALE, WINDOW_STEPS, Steps, window_means
from driveprint.codec import Floats
from driveprint.features.controls import is_motion_alone
from driveprint.learning.network import HiddenLayer

NEURONS = 256
"""It reads only the first neurons, whose sums the host computes for itself."""
LEAST_UNKNOWN_S = 180
"""Nobody is called unknown on less driving."""

_AXES = 64
_LAPACK_BLOCK = 32
_NOISE = 0.02
"""Differences in mean activation smaller than this say more of the sensors than of the driver."""
_LONG_WINDOW_STEPS = 4 * WINDOW_STEPS
_CENTRE_PRIOR_STEPS = 4
"""A band's centre starts from the driver's overall one, which counts as this many steps."""
_UNIT_BITS, _AXES_SHIFT = 12, 15
"""A step's usual residual is 2**`_UNIT_BITS` long."""
_WEIGHT_UNIT = 16
_CENTRE_VARIANCE, _DAY_VARIANCE = 0.5, 0.03
"""A band's mean residual has the variance 1/steps + `_CENTRE_VARIANCE`/enrolled steps +
`_DAY_VARIANCE`, in units of one step's. No length of driving averages out the last part."""
_OWN_SCORE, _LEAST_SCORE = 0.5, 0.1

_ALLOWANCE_S = 200
_USUAL_PEAK, _USUAL_SPREAD = -0.35, 0.4
_USUAL_TRIPS = 20
"""A few trips give a poor estimate, so what is usual counts as this many more."""
_SPREADS = 1.7
_PHONE_ALLOWANCE = 0.45
"""Without a pedal or the engine's work, the score shows the road and the receiver as well."""


class NoveltyModel(msgspec.Struct, frozen=True, eq=False):
    axes: NDArray[np.int32]
    """A column for each way in which the household's driving varies, scaled to even them out."""
    centres: NDArray[np.int64]
    """Indexed by driver, speed band and axis."""
    band_steps: NDArray[np.int64]
    """How many steps each driver has enrolled in each band."""


def project(
    models: Sequence[NoveltyModel], counts: Sequence[int], activations: NDArray[np.integer]
) -> NDArray[np.int64]:
    """Each step's place on its model's axes. `counts` says how many steps each model has."""
    parts = parted(activations[:, : len(models[0].axes)].astype(np.float64), counts)
    places = [own.dot(m.axes.astype(np.float64)) for own, m in zip(parts, models, strict=True)]
    return np.asarray(joined(places).astype(np.int64) >> _AXES_SHIFT)


def novelty_scores(
    steps: NDArray[np.int64], sums: NDArray[np.int64], centres: Floats, enrolled: Floats
) -> tuple[Floats, Floats]:
    """The logarithm of the score, and the steps that it rests on, by stretch and driver.

    `steps` and `sums` are each stretch's count and summed places in each band. `centres` and
    `enrolled` have the model as first axis: one for all stretches, or one for each. Every matrix
    product is of whole numbers, and so is exact however many stretches are scored at once.
    """
    # The axes are m for model, s for stretch, d for driver, b for band and a for axis.
    means = np.rint(sums / np.maximum(steps, 1)[..., None])
    means = means.reshape(len(centres), -1, *means.shape[1:])
    steps = steps.reshape(len(centres), -1, 1, BANDS)
    steady = _CENTRE_VARIANCE / np.maximum(enrolled[:, None], 1e-3) + _DAY_VARIANCE
    weights = np.rint(_WEIGHT_UNIT * steps / (1 + steps * steady))
    pooled = weights @ means - (weights.swapaxes(1, 2) @ centres).swapaxes(1, 2)
    overlaps = (means.swapaxes(1, 2) @ centres.transpose(0, 2, 3, 1)).transpose(0, 2, 3, 1)
    lengths = np.einsum("msba,msba->msb", means, means)[:, :, None] - 2 * overlaps
    lengths += np.einsum("mdba,mdba->mdb", centres, centres)[:, None]
    across = np.square(pooled).sum(axis=3) - (np.square(weights) * lengths).sum(axis=3)
    total = weights.sum(axis=3).reshape(-1, centres.shape[1])
    scores = across.reshape(total.shape) / (np.maximum(total, 1) * (_WEIGHT_UNIT << 2 * _UNIT_BITS))
    return np.log(np.maximum(scores + _OWN_SCORE, _LEAST_SCORE)), total / _WEIGHT_UNIT


class DriverStatistics(NamedTuple):
    """All that novelty detection needs of one driver's trips, whoever else is enrolled."""

    centres: NDArray[np.float32]
    band_steps: NDArray[np.float32]
    residuals: NDArray[np.float32]
    """Of each step, from the centre of its band."""
    covariance: NDArray[np.float32]
    """Of the residuals' means over windows."""

    @classmethod
    def of(cls, trips: Sequence[Steps]) -> "DriverStatistics":
        rows = np.concatenate([trip.activations[:, :NEURONS] for trip in trips], dtype=np.float32)
        in_band = np.eye(BANDS, dtype=np.float32)[np.concatenate([trip.bands for trip in trips])]
        counts, prior = in_band.sum(axis=0), _CENTRE_PRIOR_STEPS * rows.mean(axis=0)
        centres = (in_band.T @ rows + prior) / (counts[:, None] + _CENTRE_PRIOR_STEPS)
        rows -= in_band @ centres
        # Long windows show the slow changes of traffic, which must not pass for a habit.
        lengths, parts = (WINDOW_STEPS, _LONG_WINDOW_STEPS), []
        for length in lengths:
            windows = window_means([rows], length // 2, length)
            weight = length / WINDOW_STEPS / (len(windows) * len(lengths) or 1)
            parts.append(windows * math.sqrt(weight))
        stacked = np.concatenate(parts)
        return cls(centres, counts, rows, stacked.T @ stacked)


def fit_novelty(drivers: Sequence[DriverStatistics]) -> NoveltyModel:
    covariance = np.mean([driver.covariance for driver in drivers], axis=0)
    variances, axes = _principal_axes(covariance, _AXES)
    axes = axes / np.sqrt(variances.clip(0) + _NOISE**2)
    usual = np.sqrt(np.mean([np.square(d.residuals @ axes).sum(axis=1).mean() for d in drivers]))
    scaled = np.rint(axes * (2.0 ** (_UNIT_BITS + _AXES_SHIFT) / max(usual, STEP_SCALE / 10)))
    centres = np.array([driver.centres for driver in drivers], np.float64)
    return NoveltyModel(
        scaled.astype(np.int32),
        np.rint(np.ldexp(centres @ scaled, -_AXES_SHIFT)).astype(np.int64),
        np.array([driver.band_steps for driver in drivers], np.int64),
    )


def _principal_axes(covariance: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues in rising order, and their eigenvectors as columns.

    These are the three stages of `scipy.linalg.eigh`, but the last is applied only to the vectors
    that are wanted. That saves two fifths of the time of its quickest driver.
    """
    from scipy.linalg import eigh_tridiagonal
    from scipy.linalg.lapack import sormqr, ssytrd

    workspace = _LAPACK_BLOCK * len(covariance)
    reflectors, diagonal, beside, scales, _ = ssytrd(covariance.T, lower=True, lwork=workspace)
    variances, axes = (part[..., -count:] for part in eigh_tridiagonal(diagonal, beside))
    axes[1:] = sormqr("L", "N", reflectors[1:, :-1], scales, axes[1:], workspace)[0]
    return variances, axes


def first_neurons(hidden: HiddenLayer) -> HiddenLayer:
    """The part of the layer that novelty detection reads. Equal parts are one object."""
    return HiddenLayer(hidden.weights[:, :NEURONS], hidden.biases[:NEURONS], hidden.shift).shared()


def allowance(seconds: NDArray[np.int64]) -> Floats:
    """How much higher a short stretch may score, since one jam or car park can fill it."""
    return _ALLOWANCE_S / np.maximum(seconds, LEAST_UNKNOWN_S)


def peak(seconds: NDArray[np.int64], novelty: Floats) -> float:
    """A trip's highest novelty score, from when it could have been called unknown."""
    judged = (novelty - allowance(seconds))[seconds >= LEAST_UNKNOWN_S]
    return float(judged.max()) if len(judged) else _USUAL_PEAK


def signal_allowance(signals: Collection[str]) -> float:
    """How much higher any stretch may score with a model of these signals."""
    return _PHONE_ALLOWANCE if is_motion_alone(signals) else 0


def false_alarms(peaks: Sequence[float], allowed: float = 0) -> int:
    """How many held-out trips pass the limit that the others set."""
    return sum(own - allowed >= limit([*peaks[:i], *peaks[i + 1 :]]) for i, own in enumerate(peaks))


def limit(peaks: Sequence[float]) -> float:
    """The novelty score at which a driver is ruled out, given each held-out trip's `peak`."""
    count = len(peaks) + _USUAL_TRIPS
    mean = (sum(peaks) + _USUAL_TRIPS * _USUAL_PEAK) / count
    squares = sum((own - mean) ** 2 for own in peaks) + _USUAL_TRIPS * _USUAL_SPREAD**2
    return round(mean + _SPREADS * math.sqrt(squares / count), 3)
