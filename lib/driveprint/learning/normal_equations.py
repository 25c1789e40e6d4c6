"""The sums behind a least-squares fit, and the ridge regressions that they give.

The sums are all that an ELM must remember of its training data. They add up across chunks, trips
and drivers, and class balance, standardisation and the ridge wait until weights are wanted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.errors import LearningError

Matrix = NDArray[np.float64]

# A variance this small beside a column's mean square is what rounding leaves of a constant.
_CONSTANT_BELOW = 1e-12


@dataclass(eq=False)
class NormalEquations:
    """Sums over rows of features H and targets T.

    Sums of integers are exact up to 2**53, which is 3e10 rows of 10-bit activations, so for them
    neither chunking nor order changes a bit. Only `add` changes an instance.
    """

    gram: Matrix
    """HᵀH."""
    cross: Matrix
    """HᵀT."""
    feature_sums: Matrix
    target_sums: Matrix
    count: float

    @classmethod
    def empty(cls, features: int, targets: int = 0) -> "NormalEquations":
        gram, cross = np.zeros((features, features)), np.zeros((features, targets))
        return cls(gram, cross, np.zeros(features), np.zeros(targets), 0.0)

    def add(self, features: ArrayLike, targets: ArrayLike | None = None) -> None:
        """Take in a chunk of rows. The sums of a single class need no targets."""
        h = np.asarray(features, dtype=np.float64)
        t = np.empty((*h.shape[:1], 0)) if targets is None else np.asarray(targets, np.float64)
        if h.ndim != 2 or t.ndim != 2 or h.shape[1:] + t.shape != self._chunk_shape(len(h)):
            raise LearningError(
                f"features of shape {h.shape} and targets of shape {t.shape} do not fit: "
                f"give each row {len(self.gram)} features and {len(self.target_sums)} targets"
            )
        with np.errstate(over="ignore", invalid="ignore"):
            gram, cross = h.T @ h, h.T @ t
        if not (np.isfinite(gram.trace()) and np.isfinite(cross).all()):
            raise LearningError("a row holds NaN, infinity or a huge value: leave such rows out")
        self.gram += gram
        self.cross += cross
        self.feature_sums += h.sum(axis=0)
        self.target_sums += t.sum(axis=0)
        self.count += len(h)

    def _chunk_shape(self, rows: int) -> tuple[int, int, int]:
        return len(self.gram), rows, len(self.target_sums)

    def __add__(self, other: "NormalEquations") -> "NormalEquations":
        """The sums over the rows of both."""
        return NormalEquations(
            self.gram + other.gram,
            self.cross + other.cross,
            self.feature_sums + other.feature_sums,
            self.target_sums + other.target_sums,
            self.count + other.count,
        )

    def weighted(self, weight: float) -> "NormalEquations":
        """As if each row had been seen `weight` times."""
        return NormalEquations(
            self.gram * weight,
            self.cross * weight,
            self.feature_sums * weight,
            self.target_sums * weight,
            self.count * weight,
        )

    def select(self, columns: Sequence[int] | NDArray[np.intp]) -> "NormalEquations":
        """As if the rows had held only these features."""
        kept = np.asarray(columns, dtype=np.intp)
        return NormalEquations(
            self.gram[np.ix_(kept, kept)],
            self.cross[kept],
            self.feature_sums[kept],
            self.target_sums.copy(),
            self.count,
        )


class LinearModel(NamedTuple):
    """Takes features as they were added: standardisation is folded into the weights."""

    weights: Matrix
    """A row for each feature, and a column for each output."""
    intercepts: Matrix

    def predict(self, features: ArrayLike) -> Matrix:
        return np.asarray(features, dtype=np.float64) @ self.weights + self.intercepts


def solve_ridge(equations: NormalEquations, ridge: float) -> LinearModel:
    """Minimise the mean squared error plus `ridge` times the squared standardised weights.

    The intercepts are not penalised, and a constant feature gets no weight.
    """
    from scipy.linalg import solve

    correlation, cross, scales = _standardised(equations, ridge)
    weights = scales * solve(correlation, cross, assume_a="pos", overwrite_a=True)
    means = equations.feature_sums / equations.count
    return LinearModel(weights, equations.target_sums / equations.count - means @ weights)


def solve_nested(equations: NormalEquations, ridge: float, sizes: Sequence[int]) -> Matrix:
    """For each size, `solve_ridge`'s weights on only that many first features, padded with zeros.

    One factorisation serves them all: the Cholesky factor of a corner is a corner of the factor.
    """
    from scipy.linalg.lapack import dtrtrs

    correlation, cross, scales = _standardised(equations, ridge)
    upper = np.linalg.cholesky(correlation).T
    halfway = dtrtrs(upper, cross, trans=1)[0]
    used = np.arange(len(cross))[:, None] < sizes
    weights = (
        scales * dtrtrs(upper, (used[..., None] * halfway[:, None]).reshape(len(cross), -1))[0]
    )
    return np.asarray(weights).reshape(len(cross), len(sizes), -1).swapaxes(0, 1)


def _standardised(equations: NormalEquations, ridge: float) -> tuple[Matrix, Matrix, Matrix]:
    """Both sides of the equations for standardised features, and the scales that make them so."""
    if equations.count <= 0:
        raise LearningError("there is nothing to learn from: add at least one row")
    if not ridge > 0:
        raise LearningError(f"the ridge is {ridge}: make it greater than 0")
    means = equations.feature_sums / equations.count
    target_means = equations.target_sums / equations.count
    covariance = equations.gram / equations.count - np.outer(means, means)
    variances = covariance.diagonal()
    varies = variances > _CONSTANT_BELOW * means**2
    scales = (1 / np.sqrt(np.where(varies, variances, np.inf)))[:, None]

    correlation = covariance * scales * scales.T
    correlation.flat[:: len(correlation) + 1] += ridge
    cross = equations.cross / equations.count - np.outer(means, target_means)
    return correlation, scales * cross, scales


def solve_balanced(classes: Sequence[NormalEquations], ridge: float) -> LinearModel:
    """`solve_ridge` with every class weighing the same, however many rows it has."""
    return solve_ridge(balanced(classes), ridge)


def balanced(classes: Sequence[NormalEquations]) -> NormalEquations:
    """The sums of a classifier in which each class counts as one row.

    Output k aims at 1 for the rows of `classes[k]` and at 0 for all others.
    """
    if not classes or any(rows.count <= 0 for rows in classes):
        raise LearningError("a class has nothing to learn from: give each at least one row")
    means = np.column_stack([rows.feature_sums / rows.count for rows in classes])
    gram = np.zeros_like(classes[0].gram)
    for rows in classes:
        gram += rows.gram / rows.count
    return NormalEquations(gram, means, means.sum(axis=1), np.ones(len(classes)), len(classes))
