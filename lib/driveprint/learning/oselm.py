"""The online sequential ELM: equations 7 to 10 of del Campo et al.

An ELM's hidden layer is fixed, so all of its learning is the ridge regression from the hidden
layer's activations to the targets. Every ELM in Driveprint is solved here.
"""

import math
from collections.abc import Sequence
from copy import deepcopy
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driveprint.learning.errors import LearningError
from driveprint.learning.normal_equations import (
    LinearModel,
    Matrix,
    NormalEquations,
    balanced,
    check_finite,
    check_shapes,
)

# Measured: with more than one new row for this many features, solving afresh is the faster.
_FEATURES_PER_UPDATED_ROW = 8
# Equation 10 subtracts from the inverse, and loses digits in step with how far a row shrinks it.
_MOST_LEVERAGE = 1e3
# Each addition passes over the whole matrix, and on a parked car rounds the same way every time.
_ROWS_SUMMED_AT_ONCE = 128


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
        # A constant first feature stands for the intercepts. BLAS adds to these matrices in place:
        # they are column-major, and only the lower triangle of the symmetric one is kept up.
        self._shape, size = sums.cross.shape, len(sums.gram) + 1
        self._penalties = np.zeros(size)
        self._penalties[1:] = ridge
        self._gram = np.zeros((size, size), order="F")
        self._gram[0, 0], self._gram[1:, 0] = sums.count, sums.feature_sums
        self._gram[1:, 1:] = sums.gram.T
        self._cross = np.vstack((sums.target_sums, sums.cross)).T
        """TᵀH, which BLAS sums faster than HᵀT."""
        self._unsummed: list[Matrix] = []
        self._unsolved: list[Matrix] = []
        self._rows = self._summed_rows = self._solved_rows = math.ceil(sums.count)
        self._few_rows = max(1, size // _FEATURES_PER_UPDATED_ROW)
        self._updates_until_row = 0
        self._solution: _Solution | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Copy the arrays: BLAS would also write into a read-only memory map, and crash."""
        vars(self).update(deepcopy(state))

    @property
    def sums(self) -> NormalEquations:
        """The sums over the start and all rows since."""
        self._sum_up()
        gram, cross = np.tril(self._gram) + np.tril(self._gram, -1).T, self._cross.T.copy()
        return NormalEquations(gram[1:, 1:], cross[1:], gram[0, 1:], cross[0], float(gram[0, 0]))

    def learn(
        self, activations: ArrayLike, targets: ArrayLike, weights: ArrayLike | None = None
    ) -> None:
        """Take in rows, with one weight for all or one for each. Bad rows change nothing."""
        given, wanted = np.asarray(activations), np.asarray(targets)
        check_shapes(given, wanted, *self._shape)
        # A 1, the activations and the targets. It is column-major, so each part is contiguous.
        size = len(self._gram)
        rows = np.empty((len(given), size + len(self._cross)), order="F")
        rows[:, 0], rows[:, 1:size], rows[:, size:] = 1.0, given, wanted
        if weights is not None:
            rows *= np.sqrt(weights).reshape(-1, 1)
        check_finite(rows)
        self._unsummed.append(rows)
        self._rows += len(rows)
        if self._rows - self._summed_rows >= _ROWS_SUMMED_AT_ONCE:
            self._sum_up()
        if self._rows <= self._updates_until_row:
            self._unsolved.append(rows)
        else:
            self._solution = None

    def fade(self, share: float) -> None:
        """Scale the weight of all that has been learned by `share`. The ridge does not fade."""
        self._sum_up()
        self._gram *= share
        self._cross *= share
        self._solution = None

    def output_layer(self) -> LinearModel:
        """The present weights. Later rows do not change what this returned."""
        weights = self._solved().weights
        return LinearModel(weights[1:], weights[0])

    def _solved(self) -> "_Solution":
        solution = self._solution
        if solution is None or not all(map(solution.update, self._unsolved)):
            self._solution = None
            self._sum_up()
            solution = self._solution = _Solution(self._gram, self._cross.T, self._penalties)
            self._solved_rows = self._rows
        self._unsolved = []
        self._updates_until_row = min(self._rows + self._few_rows, 2 * self._solved_rows)
        return solution

    def _sum_up(self) -> None:
        chunks, self._unsummed, self._summed_rows = self._unsummed, [], self._rows
        if chunks and len(rows := np.concatenate(chunks) if chunks[1:] else chunks[0]):
            blas, size = _linalg().blas, len(self._gram)
            h, t = rows[:, :size], rows[:, size:]
            self._gram = blas.dsyrk(1.0, h, 1.0, self._gram, 1, 1, 1)
            self._cross = blas.dgemm(1.0, t, h, 1.0, self._cross, 1, 0, 1)


class _Solution:
    """The weights, with the intercepts in the first row, and the inverse that updates them.

    BLAS's options go by position, as keywords cost more than a small model's arithmetic.
    """

    def __init__(self, gram: Matrix, cross: Matrix, penalties: Matrix) -> None:
        """Equation 8, with the penalties added to the diagonal of a copy of `gram`."""
        if gram[0, 0] <= 0:
            raise LearningError("there is nothing to learn from: add at least one row")
        linalg, penalised, size = _linalg(), gram.copy("F"), len(gram)
        linalg.blas.daxpy(penalties, penalised.ravel("F"), size, 1.0, 0, 1, 0, size + 1)
        self._factor, weights, failed = linalg.lapack.dposv(penalised, cross, 1, 1)
        if failed:
            raise LearningError("the ridge is too small for these rows: fit with a larger one")
        self.weights: Matrix = weights

    @cached_property
    def _inverse(self) -> Matrix:
        inverse: Matrix = _linalg().lapack.dpotri(self._factor, 1, 1)[0]
        return inverse

    def update(self, chunk: Matrix) -> bool:
        """Equation 10, by the Woodbury identity. False, with no change, if it would be inexact."""
        size = len(self.weights)
        if len(chunk) < 2:
            return not len(chunk) or self._update_by_row(chunk[0, :size], chunk[0, size:])
        rows, targets = chunk[:, :size], chunk[:, size:]
        blas = _linalg().blas
        gains = blas.dsymm(1.0, self._inverse, rows.T, lower=1)
        leverages = rows.dot(gains)
        root, failed = _linalg().lapack.dpotrf(leverages + np.eye(len(rows)), 1)
        if failed or leverages.trace() > _MOST_LEVERAGE:
            return False
        errors = blas.dtrsm(1.0, root, targets - rows.dot(self.weights), lower=1)
        gains = blas.dtrsm(1.0, root, gains, side=1, lower=1, trans_a=1, overwrite_b=1)
        self._inverse = blas.dsyrk(-1.0, gains, 1.0, self._inverse, 0, 1, 1)
        self.weights = blas.dgemm(1.0, gains, errors, 1.0, self.weights)
        return True

    def _update_by_row(self, row: Matrix, targets: Matrix) -> bool:
        """The same with vectors, which is several times faster than with matrices of one row."""
        blas = _linalg().blas
        gain = blas.dsymv(1.0, self._inverse, row, 0.0, None, 0, 1, 0, 1, 1)
        leverage = float(row.dot(gain))
        if not 0 <= leverage <= _MOST_LEVERAGE:
            return False
        step, errors = 1 / (1 + leverage), targets - row.dot(self.weights)
        self._inverse = blas.dsyr(-step, gain, 1, 1, 0, len(row), self._inverse, 1)
        self.weights = blas.dger(step, gain, errors, 1, 1, self.weights)
        return True


@cache
def _linalg() -> Any:
    """SciPy takes a while to import, and a command that learns nothing does not need it."""
    return import_module("scipy.linalg")


def solve_ridge(sums: NormalEquations, ridge: float) -> LinearModel:
    """Minimise the mean squared error plus `ridge` times the squared standardised weights.

    The intercepts are not penalised, and a constant feature gets no weight.
    """
    return OSELM(sums, sums.standardised_ridge(ridge)).output_layer()


def solve_balanced(classes: Sequence[NormalEquations], ridge: float) -> LinearModel:
    """`solve_ridge` with every class weighing the same, however many rows it has."""
    return solve_ridge(balanced(classes), ridge)
