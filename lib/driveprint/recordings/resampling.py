"""Resampling of signals to one rate, by holding each one's latest sample."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import inf, nan

import numpy as np

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.recordings.block_batch import (
    BatchedExtractor,
    BlockBatch,
    Times,
    Values,
    none_before,
)
from driveprint.recordings.recording import MICROSECONDS, Origin
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED, Signal


class SampleAndHold:
    """The kernel of a `Resampler`. Its arrays are indexed by trip, signal and moment."""

    def __init__(self, signals: Sequence[Signal], rate_hz: int, per_tick: int = 1) -> None:
        """`per_tick` evenly spaced moments lead up to each tick, and the last is the tick."""
        self.rate_hz, self._per_tick, self._wanted = rate_hz, per_tick, len(signals)
        # A signal can only freeze while the car moves, so speed is followed even if not asked for.
        if all(signal.name != "speed" for signal in signals):
            signals = [*signals, CATALOGUE["speed"]]
        self.signals = tuple(signal.name for signal in signals)
        self._speed = self.signals.index("speed")
        self._stale_after_us = np.array([[round(s.stale_after_s * MICROSECONDS)] for s in signals])
        self._moments_hz = rate_hz * per_tick
        frozen_after_s = np.array([[s.frozen_after_s or inf] for s in signals])
        self._frozen_after = frozen_after_s * self._moments_hz
        # A hybrid drives on with its engine off.
        self._resting = np.array([[0 if n == "engine_speed" else nan] for n in self.signals], "f4")
        each = record(
            found=none_before(per_tick), previous=np.full(1, nan, "f4"), unchanged=[0], frozen=0
        )
        self.start = record(signals=each.repeat(len(signals)))

    def push(self, state: State, blocks: BlockBatch) -> Floats:
        held = self.held(state, *self.latest(state, blocks))
        return held[:, : self._wanted].transpose(0, 2, 1).astype(np.float64, order="C")

    def latest(self, state: State, blocks: BlockBatch) -> tuple[Times, Values]:
        """The age and the value of the latest sample at each moment."""
        per_tick, due = self._per_tick, blocks.tick_count * self._per_tick
        steps = np.arange((1 - per_tick) * MICROSECONDS, (due + 1) * MICROSECONDS, MICROSECONDS)
        moments_us = (blocks.first_ticks * (per_tick * MICROSECONDS) + steps) // self._moments_hz
        times_us, values = blocks.search(self.signals, moments_us).latest(state["signals"]["found"])
        return moments_us[..., :due] - times_us, values

    def held(self, state: State, ages_us: Times, values: Values) -> Values:
        """The values, with NaN for those that are stale or frozen."""
        held = values.copy()
        held[ages_us > self._stale_after_us] = nan
        if held.size:
            self._blank_frozen(state["signals"], held)
        return held

    def _blank_frozen(self, state: State, held: Values) -> None:
        """The time without a change is counted in moments of driving, not of standing."""
        previous, unchanged_before = state["previous"], state["unchanged"]
        driven = np.add.accumulate(held[:, self._speed, None] > STANDSTILL_SPEED, 2, np.int64)
        changed = held != np.concatenate((previous, held[..., :-1]), axis=2)
        changed |= held == self._resting
        unchanged = driven - np.maximum.accumulate(np.where(changed, driven, -unchanged_before), 2)
        previous[:], unchanged_before[:] = held[..., -1:], unchanged[..., -1:]
        frozen = unchanged > self._frozen_after
        if np.count_nonzero(frozen):
            held[frozen] = nan
            state["frozen"] += frozen.sum(axis=2)


_sample_and_hold = lru_cache(maxsize=256)(SampleAndHold)


class Resampler(BatchedExtractor[SampleAndHold]):
    """Gives each tick the latest sample at or before it, or NaN if that is stale or frozen.

    Holding, unlike averaging, makes a fast and a slow logger look alike at the slower rate, and
    never looks ahead. How the samples are cut into blocks does not change the result. `push` gives
    an array with a row for each of the block's ticks, and a column for each signal.
    """

    def __init__(
        self, signals: Sequence[str], rate_hz: int, origins: Mapping[str, Origin] | None = None
    ) -> None:
        """A trip's `origins` say how soon the user's own signals go stale."""
        self._signals = tuple(signals)
        known = (
            origins[n].signal(n) if origins and n in origins else CATALOGUE[n] for n in signals
        )
        kernel = _sample_and_hold(tuple(known), rate_hz)
        super().__init__(kernel, kernel.start)

    @property
    def frozen_seconds(self) -> dict[str, float]:
        """For how long each signal has been withheld as frozen so far."""
        seconds = (self.state["signals"]["frozen"] / self.kernel.rate_hz).tolist()
        return dict(zip(self._signals, seconds, strict=False))
