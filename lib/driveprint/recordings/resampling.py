"""Signals at their own rates, brought to one rate without looking ahead."""

from collections.abc import Sequence

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE


class Resampler:
    """Gives each tick the latest sample at or before it, and NaN where that is stale or absent.

    Holding, unlike averaging, makes a fast and a slow logger look alike at the slower rate.
    """

    def __init__(self, signals: Sequence[str], rate_hz: int) -> None:
        self._signals = [CATALOGUE[name] for name in signals]
        self._rate_hz = rate_hz
        self._latest = [(0, np.nan)] * len(signals)

    def push(self, block: SignalBlock) -> Floats:
        """A row for each of the block's ticks, and a column for each signal."""
        ticks = block.ticks(self._rate_hz)
        tick_times = np.arange(ticks.start, ticks.stop) * MICROSECONDS // self._rate_hz
        rows = np.empty((len(ticks), len(self._signals)))
        for column, signal in enumerate(self._signals):
            times, values = (np.array([latest]) for latest in self._latest[column])
            if (samples := block.samples.get(signal.name)) is not None:
                times = np.concatenate((times, samples.times_us))
                values = np.concatenate((values, samples.values))
            self._latest[column] = (times[-1], values[-1])
            held = times.searchsorted(tick_times, side="right") - 1
            fresh = tick_times - times[held] <= signal.stale_after_s * MICROSECONDS
            rows[:, column] = np.where(fresh, values[held], np.nan)
        return rows
