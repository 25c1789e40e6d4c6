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

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import BANDS, STEP_SCALE, WINDOW_STEPS, Steps, window_means
from driveprint.codec import Floats
from driveprint.features.controls import is_motion_alone
from driveprint.learning.network import HiddenLayer

NEURONS = 256
"""It reads only the first neurons, whose sums the host computes for itself."""
LEAST_UNKNOWN_S = 180
"""Nobody is called unknown on less driving."""

_AXES = 64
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

    def project(self, activations: NDArray[np.integer]) -> NDArray[np.int64]:
        """Each step's place on the axes."""
        places = activations[:, : len(self.axes)].astype(np.float64) @ self.axes
        return np.asarray(places.astype(np.int64) >> _AXES_SHIFT)


def novelty_scores(
    steps: NDArray[np.int64], sums: NDArray[np.int64], centres: Floats, enrolled: Floats
) -> tuple[Floats, Floats]:
    """The logarithm of the score, and the steps that it rests on, by stretch and driver.

    `steps` and `sums` are each stretch's count and summed places in each band. Every matrix product
    is of whole numbers, and so is exact however many stretches are scored at once.
    """
    means = np.rint(sums / np.maximum(steps, 1)[..., None])
    steady = _CENTRE_VARIANCE / np.maximum(enrolled, 1e-3) + _DAY_VARIANCE
    weights = np.rint(_WEIGHT_UNIT * steps[:, None] / (1 + steps[:, None] * steady))
    pooled = weights @ means - (weights.swapaxes(0, 1) @ centres).swapaxes(0, 1)
    overlaps = (means.swapaxes(0, 1) @ centres.transpose(1, 2, 0)).transpose(1, 2, 0)
    lengths = np.einsum("sba,sba->sb", means, means)[:, None] - 2 * overlaps
    lengths += np.square(centres).sum(axis=2)
    across = np.square(pooled).sum(axis=2) - (np.square(weights) * lengths).sum(axis=2)
    total = weights.sum(axis=2)
    scores = across / (np.maximum(total, 1) * (_WEIGHT_UNIT << 2 * _UNIT_BITS))
    return np.log(np.maximum(scores + _OWN_SCORE, _LEAST_SCORE)), total / _WEIGHT_UNIT


def fit_novelty(drivers: Sequence[Sequence[Steps]]) -> NoveltyModel:
    """From each driver's trips."""
    from scipy.linalg import eigh

    centres, band_steps, residuals = [], [], []
    for trips in drivers:
        rows = np.concatenate([trip.activations[:, :NEURONS] for trip in trips], dtype=np.float32)
        in_band = np.eye(BANDS, dtype=np.float32)[np.concatenate([trip.bands for trip in trips])]
        counts, prior = in_band.sum(axis=0), _CENTRE_PRIOR_STEPS * rows.mean(axis=0)
        centres.append((in_band.T @ rows + prior) / (counts[:, None] + _CENTRE_PRIOR_STEPS))
        band_steps.append(counts)
        residuals.append(rows - in_band @ centres[-1])
    # Long windows show the slow changes of traffic, which must not pass for a habit.
    windows = [
        window_means([own], length // 2, length) * np.float32(math.sqrt(length / WINDOW_STEPS))
        for own in residuals
        for length in (WINDOW_STEPS, _LONG_WINDOW_STEPS)
    ]
    stacked = np.concatenate([own / math.sqrt(len(own) * len(windows) or 1) for own in windows])
    variances, axes = (part[..., -_AXES:] for part in eigh(stacked.T @ stacked, driver="evd"))
    axes = axes / np.sqrt(variances.clip(0) + _NOISE**2)
    usual = np.sqrt(np.mean([np.square(own @ axes).sum(axis=1).mean() for own in residuals]))
    scaled = np.rint(axes * (2.0 ** (_UNIT_BITS + _AXES_SHIFT) / max(usual, STEP_SCALE / 10)))
    places = np.rint(np.ldexp(np.array(centres, np.float64) @ scaled, -_AXES_SHIFT))
    return NoveltyModel(
        scaled.astype(np.int32), places.astype(np.int64), np.array(band_steps, np.int64)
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
