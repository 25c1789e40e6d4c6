"""How a signal was distributed over the last half minute."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driveprint.codec import Floats
from driveprint.features.history import History

WINDOW_S = 32
PERCENTILES = (0, 10, 25, 50, 75, 90, 100)
_RANKS = np.array([round(percent * (WINDOW_S - 1) / 100) for percent in PERCENTILES])


class WindowPercentiles:
    """Each is one of the window's own values, so whole numbers stay whole."""

    def __init__(self, series: int) -> None:
        self._history = History(WINDOW_S - 1, series)

    def push(self, rows: Floats) -> Floats:
        """Indexed by second, series and percentile. All are NaN for a window that holds a NaN."""
        windows = sliding_window_view(self._history.extend(rows), WINDOW_S, axis=0).copy()
        windows.sort()
        percentiles = windows.take(_RANKS, axis=2)
        # NaN sorts last.
        percentiles[np.isnan(windows[..., -1])] = np.nan
        return percentiles
