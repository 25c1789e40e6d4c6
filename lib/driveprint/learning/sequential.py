"""Least squares that is solved again after every chunk: equations 7 to 10.

Equation 10 is usually run on the inverse of HᵀH, whose rounding errors pile up. Updating the
Cholesky factor gives the same weights for work of the same order, and stays as exact as a batch.
Where weights are wanted only now and then, `NormalEquations` is the simpler tool.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dgemm, dsyrk
from scipy.linalg.lapack import dpotrf, dpotrs, dtpqrt

from driveprint.learning.errors import LearningError
from driveprint.learning.normal_equations import Matrix

_PANEL_COLUMNS = 8
# Measured: beyond one new row for this many features, factoring afresh beats updating.
_FEATURES_PER_UPDATED_ROW = 8


class SequentialRidge:
    """Minimises |HB - T|² plus each feature's penalty times its squared weights.

    LAPACK works in place on the matrices here, which are column-major and upper triangular.
    """

    def __init__(self, penalties: Matrix, targets: int) -> None:
        self._gram: Matrix = np.asfortranarray(np.diag(penalties))
        self._cross: Matrix = np.zeros((len(penalties), targets), order="F")
        self._most_updated_rows = len(penalties) // _FEATURES_PER_UPDATED_ROW
        self._factor: Matrix | None = None
        self._unfactored: list[Matrix] = []
        self._unsummed: list[Matrix] = []
        self._weights: Matrix | None = None

    def add(self, features: Matrix, targets: Matrix) -> None:
        """Take in finite rows. `features` is kept, so the caller must not change it."""
        self._cross = dgemm(1.0, features.T, targets.T, 1.0, self._cross, 0, 1, 1)
        self._weights = None
        self._unsummed.append(features)
        # A pass over HᵀH costs much the same for one row as for dozens, so rows wait for company.
        if sum(map(len, self._unsummed)) > self._most_updated_rows:
            self._sum_up()
        if self._factor is not None:
            self._unfactored.append(features)
            if sum(map(len, self._unfactored)) > self._most_updated_rows:
                self._factor, self._unfactored = None, []

    def widen(self, columns: NDArray[np.intp], targets: int) -> None:
        """Move the present targets to `columns`. The others have been 0 in every row so far."""
        self._cross = widened(self._cross, columns, targets)
        self._weights = None

    def weights(self) -> Matrix:
        if self._weights is None:
            self._weights = dpotrs(self._current_factor(), self._cross)[0]
        return self._weights

    def _sum_up(self) -> None:
        if self._unsummed:
            self._gram = dsyrk(1.0, _stacked(self._unsummed).T, 1.0, self._gram, 0, 0, 1)
            self._unsummed = []

    def _current_factor(self) -> Matrix:
        if self._factor is None:
            self._sum_up()
            factor, failed = dpotrf(self._gram, 0, 0)
            if failed:
                raise LearningError("the ridge is too small for these rows: fit with a larger one")
            self._factor = factor
        elif self._unfactored:
            rows = _stacked(self._unfactored)
            self._factor = dtpqrt(0, _PANEL_COLUMNS, self._factor, rows, 1)[0]
            self._unfactored = []
        return self._factor


def widened(matrix: Matrix, columns: NDArray[np.intp], width: int) -> Matrix:
    """`matrix` spread over `columns` of a matrix of zeros."""
    wide = np.zeros((len(matrix), width), order="F")
    wide[:, columns] = matrix
    return wide


def _stacked(chunks: list[Matrix]) -> Matrix:
    return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
