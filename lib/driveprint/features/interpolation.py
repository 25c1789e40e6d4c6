"""Signals at any rate, even or not, brought to 1 Hz by linear interpolation.

Holding the last sample would make a slow or uneven logger look like a foot that rests and then
jerks. Interpolating needs the next sample too, so the rows describe a moment a few seconds back.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import extend, no_history
from driveprint.recordings.block_batch import BlockBatch, none_after, none_before
from driveprint.recordings.recording import MICROSECONDS

_LEAST_DELAY_S, _MOST_DELAY_S = 2, 8
_BRIDGED_PERIODS, _LEAST_BRIDGED_S = 2.5, 3
_AHEAD = _MOST_DELAY_S + 2
"""The moments of so many coming rows reach beyond a block, however far back they are read."""
_NONE_BEFORE, _NONE_AFTER = none_before(_AHEAD), none_after(_AHEAD)


class Column(NamedTuple):
    signal: str
    period_s: float
    """The usual time between its samples."""
    earlier_s: float = 0
    """How much further back than the other columns it is read, up to a second."""


def delay_of(columns: Sequence[Column]) -> int:
    """How many seconds the rows lie back."""
    slowest_s = max(column.period_s for column in columns)
    return min(max(round(2 * slowest_s), _LEAST_DELAY_S), _MOST_DELAY_S)


class Interpolator:
    """Gives a row each second, of the signals `delay_of` the columns earlier. A long gap is NaN."""

    rate_hz = 1

    def __init__(self, signals: Sequence[str]) -> None:
        """One for each column. Their periods are in a trip's state, so any rates make a batch."""
        self.signals = tuple(signals)

    @staticmethod
    def start(columns: Sequence[Column]) -> State:
        delay_s = delay_of(columns)
        longest_s = [[max(_BRIDGED_PERIODS * c.period_s, _LEAST_BRIDGED_S)] for c in columns]
        return record(
            lags_us=[[round((delay_s + c.earlier_s) * MICROSECONDS)] for c in columns],
            longest_us=np.array(longest_s, float) * MICROSECONDS,
            before=_NONE_BEFORE.repeat(len(columns)),
            after=_NONE_AFTER.repeat(len(columns)),
        )

    def push(self, state: State, blocks: BlockBatch) -> Floats:
        """Uses no sample from after a row's tick. With no next one, the last holds for a period."""
        now_us = (blocks.first_ticks + np.arange(blocks.tick_count + _AHEAD)) * MICROSECONDS
        at_us, longest_us = now_us - state["lags_us"], state["longest_us"]
        neighbours = blocks.search(self.signals, at_us)
        before_us, last = neighbours.latest(state["before"])
        after_us, following = neighbours.following(state["after"])
        age_us, gap_us = at_us[..., :-_AHEAD] - before_us, after_us - before_us
        rise = following - last
        bridged = (after_us <= now_us[..., :-_AHEAD]) & (gap_us <= longest_us) & ~np.isnan(rise)
        held = np.where(age_us <= longest_us / _BRIDGED_PERIODS, last, np.nan)
        return np.where(bridged, last + rise * (age_us / gap_us), held).transpose(0, 2, 1)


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
