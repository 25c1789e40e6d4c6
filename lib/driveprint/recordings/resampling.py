"""Signals at their own rates, brought to one rate without looking ahead."""

from bisect import bisect_right
from collections.abc import Sequence
from math import inf, isnan, nan

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

_FEW_TICKS = 12


class _Channel:
    """One signal's latest sample, and how long ago it last changed.

    That age is counted in ticks of driving, since nearly everything rests in a standing car.
    Each step comes in two forms that agree: on scalars for the few ticks of a live block, and
    on arrays.
    """

    def __init__(self, name: str, rate_hz: int) -> None:
        known = CATALOGUE[name]
        self.name = name
        self.frozen_ticks = 0
        self._stale_after_us = round(known.stale_after_s * MICROSECONDS)
        self._frozen_after = (known.frozen_after_s or inf) * rate_hz
        # A hybrid drives on with its engine off.
        self._resting_value = 0.0 if name == "engine_speed" else nan
        self._time_us = 0
        self._value = self._previous = nan
        self._changed_at = 0

    @property
    def has_value(self) -> bool:
        """Most of the signals that an app could use never come."""
        return not (isnan(self._value) and isnan(self._previous))

    def keep(self, samples: Samples | None) -> None:
        if samples is not None and len(samples.values):
            self._time_us, self._value = samples.times_us.item(-1), samples.values.item(-1)

    def at_few_ticks(self, samples: Samples | None, ticks_us: list[int]) -> list[float]:
        times_us, values, held = [self._time_us], [self._value], []
        if samples is not None:
            times_us += samples.times_us.tolist()
            values += samples.values.tolist()
            self._time_us, self._value = times_us[-1], values[-1]
        for tick_us in ticks_us:
            place = bisect_right(times_us, tick_us, 1) - 1
            held.append(values[place] if tick_us - times_us[place] <= self._stale_after_us else nan)
        return held

    def at_ticks(self, samples: Samples | None, ticks_us: NDArray[np.int64]) -> Floats:
        values = np.where(ticks_us <= self._time_us + self._stale_after_us, self._value, nan)
        if samples is not None and len(samples.values):
            first = ticks_us.searchsorted(samples.times_us[0])
            held = samples.times_us.searchsorted(ticks_us[first:], "right") - 1
            is_fresh = ticks_us[first:] - samples.times_us[held] <= self._stale_after_us
            values[first:] = np.where(is_fresh, samples.values[held], nan)
            self.keep(samples)
        return values

    def unless_frozen(self, value: float, driven: int) -> float:
        if value != self._previous or value == self._resting_value:
            self._previous, self._changed_at = value, driven
        elif driven - self._changed_at > self._frozen_after:
            self.frozen_ticks += 1
            return nan
        return value

    def blank_frozen(self, values: Floats, driven: NDArray[np.int64]) -> None:
        if self._frozen_after == inf:
            return
        changed = values != np.concatenate(([self._previous], values[:-1]))
        changed |= values == self._resting_value
        changed_at = np.maximum.accumulate(np.where(changed, driven, self._changed_at))
        self._previous, self._changed_at = values.item(-1), changed_at.item(-1)
        frozen = driven - changed_at > self._frozen_after
        values[frozen] = nan
        self.frozen_ticks += int(np.count_nonzero(frozen))


class Resampler:
    """Gives each tick the latest sample at or before it; NaN if absent, stale or frozen.

    Holding, unlike averaging, makes a fast and a slow logger look alike at the slower rate.
    """

    def __init__(self, signals: Sequence[str], rate_hz: int) -> None:
        self._rate_hz = rate_hz
        # Speed tells what is frozen, so it is followed even when nobody asked for it.
        followed = tuple(signals) if "speed" in signals else (*signals, "speed")
        self._speed_column = followed.index("speed")
        self._followed = [_Channel(name, rate_hz) for name in followed]
        self._asked = self._followed[: len(signals)]
        self._ticks_driven = 0

    @property
    def frozen_seconds(self) -> dict[str, float]:
        """For how long each signal has been withheld as frozen so far."""
        return {channel.name: channel.frozen_ticks / self._rate_hz for channel in self._asked}

    def push(self, block: SignalBlock) -> Floats:
        """A row for each of the block's ticks, and a column for each signal."""
        ticks, find = block.ticks(self._rate_hz), block.samples.get
        if not ticks:
            for channel in self._followed:
                channel.keep(find(channel.name))
            return np.empty((0, len(self._asked)))
        if len(ticks) > _FEW_TICKS:
            return self._rows(block, ticks)
        ticks_us, rows = [tick * MICROSECONDS // self._rate_hz for tick in ticks], []
        columns = [each.at_few_ticks(find(each.name), ticks_us) for each in self._followed]
        for held in zip(*columns, strict=True):
            self._ticks_driven += held[self._speed_column] > STANDSTILL_SPEED
            driven, pairs = self._ticks_driven, zip(self._asked, held, strict=False)
            rows.append([channel.unless_frozen(value, driven) for channel, value in pairs])
        return np.array(rows)

    def _rows(self, block: SignalBlock, ticks: range) -> Floats:
        ticks_us = np.arange(ticks.start, ticks.stop) * MICROSECONDS // self._rate_hz
        held = {
            column: channel.at_ticks(block.samples.get(channel.name), ticks_us)
            for column, channel in enumerate(self._followed)
            if channel.name in block.samples or channel.has_value or channel.name == "speed"
        }
        driven = (held[self._speed_column] > STANDSTILL_SPEED).cumsum() + self._ticks_driven
        self._ticks_driven = driven.item(-1)
        rows = np.full((len(ticks), len(self._asked)), nan)
        for column, channel in enumerate(self._asked):
            if column in held:
                channel.blank_frozen(held[column], driven)
                rows[:, column] = held[column]
        return rows
