"""The new samples of many trips in one sorted array, and the extractors that work on them."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from itertools import chain, count
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from driveprint.batching import Batched, Stacked, State, record
from driveprint.recordings.trip import SignalBlock

Times = NDArray[np.int64]
Values = NDArray[np.float32]

_NEVER_US = 1 << 60
_FIRST_KEY, _LAST_KEY = np.array([-_NEVER_US]), np.array([2 * _NEVER_US])
_NAN = np.full(1, np.nan, np.float32)


class Packed(Protocol):
    """Samples as the bus carries them: the first `counts[0]` are of `signals[0]`, and so on."""

    @property
    def signals(self) -> Sequence[str]: ...
    @property
    def counts(self) -> Sequence[int]: ...
    @property
    def times_us(self) -> Times: ...
    @property
    def values(self) -> Values: ...


def none_before(moments: int) -> State:
    """The state in which `BlockBatch.latest` starts, for one signal."""
    return record(times_us=np.full(moments, -_NEVER_US), values=_NAN.repeat(moments))


def none_after(moments: int) -> State:
    """The state in which `BlockBatch.following` starts, for one signal."""
    return record(times_us=np.full(moments, _NEVER_US), values=_NAN.repeat(moments))


class BlockBatch:
    """Finds the samples on either side of given moments, for all trips and signals in one search.

    Each signal of each trip has a span of keys to itself, in which a sample lies at its time.

    No samples are kept from one block to the next. Instead a search covers a few moments more than
    are due, of which the last lies beyond the block, and keeps what it found for those in `found`.
    The next block's search begins with the same moments. So a trip's state has a fixed size,
    whatever its signals' rates.
    """

    def __init__(self, trips: Sequence[Sequence[Packed]], ticks: Sequence[range]) -> None:
        """Each trip has its new samples, the oldest first, and the same number of `ticks`."""
        self.tick_count = len(ticks[0])
        self.first_ticks = np.array([own.start for own in ticks])[:, None, None]
        parts = list(chain.from_iterable(trips))
        # Number 0 stands for any signal that none of the trips has.
        self._numbers = numbers = defaultdict[str, int](count(1).__next__)
        names = chain.from_iterable([part.signals for part in parts])
        zeros = np.fromiter(map(numbers.__getitem__, names), np.int64)
        self._span = _NEVER_US // (len(trips) * (len(numbers) + 1))
        trip_span = self._span * (len(numbers) + 1)
        self._trip_zeros = np.arange(0, len(trips) * trip_span, trip_span)
        zeros *= self._span
        zeros += self._trip_zeros.repeat([sum([len(p.signals) for p in own]) for own in trips])
        counts = np.fromiter(chain.from_iterable([part.counts for part in parts]), np.intp)
        self._keys = np.concatenate([_FIRST_KEY, *[part.times_us for part in parts], _LAST_KEY])
        self._keys[1:-1] += zeros.repeat(counts)
        self._values = np.concatenate([_NAN, *[part.values for part in parts], _NAN])
        if np.count_nonzero(zeros[1:] < zeros[:-1]):
            order = self._keys.argsort(kind="stable")
            self._keys, self._values = self._keys[order], self._values[order]

    def only(self, places: Sequence[int]) -> "BlockBatch":
        """The batch of some of the trips."""
        some, rows = copy(self), np.array(places)
        some.first_ticks, some._trip_zeros = self.first_ticks[rows], self._trip_zeros[rows]
        return some

    def search(self, signals: Sequence[str], moments_us: Times) -> "Neighbours":
        """`moments_us` is indexed by trip, signal and moment, or can be broadcast to that."""
        spans = np.array([self._numbers.get(name, 0) * self._span for name in signals])
        zeros = np.add.outer(self._trip_zeros, spans)[..., None]
        places = self._keys.searchsorted(zeros + moments_us, "right")
        return Neighbours(self._keys, self._values, zeros, places, self._span)


class Neighbours(NamedTuple):
    """The result of a search. Its methods give times and values for the moments that are due.

    Their `found` has a record for each trip and signal.
    """

    keys: Times
    values: Values
    zeros: Times
    places: NDArray[np.intp]
    span: int

    def latest(self, found: State) -> tuple[Times, Values]:
        """The last sample at or before each moment. Without one it is NaN, and long ago."""
        places = self.places - 1
        times_us = self.keys.take(places) - self.zeros
        return _merged(found, times_us, self.values.take(places), keep=times_us < 0)

    def following(self, found: State) -> tuple[Times, Values]:
        """The first sample after each moment. Until one has come it is NaN, and far ahead."""
        times_us = self.keys.take(self.places) - self.zeros
        keep = times_us > self.span // 2
        keep[..., : found["values"].shape[-1]] |= found["times_us"] < _NEVER_US
        return _merged(found, times_us, self.values.take(self.places), keep)


def _merged(
    found: State, times_us: Times, values: Values, keep: NDArray[np.bool_]
) -> tuple[Times, Values]:
    """Where `keep` is true, what was `found` stands. Its last moment stands for all later ones."""
    found_us, found_values, moments = found["times_us"], found["values"], np.arange(keep.shape[-1])
    np.putmask(times_us, keep, found_us.take(moments, axis=-1, mode="clip"))
    np.putmask(values, keep, found_values.take(moments, axis=-1, mode="clip"))
    due = len(moments) - found_us.shape[-1]
    found_us[:], found_values[:] = times_us[..., due:], values[..., due:]
    return times_us[..., :due], values[..., :due]


class Kernel(Protocol):
    @property
    def rate_hz(self) -> int: ...
    @property
    def signals(self) -> Sequence[str]:
        """All that it can read."""

    def push(self, state: State, blocks: BlockBatch) -> NDArray[Any]:
        """Indexed by trip, tick and column. There may be no ticks."""


KernelT = TypeVar("KernelT", bound=Kernel)


class _OneSignal(NamedTuple):
    signals: tuple[str]
    counts: tuple[int]
    times_us: Times
    values: Values


class BatchedExtractor(Batched[KernelT]):
    """An extractor that the features service runs for all trips with the same kernel at once."""

    def push(self, block: SignalBlock) -> NDArray[Any]:
        """An array with a row for each of the block's ticks."""
        parts = [
            _OneSignal((name,), (len(own.values),), own.times_us, own.values)
            for name in dict.fromkeys(self.kernel.signals)
            if (own := block.samples.get(name)) is not None
        ]
        self.prepare(parts)
        blocks = BlockBatch([parts], [block.ticks(self.kernel.rate_hz)])
        return self.finish(push_together([self], blocks)[0])

    def prepare(self, parts: Sequence[Packed]) -> None:
        """Sees the trip's new samples before the batches are formed, and may change its kernel."""

    def finish(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The trip's features, given its rows of the kernel's result."""
        return rows


def push_together(extractors: Sequence[BatchedExtractor[Any]], blocks: BlockBatch) -> NDArray[Any]:
    """The result of the kernel that the extractors share, with `blocks` in their order."""
    with Stacked(extractors) as state:
        rows: NDArray[Any] = extractors[0].kernel.push(state, blocks)
    return rows
