"""The new samples of many trips in one sorted array, and the extractors that work on them."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from functools import cache, lru_cache
from itertools import chain, count
from operator import attrgetter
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
_SIGNALS = attrgetter("signals")


class Packed(Protocol):
    """Samples as the bus carries them: the first `counts[0]` are of `signals[0]`, and so on."""

    @property
    def signals(self) -> tuple[str, ...]: ...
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


class _Spans:
    """Gives each signal of each trip a span of keys, in which a sample lies at its time."""

    def __init__(self, trips: tuple[tuple[tuple[str, ...], ...], ...]) -> None:
        """For each trip, the signals of each of its parts."""
        # Number 0 stands for any signal that none of the trips has.
        self._numbers = numbers = defaultdict[str, int](count(1).__next__)
        numbered = cache(
            lambda signals: np.array([numbers[n] for n in signals], np.int64).tobytes()
        )
        runs = [b"".join(map(numbered, parts)) for parts in trips]
        self.width = _NEVER_US // (len(trips) * (len(numbers) + 1))
        self._trips = np.arange(len(trips)) * (self.width * (len(numbers) + 1))
        self.starts = np.frombuffer(b"".join(runs), np.int64) * self.width
        """Of the span of each signal of each part."""
        self.starts += self._trips.repeat([len(own) // self.starts.itemsize for own in runs])
        self.are_in_order = not np.count_nonzero(self.starts[1:] < self.starts[:-1])
        self._asked: dict[tuple[str, ...], Times] = {}

    def starts_of(self, signals: tuple[str, ...]) -> Times:
        """Indexed by trip and signal, with a last axis of one."""
        if (starts := self._asked.get(signals)) is None:
            within = np.array([[self._numbers.get(name, 0) * self.width] for name in signals])
            starts = self._asked[signals] = self._trips[:, None, None] + within
        return starts


# A lone vehicle's blocks have the same few lists of signals over and over.
_spans = lru_cache(maxsize=8)(_Spans)


class BlockBatch:
    """Finds the samples on either side of given moments, for all trips and signals in one search.

    No samples are kept from one block to the next. Instead a search covers a few moments more than
    are due, of which the last lies beyond the block, and keeps what it found for those in `found`.
    The next block's search begins with the same moments. So a trip's state has a fixed size,
    whatever its signals' rates.
    """

    def __init__(self, trips: Sequence[Sequence[Packed]], ticks: Sequence[range]) -> None:
        """Each trip has its new samples, the oldest first, and the same number of `ticks`."""
        self.tick_count = len(ticks[0])
        self.first_ticks = np.array([own.start for own in ticks])[:, None, None]
        self._rows: slice | NDArray[np.intp] = slice(None)
        self._spans = _spans(tuple([tuple(map(_SIGNALS, parts)) for parts in trips]))
        parts = list(chain.from_iterable(trips))
        counts = np.fromiter(chain.from_iterable([part.counts for part in parts]), np.intp)
        self._keys = np.concatenate([_FIRST_KEY, *[part.times_us for part in parts], _LAST_KEY])
        self._keys[1:-1] += self._spans.starts.repeat(counts)
        self._values = np.concatenate([_NAN, *[part.values for part in parts], _NAN])
        if not self._spans.are_in_order:
            order = self._keys.argsort(kind="stable")
            self._keys, self._values = self._keys[order], self._values[order]

    def only(self, places: Sequence[int]) -> "BlockBatch":
        """Some of a whole batch's trips, in rising order."""
        if len(places) == len(self.first_ticks):
            return self
        some = copy(self)
        some._rows = np.array(places)
        some.first_ticks = self.first_ticks[some._rows]
        return some

    def search(self, signals: tuple[str, ...], moments_us: Times) -> "Neighbours":
        """`moments_us` is indexed by trip, signal and moment, or can be broadcast to that."""
        starts = self._spans.starts_of(signals)[self._rows]
        places = self._keys.searchsorted(starts + moments_us, "right")
        return Neighbours(self._keys, self._values, starts, self._spans.width, places)


class Neighbours(NamedTuple):
    """The result of a search. Its methods give times and values for the moments that are due.

    Their `found` has a record for each trip and signal.
    """

    keys: Times
    values: Values
    span_starts: Times
    span_width: int
    places: NDArray[np.intp]

    def latest(self, found: State) -> tuple[Times, Values]:
        """The last sample at or before each moment. Without one it is NaN, and long ago."""
        places = self.places - 1
        times_us = self.keys[places] - self.span_starts
        return _merged(found, times_us, self.values[places], keep=times_us < 0)

    def following(self, found: State) -> tuple[Times, Values]:
        """The first sample after each moment. Until one has come it is NaN, and far ahead."""
        times_us = self.keys[self.places] - self.span_starts
        keep = times_us >= self.span_width
        keep[..., : found["values"].shape[-1]] |= found["times_us"] < _NEVER_US
        return _merged(found, times_us, self.values[self.places], keep)


def _merged(
    found: State, times_us: Times, values: Values, keep: NDArray[np.bool_]
) -> tuple[Times, Values]:
    """Where `keep` is true, what was `found` stands. Its last moment stands for all later ones."""
    found_us, found_values = found["times_us"], found["values"]
    due = keep.shape[-1] - found_us.shape[-1]
    if np.count_nonzero(keep):
        moments = np.arange(keep.shape[-1])
        np.putmask(times_us, keep, found_us.take(moments, axis=-1, mode="clip"))
        np.putmask(values, keep, found_values.take(moments, axis=-1, mode="clip"))
    found_us[:], found_values[:] = times_us[..., due:], values[..., due:]
    return times_us[..., :due], values[..., :due]


RowsT = TypeVar("RowsT", bound=NDArray[Any], covariant=True)


class Kernel(Protocol[RowsT]):
    """The work of an extractor, for all trips of a batch."""

    @property
    def rate_hz(self) -> int: ...
    @property
    def signals(self) -> Sequence[str]:
        """All that it can read."""

    def push(self, state: State, blocks: BlockBatch) -> RowsT:
        """Indexed by trip, tick and column. There may be no ticks."""


KernelT = TypeVar("KernelT", bound=Kernel[Any], covariant=True)


class _OneSignal(NamedTuple):
    signals: tuple[str]
    counts: tuple[int]
    times_us: Times
    values: Values


class BatchedExtractor(Batched[KernelT]):
    """An extractor that the features service runs for all trips with the same kernel at once."""

    def push(self: "BatchedExtractor[Kernel[RowsT]]", block: SignalBlock) -> RowsT:
        """An array with a row for each of the block's ticks."""
        parts = [
            _OneSignal((name,), (len(own.values),), own.times_us, own.values)
            for name in dict.fromkeys(self.kernel.signals)
            if (own := block.samples.get(name)) is not None
        ]
        self.prepare(parts)
        blocks = BlockBatch([parts], [block.ticks(self.kernel.rate_hz)])
        features: RowsT = self.finish(push_together([self], blocks)[0])
        return features

    def prepare(self, parts: Sequence[Packed]) -> None:
        """Sees the trip's new samples before the batches are formed, and may change its kernel."""

    def finish(self, rows: NDArray[Any]) -> Any:
        """The trip's features, given its rows of the kernel's result."""
        return rows


def push_together(extractors: Sequence[BatchedExtractor[Any]], blocks: BlockBatch) -> NDArray[Any]:
    """The result of the kernel that the extractors share, with `blocks` in their order."""
    with Stacked(extractors) as state:
        rows: NDArray[Any] = extractors[0].kernel.push(state, blocks)
    return rows
