"""The two layers of the identity network: a random hidden layer, and a softmax regression."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.features.controls import INPUTS_PER_CONTROL, JITTERS, UNIT, scale_of
from driveprint.learning.network import HiddenLayer
from driveprint.learning.normal_equations import LinearModel

_FEWEST_INPUTS, _MOST_INPUTS = 2, 3
_LEVELS = 2
_SAME_CONTROL_ODDS = 3
"""A habit shows most in how one control moves from second to second."""
_PASSES = 12
_CURVATURE = 0.5
_LABEL_SMOOTHING = 0.1
"""This much of each target is spread over everybody: many half minutes could be anybody's."""


@lru_cache(maxsize=8)
def hidden_layer(signals: tuple[str, ...], neurons: int, seed: int) -> HiddenLayer:
    """Each neuron adds or subtracts a few inputs, and asks whether they pass a threshold.

    Its mean over a minute is thus the share of time spent in one corner of the driver's habits,
    such as pressing the pedal further while the speed is already high.
    """
    random = np.random.default_rng(seed)
    controls = np.repeat(np.arange(len(signals)), INPUTS_PER_CONTROL)
    shape = (len(controls), neurons)
    odds = np.array([scale_of(name).share for name in signals])[controls, None] * np.ones(shape)
    counts = random.integers(_FEWEST_INPUTS, _MOST_INPUTS, neurons, endpoint=True)
    connected = np.zeros(shape, dtype=bool)
    for drawn in range(_MOST_INPUTS):
        # The winner of a race of exponential clocks is a draw in proportion to the odds.
        chosen = (odds * ~connected / random.exponential(size=shape)).argmax(axis=0)
        connected[chosen, np.arange(neurons)] = drawn < counts
        odds[controls[:, None] == controls[chosen]] *= _SAME_CONTROL_ODDS
    weights = connected * random.choice((-1, 1), shape)
    biases = -(weights * np.rint(random.normal(0, UNIT, shape))).sum(axis=0)
    # Novelty detection reads the first neurons. Speeds and vibration tell more of road and mount.
    circumstantial = np.isin(signals, list(JITTERS))[controls]
    circumstantial[:_LEVELS] = True
    order = np.argsort(connected[circumstantial].any(axis=0), kind="stable")
    return HiddenLayer(weights.take(order, 1).astype(np.int16), biases[order].astype(np.int32), 0)


def fit_softmax(people: Sequence[NDArray[np.float32]], ridge: float) -> LinearModel:
    """Output k is the log odds of `people[k]`. Everybody weighs the same.

    The first pass is the ELM's ridge solution. Each later one solves the same normal equations
    for what is still wrong (Böhning's bound on the Hessian, with Nesterov's momentum).
    """
    count, width = len(people), people[0].shape[1]
    weights = np.zeros((width + 1, count), dtype=np.float32)
    mean = np.mean([own.mean(axis=0) for own in people], axis=0)
    if count > 1:
        sizes = [len(own) for own in people]
        roots = np.repeat([(count * size) ** -0.5 for size in sizes], sizes).astype(np.float32)
        rows = np.empty((len(roots), width + 1), dtype=np.float32)
        for own, part in zip(people, np.split(rows, np.cumsum(sizes[:-1])), strict=True):
            np.subtract(own, mean, out=part[:, :-1])
        rows[:, -1] = 1
        rows *= roots[:, None]
        targets = np.repeat(np.eye(count, dtype=np.float32), sizes, axis=1)
        targets = targets * (1 - _LABEL_SMOOTHING) + _LABEL_SMOOTHING / count
        weights = _minimise(rows, roots, targets, ridge)
    solved = weights.astype(np.float64)
    return LinearModel(solved[:-1], solved[-1] - mean @ solved[:-1])


def _minimise(
    rows: NDArray[np.float32],
    roots: NDArray[np.float32],
    targets: NDArray[np.float32],
    ridge: float,
) -> NDArray[np.float32]:
    """With fewer rows than neurons, it solves the smaller dual problem: a coefficient a row."""
    is_dual, damping = len(rows) < rows.shape[1], ridge / _CURVATURE
    factor = _gram_factor(rows if is_dual else rows.T, damping)
    # A row for each person: the weights, and then the log odds that they give, times the roots.
    now: NDArray[Any] = np.zeros((len(targets), len(factor) + len(rows)), dtype=np.float32)
    previous = now
    for done in range(_PASSES):
        ahead = now + done / (done + 3) * (now - previous)
        errors = (targets - softmax(ahead[:, len(factor) :] / roots)) * roots
        slope = (errors if is_dual else errors @ rows) - ridge * ahead[:, : len(factor)]
        step = _solved(factor, slope)
        # The dual's step times the Gram matrix is known from the equations just solved.
        effect = slope - damping * step if is_dual else step @ rows.T
        previous, now = now, ahead + np.hstack((step, effect)) / _CURVATURE
    weights = now[:, : len(factor)]
    return (weights @ rows if is_dual else weights).T


def _gram_factor(vectors: NDArray[np.float32], damping: float) -> NDArray[np.float32]:
    """The lower Cholesky factor of the rows' dot products, with `damping` on the diagonal."""
    from scipy.linalg import blas, cho_factor

    is_c_order = vectors.flags.c_contiguous  # BLAS takes the other order without a copy.
    gram = blas.ssyrk(1, vectors.T if is_c_order else vectors, trans=is_c_order, lower=True)
    gram[np.diag_indices_from(gram)] += damping
    return np.asarray(cho_factor(gram, lower=True, overwrite_a=True, check_finite=False)[0])


def _solved(factor: NDArray[np.float32], slopes: NDArray[np.float32]) -> NDArray[np.float32]:
    """The people's slopes sum to zero, and so do their steps: the last needs no solving."""
    from scipy.linalg.lapack import strtrs

    halfway = strtrs(factor, slopes[:-1].T, lower=True)[0]
    steps = strtrs(factor, halfway, lower=True, trans=1)[0].T
    return np.vstack((steps, -steps.sum(axis=0)))


def softmax(log_odds: NDArray[np.floating]) -> NDArray[np.floating]:
    """Down each column."""
    odds = np.exp(log_odds - log_odds.max(axis=0))
    chances: NDArray[np.floating] = odds / odds.sum(axis=0)
    return chances
