"""Solving with one matrix many times, without SciPy, whose import takes longer than the fit."""

import numpy as np
from numpy.typing import NDArray

_SMALL = 48


def inverse_root(gram: NDArray[np.float32]) -> NDArray[np.float32]:
    """The inverse R of a positive definite matrix's Cholesky factor, so that RᵀR inverts `gram`."""
    root = np.linalg.cholesky(gram)
    _invert(root)
    return root


def _invert(lower: NDArray[np.float32]) -> None:
    """In place and by halves, which turns nearly all of the work into matrix products."""
    if len(lower) <= _SMALL:
        lower[:] = np.linalg.inv(lower)
        return
    half = len(lower) // 2
    first, below, second = lower[:half, :half], lower[half:, :half], lower[half:, half:]
    _invert(first)
    _invert(second)
    below[:] = -(second @ below @ first)
