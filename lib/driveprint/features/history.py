"""The rows that a windowed feature must remember from one block to the next."""

import numpy as np

from driveprint.codec import Floats


class History:
    """The latest `length` rows of a stream. Rows from before its start are NaN."""

    def __init__(self, length: int, columns: int) -> None:
        self._rows: Floats = np.full((length, columns), np.nan, dtype=np.float32)

    def extend(self, rows: Floats) -> Floats:
        """The remembered rows, followed by `rows`."""
        joined = np.concatenate((self._rows, rows))
        self._rows = joined[len(rows) :].copy()
        return joined
