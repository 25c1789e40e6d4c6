"""How a signal behaved over the last half minute.

Whole numbers go in and come out, and every sum on the way is exact in float32, so a window's
statistics do not depend on which other windows are computed with it.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driveprint.codec import Floats
from driveprint.features.history import History

WINDOW_S = 32
_RANKS = [round(share * (WINDOW_S - 1)) for share in (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)]
_OCTAVES = WINDOW_S.bit_length() - 1
STATISTICS_PER_SERIES = len(_RANKS) + _OCTAVES + 1


class WindowStatistics:
    """For each series: its extremes and five percentiles, its swing in each octave, and its mean.

    The swing at a period is the mean difference between the halves of stretches that long (the
    Haar wavelet). It tells a fidgeting foot from a slowly wandering one.
    """

    def __init__(self, series: int) -> None:
        self._history = History(WINDOW_S - 1, series)

    def push(self, rows: Floats) -> Floats:
        """Indexed by second, series and statistic. All are NaN for a window that holds a NaN."""
        recent = self._history.extend(rows)
        statistics = np.empty((*rows.shape, STATISTICS_PER_SERIES), dtype=np.float32)
        windows = sliding_window_view(recent, WINDOW_S, axis=0).copy()
        windows.sort()
        statistics[..., : len(_RANKS)] = windows[..., _RANKS]

        sums = recent
        for octave in range(_OCTAVES):
            half = 1 << octave
            swings = np.abs(sums[half:] - sums[:-half])
            statistics[..., len(_RANKS) + octave] = _strided_sums(swings, 2 * half) / (WINDOW_S / 2)
            sums = sums[half:] + sums[:-half]
        statistics[..., -1] = sums / WINDOW_S
        statistics[np.isnan(sums)] = np.nan
        return np.floor(statistics, out=statistics)


def _strided_sums(values: Floats, stride: int) -> Floats:
    """For each window, the sum of every `stride`th value in it. Doubling shares the work."""
    while stride < WINDOW_S:
        values = values[stride:] + values[:-stride]
        stride *= 2
    return values
