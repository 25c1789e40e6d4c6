"""The online sequential ELM: equations 7 to 10 of del Campo et al.

An ELM's hidden layer is fixed, so all of its learning is the ridge regression from the hidden
layer's activations to the targets. Every ELM in Driveprint is solved here.
"""

import math
from collections.abc import Sequence
from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.errors import LearningError
from driveprint.learning.normal_equations import LinearModel, Matrix, NormalEquations, balanced

# Measured: with more than one new row for this many features, solving afresh is the faster.
_FEATURES_PER_UPDATED_ROW = 8
# Equation 10 subtracts from the inverse, and loses digits in step with how far a row shrinks it.
_MOST_LEVERAGE = 1e3
# Each addition passes over the whole matrix, and on a parked car rounds the same way every time.
_ROWS_SUMMED_AT_ONCE = 128

_Chunk = tuple[Matrix, Matrix, float]
"""Activations, targets, and the weight of each row."""


class OSELM:
    """Output weights that minimise the squared error plus `ridge` times the squared weights.

    A few new rows update the last weights by equation 10. Many rows, surprising ones, or as many
    in all as the last fresh solution had, are solved afresh from the sums by equation 8, so
    rounding errors never pile up. Either way the weights are those of one batch of all the rows.

    Args:
        sums: What is known at the start, such as the sum of the stored trips' sums. It may be
            empty, and is not changed.
        ridge: One penalty, or one for each feature. The intercepts are not penalised.

    >>> elm = OSELM(NormalEquations.empty(features=1, targets=1), ridge=1e-6)
    >>> elm.learn([[0], [1]], [[5], [7]])
    >>> elm.output_layer().predict([[2]]).round(3)
    array([[9.]])
    """

    def __init__(self, sums: NormalEquations, ridge: float | Matrix) -> None:
        self._start, self._sums, self._ridge = sums, copy(sums), ridge
        self._unsummed: list[_Chunk] = []
        self._unsolved: list[_Chunk] = []
        self._rows = self._summed_rows = self._solved_rows = math.ceil(sums.count)
        self._updates_until_row = 0
        self._solution: _Solution | None = None

    @property
    def sums(self) -> NormalEquations:
        """The sums over the start and all rows since."""
        self._sum_up()
        return copy(self._sums)

    def learn(self, activations: ArrayLike, targets: ArrayLike, weight: float = 1.0) -> None:
        """Take in rows, each of which counts `weight` times. Bad rows change nothing."""
        h, t = self._sums.checked_rows(activations, targets)
        self._unsummed.append((h, t, weight))
        self._rows += len(h)
        if self._rows - self._summed_rows >= _ROWS_SUMMED_AT_ONCE:
            self._sum_up()
        if self._rows <= self._updates_until_row:
            self._unsolved.append((h, t, weight))
        else:
            self._solution = None

    def fade(self, share: float) -> None:
        """Scale the weight of the rows learned so far by `share`. The start does not fade."""
        self._sums = self._start.weighted(1 - share) + self.sums.weighted(share)
        self._solution = None

    def output_layer(self) -> LinearModel:
        """The present weights. Later rows do not change what this returned."""
        solution = self._solution
        if solution is None or not all(solution.update(*chunk) for chunk in self._unsolved):
            self._solution = None
            self._sum_up()
            solution = self._solution = _Solution(self._sums, self._ridge)
            self._solved_rows = self._rows
        self._unsolved = []
        few_rows = max(1, len(solution.weights) // _FEATURES_PER_UPDATED_ROW)
        self._updates_until_row = min(self._rows + few_rows, 2 * self._solved_rows)
        return LinearModel(solution.weights[1:], solution.weights[0])

    def leave_one_out_errors(self, activations: Matrix, targets: Matrix) -> Matrix:
        """For rows that were learned with weight 1: each one's error had it been left out."""
        errors = targets - self.output_layer().predict(activations)
        assert self._solution is not None
        return errors / (1 - self._solution.leverages(activations))[:, None]

    def _sum_up(self) -> None:
        chunks, self._unsummed, self._summed_rows = self._unsummed, [], self._rows
        for weight in dict.fromkeys(weight for _, _, weight in chunks):
            alike = [chunk[:2] for chunk in chunks if chunk[2] == weight]
            h, t = map(np.concatenate, zip(*alike, strict=True)) if len(alike) > 1 else alike[0]
            self._sums.add_checked(h, t, weight)


class _Solution:
    """The weights, with the intercepts in the first row, and the inverse that updates them.

    BLAS works in place on the matrices here: column-major, the symmetric ones as lower triangles.
    Its options go by position, as keywords cost more than a small model's arithmetic.
    """

    def __init__(self, sums: NormalEquations, ridge: float | Matrix) -> None:
        """Equation 8."""
        from scipy.linalg.lapack import dposv

        if sums.count <= 0:
            raise LearningError("there is nothing to learn from: add at least one row")
        size = len(sums.gram) + 1
        gram = np.zeros((size, size), order="F")
        gram[0, 0], gram[1:, 0], gram[1:, 1:] = sums.count, sums.feature_sums, sums.gram.T
        gram.reshape(-1, order="F")[size + 1 :: size + 1] += ridge
        cross = np.concatenate((sums.target_sums[None], sums.cross))
        self._factor, weights, failed = dposv(gram, cross, 1, 1)
        if failed:
            raise LearningError("the ridge is too small for these rows: fit with a larger one")
        self.weights: Matrix = weights
        self._inverse: Matrix | None = None

    def update(self, activations: Matrix, targets: Matrix, weight: float) -> bool:
        """Equation 10, by the Woodbury identity. False, with no change, if it would be inexact."""
        import scipy.linalg

        blas, inverse = scipy.linalg.blas, self._writable_inverse()
        rows = _with_ones(activations)
        errors = targets - rows.dot(self.weights)
        if len(rows) == 1:
            # With vectors it is several times faster than with matrices of one row.
            gain = blas.dsymv(1.0, inverse, rows[0], 0.0, None, 0, 1, 0, 1, 1)
            leverage = weight * float(rows[0].dot(gain))
            if not 0 <= leverage <= _MOST_LEVERAGE:
                return False
            step = weight / (1 + leverage)
            self._inverse = blas.dsyr(-step, gain, 1, 1, 0, len(gain), inverse, 1)
            self.weights = blas.dger(step, gain, errors[0], 1, 1, self.weights)
            return True
        gains = blas.dsymm(1.0, inverse, rows.T, lower=1)
        leverages = weight * rows.dot(gains)
        root, failed = scipy.linalg.lapack.dpotrf(leverages + np.eye(len(rows)), 1)
        if failed or leverages.trace() > _MOST_LEVERAGE:
            return False
        gains = blas.dtrsm(1.0, root, gains, side=1, lower=1, trans_a=1, overwrite_b=1)
        self._inverse = blas.dsyrk(-weight, gains, 1.0, inverse, 0, 1, 1)
        errors = blas.dtrsm(1.0, root, errors, lower=1)
        self.weights = blas.dgemm(weight, gains, errors, 1.0, self.weights)
        return True

    def leverages(self, activations: Matrix) -> Matrix:
        from scipy.linalg.blas import dsymm

        rows = _with_ones(activations)
        gains: NDArray[Any] = dsymm(1.0, self._writable_inverse(), rows.T, lower=1)
        return np.asarray(np.einsum("ij,ji->i", rows, gains))

    def _writable_inverse(self) -> Matrix:
        """BLAS would also write into a read-only memory map, and crash the interpreter."""
        if self._inverse is None:
            from scipy.linalg.lapack import dpotri

            self._inverse, self._factor = dpotri(self._factor, 1)[0], None
        elif not self._inverse.flags.writeable:
            self._inverse = self._inverse.copy("F")
        return self._inverse


def _with_ones(activations: Matrix) -> Matrix:
    rows = np.empty((len(activations), activations.shape[1] + 1))
    rows[:, 0], rows[:, 1:] = 1.0, activations
    return rows


def solve_ridge(sums: NormalEquations, ridge: float) -> LinearModel:
    """Minimise the mean squared error plus `ridge` times the squared standardised weights.

    The intercepts are not penalised, and a constant feature gets no weight.
    """
    return OSELM(sums, sums.standardised_ridge(ridge)).output_layer()


def solve_balanced(classes: Sequence[NormalEquations], ridge: float) -> LinearModel:
    """`solve_ridge` with every class weighing the same, however many rows it has."""
    return solve_ridge(balanced(classes), ridge)
