"""Resampling of signals to one rate, by holding each one's latest sample."""

from collections.abc import Mapping, Sequence
from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

_NO_SAMPLES = Samples(np.empty(0, np.int64), np.empty(0, np.float32))
_MISSING = Samples(np.zeros(1, np.int64), np.full(1, nan, np.float32))


class Resampler:
    """Gives each tick the latest sample at or before it, or NaN if that is stale or frozen.

    Holding, unlike averaging, makes a fast and a slow logger look alike at the slower rate, and
    never looks ahead. How the samples are cut into blocks does not change the result.

    A live block has only a tick or two, so its cost lies in the number of NumPy calls. All signals
    are therefore handled together, in arrays with a row for each signal.
    """

    def __init__(
        self, signals: Sequence[str], rate_hz: int, origins: Mapping[str, Origin] | None = None
    ) -> None:
        """A trip's `origins` say how soon the user's own signals go stale."""
        self._rate_hz, self._signals = rate_hz, tuple(signals)
        # A signal can only freeze while the car moves, so speed is followed even if not asked for.
        self._followed = self._signals if "speed" in signals else (*signals, "speed")
        self._speed_row = self._followed.index("speed")
        known = [
            origins[n].signal(n) if origins and n in origins else CATALOGUE[n]
            for n in self._followed
        ]
        self._stale_after_us = np.array([[round(s.stale_after_s * MICROSECONDS)] for s in known])
        self._frozen_after_ticks = np.array([[(s.frozen_after_s or inf) * rate_hz] for s in known])
        # A hybrid drives on with its engine off.
        self._resting_values = np.array([[0 if s.name == "engine_speed" else nan] for s in known])
        self._latest = [_MISSING] * len(known)
        self._previous_values = np.full((len(known), 1), nan)
        self._changed_at = np.zeros((len(known), 1), np.int64)
        self._ticks_driven = 0
        self._frozen_ticks = np.zeros(len(known), np.int64)

    @property
    def frozen_seconds(self) -> dict[str, float]:
        """For how long each signal has been withheld as frozen so far."""
        seconds = (self._frozen_ticks / self._rate_hz).tolist()
        return dict(zip(self._signals, seconds, strict=False))

    def push(self, block: SignalBlock) -> Floats:
        """An array with a row for each of the block's ticks, and a column for each signal."""
        earlier, arrived = self._latest, [block.samples.get(n, _NO_SAMPLES) for n in self._followed]
        self._latest = [
            n if len(n.values) else old for old, n in zip(earlier, arrived, strict=True)
        ]
        if not (ticks := block.ticks(self._rate_hz)):
            return np.empty((0, len(self._signals)))
        ticks_us = np.arange(ticks.start * MICROSECONDS, ticks.stop * MICROSECONDS, MICROSECONDS)
        held = self._held(earlier, arrived, ticks_us // self._rate_hz)
        self._blank_frozen(held)
        return held[: len(self._signals)].T.copy()

    def _held(
        self, earlier: list[Samples], arrived: list[Samples], ticks_us: NDArray[np.int64]
    ) -> Floats:
        """Looks the ticks up in one array of each signal's last earlier sample and new ones."""
        times_us: list[NDArray[np.int64]] = []
        values: list[NDArray[np.float32]] = []
        counts, starts, start = [], [], 0
        for old, new in zip(earlier, arrived, strict=True):
            times_us += (old.times_us[-1:], new.times_us)
            values += (old.values[-1:], new.values)
            counts.append(new.times_us.searchsorted(ticks_us, "right"))
            starts.append(start)
            start += 1 + len(new.values)
        places = np.array(counts)
        places += np.array(starts)[:, None]
        held: Floats = np.concatenate(values).take(places).astype(float)
        held[ticks_us - np.concatenate(times_us).take(places) > self._stale_after_us] = nan
        return held

    def _blank_frozen(self, held: Floats) -> None:
        """The time without a change is counted in ticks of driving, not of standing."""
        driven = (held[self._speed_row] > STANDSTILL_SPEED).cumsum()
        driven += self._ticks_driven
        values = np.concatenate((self._previous_values, held), axis=1)
        changed = held != values[:, :-1]
        changed |= held == self._resting_values
        changed_at = np.maximum.accumulate(np.where(changed, driven, self._changed_at), axis=1)
        self._previous_values, self._changed_at = values[:, -1:], changed_at[:, -1:]
        self._ticks_driven = driven.item(-1)
        frozen = driven - changed_at > self._frozen_after_ticks
        if np.count_nonzero(frozen):
            held[frozen] = nan
            self._frozen_ticks += frozen.sum(axis=1)
