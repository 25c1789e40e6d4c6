"""The sums behind a least-squares fit.

The sums are all that an ELM must remember of its training data. They add up across chunks, trips
and drivers, and class balance, standardisation and the ridge wait until weights are wanted.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
    neither chunking nor order changes a bit. Only `add` changes an instance, and it never writes
    into the arrays. The store can hold an instance as it is.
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
        check_shapes(h, t, *self.cross.shape)
        check_finite(h, t)
        self.gram, self.cross = self.gram + h.T @ h, self.cross + h.T @ t
        self.feature_sums = self.feature_sums + h.sum(axis=0)
        self.target_sums = self.target_sums + t.sum(axis=0)
        self.count += len(h)

    def standardised_ridge(self, ridge: float) -> Matrix:
        """Each feature's penalty, such that `ridge` acts on mean errors and standardised features.

        A constant feature's is infinite, so that it gets no weight.
        """
        if self.count <= 0:
            raise LearningError("there is nothing to learn from: add at least one row")
        if not ridge > 0:
            raise LearningError(f"the ridge is {ridge}: make it greater than 0")
        offsets = self.feature_sums**2 / self.count
        squares = self.gram.diagonal() - offsets
        return np.where(squares > _CONSTANT_BELOW * offsets, ridge * squares, np.inf)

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


def check_shapes(h: NDArray[Any], t: NDArray[Any], features: int, targets: int) -> None:
    if h.ndim != 2 or h.shape[1] != features or t.shape != (len(h), targets):
        raise LearningError(
            f"features of shape {h.shape} and targets of shape {t.shape} do not fit: "
            f"give each row {features} features and {targets} targets"
        )


def check_finite(*tables: Matrix) -> None:
    """One fast pass, which also catches values whose squares would overflow."""
    for table in tables:
        flat = table.ravel("K")
        if not math.isfinite(np.vdot(flat, flat)):
            raise LearningError("a row holds NaN, infinity or a huge value: leave such rows out")


class LinearModel(NamedTuple):
    """Takes features as they were added: standardisation is folded into the weights."""

    weights: Matrix
    """A row for each feature, and a column for each output."""
    intercepts: Matrix

    def predict(self, features: ArrayLike) -> Matrix:
        return np.asarray(features, dtype=np.float64) @ self.weights + self.intercepts


def solve_nested(equations: NormalEquations, ridge: float, sizes: Sequence[int]) -> Matrix:
    """For each size, `solve_ridge`'s weights on only that many first features, padded with zeros.

    One factorisation serves them all: the Cholesky factor of a corner is a corner of the factor.
    """
    from scipy.linalg.lapack import dtrtrs

    penalties, means = equations.standardised_ridge(ridge), equations.feature_sums / equations.count
    scatter = equations.gram - np.outer(means, equations.feature_sums)
    scatter.flat[:: len(scatter) + 1] += penalties
    cross = equations.cross - np.outer(means, equations.target_sums)
    upper = np.linalg.cholesky(scatter).T
    halfway = dtrtrs(upper, cross, trans=1)[0]
    used = np.arange(len(cross))[:, None] < sizes
    weights = dtrtrs(upper, (used[..., None] * halfway[:, None]).reshape(len(cross), -1))[0]
    return np.asarray(weights).reshape(len(cross), len(sizes), -1).swapaxes(0, 1)


def leave_one_out_errors(features: Matrix, targets: Matrix, ridges: Matrix) -> Matrix:
    """A column for each ridge: each row's error under the `OSELM` of all the other rows.

    There is one target. On the principal axes a ridge only shrinks each axis, so one decomposition
    serves all ridges.
    """
    centred, offsets = features - features.mean(axis=0), targets - targets.mean()
    # With fewer rows than features, the rows' own dot products are the smaller matrix.
    if len(centred) < centred.shape[1]:
        squares, axes = np.linalg.eigh(centred @ centred.T)
        components = axes * np.sqrt(squares.clip(0))
    else:
        squares, axes = np.linalg.eigh(centred.T @ centred)
        components = centred @ axes
    gains = 1 / (squares[:, None] + ridges)
    fitted = components @ (gains * (offsets @ components)[:, None])
    leverages = 1 / len(centred) + components**2 @ gains
    return np.asarray((offsets[:, None] - fitted) / (1 - leverages))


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
