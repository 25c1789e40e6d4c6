"""A block of samples on the wire: two arrays for all signals, checked before any logic sees them.

On a live block each call to numpy costs more than its work, so nothing here is done by signal.
"""

from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE

MAX_BLOCK_S = 600
SIGNAL_NAMES = tuple(CATALOGUE)

_MAX_BLOCK_US = MAX_BLOCK_S * MICROSECONDS
_MAX_TRIP_US = 30 * 24 * 3600 * MICROSECONDS
_SAMPLES_IN_A_LIVE_BLOCK = 512


def check_span(start_us: int, until_us: int) -> None:
    if not 0 <= start_us < until_us <= min(start_us + _MAX_BLOCK_US, _MAX_TRIP_US):
        raise ValueError(f"a block runs forward, for at most {MAX_BLOCK_S} s")


class Layout(NamedTuple):
    """For each sample of a block: its signal's place in `SIGNAL_NAMES`, and its range."""

    places: NDArray[np.uint8]
    lows: NDArray[np.float32]
    highs: NDArray[np.float32]
    lanes_us: NDArray[np.int64]
    """Added to the times, these put one signal after another."""


def _layout(signals: tuple[str, ...], counts: tuple[int, ...]) -> Layout:
    if len(set(signals)) < len(signals) or not CATALOGUE.keys() >= set(signals):
        raise ValueError("a signal is named twice, or is not in the catalogue")
    repeats = np.array(counts, np.intp)
    return Layout(
        np.array([SIGNAL_NAMES.index(name) for name in signals], np.uint8).repeat(repeats),
        np.array([CATALOGUE[name].low for name in signals], np.float32).repeat(repeats),
        np.array([CATALOGUE[name].high for name in signals], np.float32).repeat(repeats),
        (np.arange(len(signals)) * _MAX_BLOCK_US).repeat(repeats),
    )


_remembered_layout = lru_cache(maxsize=256)(_layout)


class PackedBlock(msgspec.Struct, frozen=True):
    """The first `counts[0]` samples are those of `signals[0]`, and so on."""

    start_us: int
    until_us: int
    signals: tuple[str, ...]
    counts: tuple[int, ...]
    times_us: NDArray[np.int64]
    values: NDArray[np.float32]

    @classmethod
    def of(cls, block: SignalBlock) -> "PackedBlock":
        parts = block.samples.values()
        return cls(
            block.start_us,
            block.until_us,
            tuple(block.samples),
            tuple([len(part.values) for part in parts]),
            np.concatenate([part.times_us for part in parts] or [np.empty(0, np.int64)]),
            np.concatenate([part.values for part in parts] or [np.empty(0, np.float32)]),
        )

    def __post_init__(self) -> None:
        check_span(self.start_us, self.until_us)
        times_us, values = self.times_us, self.values
        if times_us.dtype != np.int64 or values.dtype != np.float32:
            raise ValueError("samples are int64 times and float32 values")
        if len(self.signals) != len(self.counts) or min(self.counts, default=0) < 0:
            raise ValueError("each signal has a count")
        if not times_us.shape == values.shape == (sum(self.counts),):
            raise ValueError("the counts add up to the number of times and of values")
        _, lows, highs, lanes_us = self.layout()
        # Unsigned, so that a time before the block is a large one too.
        places_us = (times_us - self.start_us).view(np.uint64)
        if np.count_nonzero(places_us >= self.until_us - self.start_us):
            raise ValueError("a sample lies outside its block")
        if np.count_nonzero(values < lows) or np.count_nonzero(values > highs):
            raise ValueError("a value is outside its signal's range")
        in_a_row = times_us + lanes_us
        if np.count_nonzero(in_a_row[1:] < in_a_row[:-1]):
            raise ValueError("a signal's times fall")

    def layout(self) -> Layout:
        is_small = len(self.values) <= _SAMPLES_IN_A_LIVE_BLOCK
        return (_remembered_layout if is_small else _layout)(self.signals, self.counts)

    def unpacked(self) -> SignalBlock:
        times_us, values = self.times_us, self.values
        spans = zip(self.signals, pairwise(accumulate(self.counts, initial=0)), strict=True)
        samples = {name: Samples(times_us[a:b], values[a:b]) for name, (a, b) in spans if a < b}
        return SignalBlock(self.start_us, self.until_us, samples)
