"""The output weights: a softmax regression, fitted by repeated least squares.

The first pass is the ELM's ridge solution. Each later one solves the same normal equations for
what is still wrong (Böhning's bound on the Hessian, with Nesterov's momentum), so the weights
stop serving windows that are already beyond doubt.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.inverse_root import inverse_root
from driveprint.learning.normal_equations import LinearModel

_PASSES = 20
_CURVATURE = 0.5
_DOUBT = 0.1
"""This much of each target is spread over everybody: many half minutes could be anybody's."""


def fit_softmax(people: Sequence[NDArray[np.float32]], ridge: float) -> LinearModel:
    """Output k is the log odds of `people[k]`. Everybody weighs the same."""
    count, width = len(people), people[0].shape[1]
    weights = np.zeros((width + 1, count), dtype=np.float32)
    mean = np.mean([own.mean(axis=0) for own in people], axis=0)
    if count > 1:
        sizes = [len(own) for own in people]
        roots = np.repeat([(count * size) ** -0.5 for size in sizes], sizes).astype(np.float32)
        rows = np.ones((len(roots), width + 1), dtype=np.float32)
        np.subtract(np.concatenate(people), mean, out=rows[:, :-1])
        rows *= roots[:, None]
        targets = np.repeat(np.eye(count, dtype=np.float32), sizes, axis=1)
        targets = targets * (1 - _DOUBT) + _DOUBT / count
        gram = rows.T @ rows
        gram[np.diag_indices_from(gram)] += ridge / _CURVATURE
        root = inverse_root(gram)
        previous = weights
        for done in range(_PASSES):
            ahead = weights + done / (done + 3) * (weights - previous)
            errors = (targets - softmax(ahead.T @ rows.T / roots)) * roots
            slope = (errors @ rows).T - ridge * ahead
            previous = weights
            weights = ahead + ((root @ slope).T @ root).T / _CURVATURE
    solved = weights.astype(np.float64)
    return LinearModel(solved[:-1], solved[-1] - mean @ solved[:-1])


def softmax(log_odds: NDArray[np.floating]) -> NDArray[np.floating]:
    """Down each column."""
    odds = np.exp(log_odds - log_odds.max(axis=0))
    chances: NDArray[np.floating] = odds / odds.sum(axis=0)
    return chances
