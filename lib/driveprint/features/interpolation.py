"""Signals at any rate, even or not, brought to 1 Hz by linear interpolation.

Holding the last sample would make a slow or uneven logger look like a foot that rests and then
jerks. Interpolating needs the next sample too, so the rows describe a moment a few seconds back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import extend, no_history
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock

_LEAST_DELAY_S, _MOST_DELAY_S = 2, 8
_BRIDGED_PERIODS, _LEAST_BRIDGED_S = 2.5, 3
_SPAN_US = 1 << 52
"""Over a century."""


class Column(NamedTuple):
    signal: str
    period_s: float
    """The usual time between its samples."""
    earlier_s: float = 0
    """How much further back than the other columns it is read."""


class Interpolator:
    """Gives a row each second, of the signals `delay_s` earlier. A long gap is NaN.

    A live block's cost lies in the number of NumPy calls, so all samples are kept in one sorted
    array. Each signal's times are moved into a span of their own, and a NaN parts it from the next.
    """

    def __init__(self, columns: Sequence[Column]) -> None:
        slowest_s = max(column.period_s for column in columns)
        self.delay_s = min(max(round(2 * slowest_s), _LEAST_DELAY_S), _MOST_DELAY_S)
        signals = dict.fromkeys(column.signal for column in columns)
        self._zeros_us = {name: n * _SPAN_US + _SPAN_US // 2 for n, name in enumerate(signals)}
        self._times_us = [np.arange(len(signals) + 1) * _SPAN_US]
        self._values: list[Floats] = [np.full(len(signals) + 1, np.nan, np.float32)]
        # These have a row for each column.
        self._column_zeros_us = np.array([[self._zeros_us[column.signal]] for column in columns])
        self._lags_us = np.array(
            [[self.delay_s * MICROSECONDS + round(c.earlier_s * MICROSECONDS)] for c in columns]
        )
        self._longest_us = MICROSECONDS * np.array(
            [[max(_BRIDGED_PERIODS * column.period_s, _LEAST_BRIDGED_S)] for column in columns]
        )

    def push(self, block: SignalBlock) -> Floats:
        for name, zero_us in self._zeros_us.items():
            if (part := block.samples.get(name)) is not None:
                self._times_us.append(part.times_us + zero_us)
                self._values.append(part.values)
        if not (ticks := block.ticks(1)):
            return np.empty((0, len(self._lags_us)))
        times_us = np.concatenate(self._times_us)
        order = times_us.argsort(kind="stable")
        times_us, values = times_us[order], np.concatenate(self._values)[order]
        now_us = np.arange(ticks.start, ticks.stop) * MICROSECONDS + self._column_zeros_us
        rows = _interpolated(times_us, values, now_us - self._lags_us, now_us, self._longest_us)
        self._keep_from((ticks[-1] - self.delay_s) * MICROSECONDS, times_us, values)
        return rows.T.copy()

    def _keep_from(self, then_us: int, times_us: NDArray[np.int64], values: Floats) -> None:
        """Drop each sample whose successor was there by `then_us`."""
        within_us = times_us & (_SPAN_US - 1)
        kept = within_us == 0
        kept[:-1] |= kept[1:] | (within_us[1:] > then_us + _SPAN_US // 2)
        self._times_us, self._values = [times_us[kept]], [values[kept]]


def _interpolated(
    times_us: NDArray[np.int64],
    values: Floats,
    at_us: NDArray[np.int64],
    now_us: NDArray[np.int64],
    longest_us: Floats,
) -> Floats:
    """Uses no sample from after `now_us`. Without a next one, the last holds for one period."""
    after = times_us.searchsorted(at_us, "right")
    before = after - 1
    before_us, after_us, last = times_us[before], times_us[after], values[before]
    age_us, gap_us, rise = at_us - before_us, after_us - before_us, values[after] - last
    bridged = (after_us <= now_us) & (gap_us <= longest_us) & ~np.isnan(rise)
    held = np.where(age_us <= longest_us / _BRIDGED_PERIODS, last, np.nan)
    return np.where(bridged, last + rise * (age_us / gap_us), held)


class Downsampler:
    """Turns rows at 1 Hz into what an `Interpolator` would have made of a slower logger."""

    def __init__(self, columns: int, delay_s: int) -> None:
        """`delay_s` is at least the longest period. A column whose period is 1 is only delayed."""
        self._columns, self._delay_s = columns, delay_s

    def start(self, periods_s: Sequence[float]) -> State:
        history = no_history(2 * self._delay_s, self._columns)
        return record(periods_s=np.array([periods_s], float), history=history, seconds=[[0]])

    def push(self, state: State, rows: Floats) -> Floats:
        """Indexed by trip, second and column."""
        recent, periods_s = extend(state["history"], rows), state["periods_s"]
        first = state["seconds"] - 2 * self._delay_s
        at = first + self._delay_s + np.arange(rows.shape[1])[:, None]
        state["seconds"] += rows.shape[1]
        number = np.ceil((at + 1) / periods_s) - 1
        before, after = (((number + k) * periods_s).astype(np.intp) for k in (0, 1))
        last, following = (np.take_along_axis(recent, t - first, 1) for t in (before, after))
        share = (at - before) / (after - before)
        return np.where(share > 0, last + (following - last) * share, last)
