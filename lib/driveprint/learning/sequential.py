"""Least squares that is solved again after every chunk: equations 7 to 10.

Where weights are wanted only now and then, `NormalEquations` is the simpler tool.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dgemm, dger, dsymm, dsymv, dsyr, dsyrk, dtrsm
from scipy.linalg.lapack import dposv, dpotrf, dpotri

from driveprint.learning.errors import LearningError
from driveprint.learning.normal_equations import Matrix

# Measured: with more than one new row for this many features, solving afresh is the faster.
_FEATURES_PER_UPDATED_ROW = 8
# Equation 10 subtracts from the inverse, and loses digits in step with how far a row shrinks it.
_MOST_LEVERAGE = 1e3
# Each addition passes over the whole matrix, and on a parked car rounds the same way every time.
_ROWS_SUMMED_AT_ONCE = 128


class SequentialRidge:
    """Minimises |HB - T|² plus each feature's penalty times its squared weights.

    A few new rows update the last weights by equation 10. Many rows, surprising ones, or as many
    in all as the last fresh solution had, are solved afresh from the sums by equation 8. So
    rounding errors never pile up.

    BLAS works in place on the matrices here: column-major, the symmetric ones as lower triangles.
    Its options go by position, as keywords cost more than a small model's arithmetic.
    """

    def __init__(self, penalties: Matrix, targets: int) -> None:
        self._gram: Matrix = np.asfortranarray(np.diag(penalties))
        self._cross: Matrix = np.zeros((targets, len(penalties)), order="F")
        """TᵀH, which BLAS sums faster than HᵀT."""
        self._unsummed: list[tuple[Matrix, Matrix]] = []
        self._rows = self._summed_rows = 0
        self._most_waiting_rows = len(penalties) // _FEATURES_PER_UPDATED_ROW
        self._updates_until_row = 0
        self._waiting: list[tuple[Matrix, Matrix]] = []
        self._solution: _Solution | None = None
        self._solved_rows = 0

    def add(self, features: Matrix, targets: Matrix) -> None:
        """Take in finite rows. They may be kept, so the caller must not change them."""
        self._unsummed.append((features, targets))
        self._rows += len(features)
        if self._rows - self._summed_rows >= _ROWS_SUMMED_AT_ONCE:
            self._sum_up()
        if self._rows <= self._updates_until_row:
            self._waiting.append((features, targets))
        else:
            self._solution = None

    def widen(self, columns: NDArray[np.intp], targets: int) -> None:
        """Move the present targets to `columns`. The others have been 0 in every row so far."""
        self._sum_up()
        self._cross = widened(self._cross.T, columns, targets).T.copy("F")
        self._solution = None

    def weights(self) -> Matrix:
        """B, which later rows leave as it is."""
        solution = self._solution
        if solution is None or not all(solution.update(*chunk) for chunk in self._waiting):
            self._solution = None
            self._sum_up()
            solution = self._solution = _Solution(self._gram, self._cross.T)
            self._solved_rows = self._rows
        self._waiting = []
        self._updates_until_row = min(self._rows + self._most_waiting_rows, 2 * self._solved_rows)
        return solution.weights

    def _sum_up(self) -> None:
        chunks, self._unsummed, self._summed_rows = self._unsummed, [], self._rows
        if len(chunks) > 1:
            features, targets = map(np.concatenate, zip(*chunks, strict=True))
            chunks = [(features, targets)]
        for features, targets in chunks:
            self._gram = dsyrk(1.0, features, 1.0, self._gram, 1, 1, 1)
            self._cross = dgemm(1.0, targets, features, 1.0, self._cross, 1, 0, 1)


class _Solution:
    def __init__(self, gram: Matrix, cross: Matrix) -> None:
        """Equation 8."""
        self._factor, weights, failed = dposv(gram, cross, 1)
        if failed:
            raise LearningError("the ridge is too small for these rows: fit with a larger one")
        self.weights: Matrix = weights
        self._inverse: Matrix | None = None

    def update(self, features: Matrix, targets: Matrix) -> bool:
        """Equation 10, by the Woodbury identity. False, with no change, if it would be inexact."""
        if self._inverse is None:
            self._inverse = dpotri(self._factor, 1, 1)[0]
        errors = targets - features.dot(self.weights)
        if len(features) == 1:
            return self._update_by_row(self._inverse, features[0], errors[0])
        gains = dsymm(1.0, self._inverse, features.T, lower=1)
        leverage = features.dot(gains)
        root, failed = dpotrf(leverage + np.eye(len(features)), 1)
        if failed or leverage.trace() > _MOST_LEVERAGE:
            return False
        gains = dtrsm(1.0, root, gains, side=1, lower=1, trans_a=1, overwrite_b=1)
        self._inverse = dsyrk(-1.0, gains, 1.0, self._inverse, 0, 1, 1)
        self.weights = dgemm(1.0, gains, dtrsm(1.0, root, errors, lower=1), 1.0, self.weights)
        return True

    def _update_by_row(self, inverse: Matrix, row: Matrix, errors: Matrix) -> bool:
        """The same with vectors, which is several times faster than with matrices of one row."""
        gain = dsymv(1.0, inverse, row, 0.0, None, 0, 1, 0, 1, 1)
        leverage = float(row.dot(gain))
        if not 0 <= leverage <= _MOST_LEVERAGE:
            return False
        self._inverse = dsyr(-1 / (1 + leverage), gain, 1, 1, 0, len(row), inverse, 1)
        self.weights = dger(1 / (1 + leverage), gain, errors, 1, 1, self.weights)
        return True


def widened(matrix: Matrix, columns: NDArray[np.intp], width: int) -> Matrix:
    """`matrix` spread over `columns` of a matrix of zeros."""
    wide = np.zeros((len(matrix), width), order="F")
    wide[:, columns] = matrix
    return wide
