"""Signals at any rate, even or not, brought to 1 Hz by linear interpolation.

Holding the last sample would make a slow or uneven logger look like a foot that rests and then
jerks. Interpolating needs the next sample too, so the rows describe a moment a few seconds back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.history import History
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock

_LEAST_DELAY_S, _MOST_DELAY_S = 2, 8
_BRIDGED_PERIODS, _LEAST_BRIDGED_S = 2.5, 3
_FAR_US = 1 << 60
_NEVER = Samples(np.array([_FAR_US]), np.array([np.nan], np.float32))


class Column(NamedTuple):
    signal: str
    period_s: float
    """The usual time between its samples."""
    earlier_s: float = 0
    """How much further back than the other columns it is read."""


class Interpolator:
    """Gives a row each second, of the signals `delay_s` earlier. A long gap is NaN."""

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = columns
        slowest_s = max(column.period_s for column in columns)
        self.delay_s = min(max(round(2 * slowest_s), _LEAST_DELAY_S), _MOST_DELAY_S)
        before = Samples(-_NEVER.times_us, _NEVER.values)
        self._kept = {column.signal: [before] for column in columns}

    def push(self, block: SignalBlock) -> Floats:
        for name, parts in self._kept.items():
            if name in block.samples:
                parts.append(block.samples[name])
        ticks = block.ticks(1)
        rows = np.empty((len(ticks), len(self._columns)))
        if not ticks:
            return rows
        now_us = np.arange(ticks.start, ticks.stop) * MICROSECONDS
        then_us, joined = now_us - self.delay_s * MICROSECONDS, {}
        for name, parts in self._kept.items():
            times_us = np.concatenate([part.times_us for part in (*parts, _NEVER)])
            values = np.concatenate([part.values for part in (*parts, _NEVER)])
            joined[name] = times_us, values
            needed = slice(times_us.searchsorted(then_us[-1], "right") - 1, -1)
            parts[:] = [Samples(times_us[needed].copy(), values[needed].copy())]
        for place, (name, period_s, earlier_s) in enumerate(self._columns):
            at_us = then_us - round(earlier_s * MICROSECONDS)
            rows[:, place] = _interpolated(*joined[name], at_us, now_us, period_s)
        return rows


def _interpolated(
    times_us: NDArray[np.int64],
    values: Floats,
    at_us: NDArray[np.int64],
    now_us: NDArray[np.int64],
    period_s: float,
) -> Floats:
    """Uses no sample from after `now_us`. Without a next one, the last holds for one period."""
    longest_us = max(_BRIDGED_PERIODS * period_s, _LEAST_BRIDGED_S) * MICROSECONDS
    after = times_us.searchsorted(at_us, "right")
    before_us, after_us, last = times_us[after - 1], times_us[after], values[after - 1]
    age_us, gap_us, rise = at_us - before_us, after_us - before_us, values[after] - last
    bridged = (after_us <= now_us) & (gap_us <= longest_us) & ~np.isnan(rise)
    held = np.where(age_us <= longest_us / _BRIDGED_PERIODS, last, np.nan)
    return np.where(bridged, last + rise * (age_us / gap_us), held)


class Downsampler:
    """Turns rows at 1 Hz into what an `Interpolator` would have made of a slower logger."""

    def __init__(self, periods_s: Sequence[float]) -> None:
        """A column whose period is 1 is only delayed, by the longest period."""
        self._periods_s = np.array(periods_s, dtype=np.float64)
        self.delay_s = int(np.ceil(max(periods_s)))
        self._history = History(2 * self.delay_s, len(periods_s))
        self._seconds = 0

    def push(self, rows: Floats) -> Floats:
        recent, first = self._history.extend(rows), self._seconds - 2 * self.delay_s
        at = np.arange(len(rows))[:, None] + self._seconds - self.delay_s
        self._seconds += len(rows)
        number = np.ceil((at + 1) / self._periods_s) - 1
        before, after = (((number + k) * self._periods_s).astype(np.intp) for k in (0, 1))
        last, following = (np.take_along_axis(recent, t - first, 0) for t in (before, after))
        share = (at - before) / (after - before)
        return np.where(share > 0, last + (following - last) * share, last)
