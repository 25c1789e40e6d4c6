"""The rows that a windowed feature must remember from one block to the next."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats


def no_history(*shape: int) -> Floats:
    """The rows from before a trip's start."""
    return np.full(shape, np.nan)


def extend(history: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Each trip's `history`, followed by its `rows`. The latest of them become its history."""
    joined = np.concatenate((history, rows), axis=1)
    history[:] = joined[:, rows.shape[1] :]
    return joined


def accumulate(ufunc: np.ufunc, so_far: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Each trip's running sum, maximum or minimum. It carries on from `so_far`, and updates it."""
    running: NDArray[Any] = ufunc(ufunc.accumulate(rows, axis=1), so_far[:, None])
    so_far[:] = running[:, -1]
    return running
