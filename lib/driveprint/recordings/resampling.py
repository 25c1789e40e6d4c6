"""Signals at their own rates, brought to one rate without looking ahead."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.freezing import FreezeWatch
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE


class _Hold:
    """One signal's latest sample."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._stale_after_us = round(CATALOGUE[name].stale_after_s * MICROSECONDS)
        self._time_us = 0
        self._value = np.nan

    def keep(self, samples: Samples | None) -> None:
        if samples is not None and len(samples.values):
            self._time_us, self._value = samples.times_us.item(-1), samples.values.item(-1)

    def at_tick(self, samples: Samples | None, tick_us: int) -> float:
        """`at_ticks` for one tick, as in most live blocks, without building arrays."""
        time_us, value = self._time_us, self._value
        if samples is not None and (count := samples.times_us.searchsorted(tick_us, "right")):
            time_us, value = samples.times_us.item(count - 1), samples.values.item(count - 1)
        return value if tick_us - time_us <= self._stale_after_us else np.nan

    def at_ticks(self, samples: Samples | None, ticks_us: NDArray[np.int64]) -> Floats:
        times_us, values = np.array([self._time_us]), np.array([self._value])
        if samples is not None:
            times_us = np.concatenate((times_us, samples.times_us))
            values = np.concatenate((values, samples.values))
        held = times_us.searchsorted(ticks_us, side="right") - 1
        return np.where(ticks_us - times_us[held] <= self._stale_after_us, values[held], np.nan)


class Resampler:
    """Gives each tick the latest sample at or before it; NaN if absent, stale or frozen.

    Holding, unlike averaging, makes a fast and a slow logger look alike at the slower rate.
    """

    def __init__(self, signals: Sequence[str], rate_hz: int) -> None:
        self._signals = tuple(signals)
        self._rate_hz = rate_hz
        # Speed tells what is frozen, so it is followed even when nobody asked for it.
        followed = self._signals if "speed" in signals else (*signals, "speed")
        self._speed_column = followed.index("speed")
        self._holds = [_Hold(name) for name in followed]
        self._freezes = FreezeWatch(followed, rate_hz)

    @property
    def frozen_seconds(self) -> dict[str, float]:
        """For how long each signal has been withheld as frozen so far."""
        seconds = (self._freezes.frozen_ticks / self._rate_hz).tolist()
        return dict(zip(self._signals, seconds, strict=False))

    def push(self, block: SignalBlock) -> Floats:
        """A row for each of the block's ticks, and a column for each signal."""
        ticks, samples = block.ticks(self._rate_hz), block.samples
        rows = np.empty((len(ticks), len(self._holds)))
        if len(ticks) == 1:
            tick_us = ticks.start * MICROSECONDS // self._rate_hz
            rows[0] = [hold.at_tick(samples.get(hold.name), tick_us) for hold in self._holds]
        elif ticks:
            ticks_us = np.arange(ticks.start, ticks.stop) * MICROSECONDS // self._rate_hz
            for column, hold in enumerate(self._holds):
                rows[:, column] = hold.at_ticks(samples.get(hold.name), ticks_us)
        for hold in self._holds:
            hold.keep(samples.get(hold.name))
        if ticks:
            self._freezes.blank(rows, rows[:, self._speed_column])
        return np.ascontiguousarray(rows[:, : len(self._signals)])
