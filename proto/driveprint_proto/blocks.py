"""A block of samples on the wire: two arrays for all signals, checked before any logic sees them.

On a live block each call to numpy costs more than its work, so nothing here is done by signal.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec.structs import force_setattr
from numpy.typing import NDArray

from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE, MOST_OWN_SIGNALS
from driveprint_proto.metrics import IMPOSSIBLE_SAMPLES

MAX_BLOCK_S = 600
SIGNAL_NAMES = tuple(CATALOGUE)

_MAX_BLOCK_US = MAX_BLOCK_S * MICROSECONDS
_MAX_TRIP_US = 30 * 24 * 3600 * MICROSECONDS
_SAMPLES_IN_A_LIVE_BLOCK = 512
_MISCOUNTED = "the counts add up to the number of times and of values"


def check_span(start_us: int, until_us: int) -> None:
    if not 0 <= start_us < until_us <= min(start_us + _MAX_BLOCK_US, _MAX_TRIP_US):
        raise ValueError(f"a block runs forward, for at most {MAX_BLOCK_S} s")


def _any(mask: NDArray[np.bool_]) -> bool:
    """Many times quicker than `mask.any()` on a live block."""
    return 1 in mask.tobytes()


class Layout(NamedTuple):
    """For each sample of a block: its signal's place in `SIGNAL_NAMES` + `own`, and its range."""

    places: NDArray[np.uint8]
    lows: NDArray[np.float32]
    highs: NDArray[np.float32]
    offsets_us: NDArray[np.int64]
    """Added to the times, these put one signal after another."""
    spans: dict[str, slice]
    own: tuple[str, ...]
    """The signals outside the catalogue, which the message checks against the trip's setup."""
    signals: tuple[str, ...]
    counts: tuple[int, ...]


def _layout(signals: tuple[str, ...], counts: tuple[int, ...], samples: int) -> Layout:
    if len(signals) != len(counts) or min(counts, default=0) < 0:
        raise ValueError("each signal has a count")
    if sum(counts) != samples:
        raise ValueError(_MISCOUNTED)
    own = tuple(name for name in signals if name not in CATALOGUE)
    if len(set(signals)) < len(signals) or len(own) > MOST_OWN_SIGNALS:
        raise ValueError("a signal is named twice, or too many are not in the catalogue")
    names = SIGNAL_NAMES + own
    repeats = np.array(counts, np.intp)
    return Layout(
        np.array([names.index(name) for name in signals], np.uint8).repeat(repeats),
        np.array([CATALOGUE[name].low for name in signals], np.float32).repeat(repeats),
        np.array([CATALOGUE[name].high for name in signals], np.float32).repeat(repeats),
        (np.arange(len(signals)) * _MAX_BLOCK_US).repeat(repeats),
        _spans(signals, counts),
        own,
        signals,
        counts,
    )


def _spans(signals: Iterable[str], counts: Iterable[int]) -> dict[str, slice]:
    edges = zip(signals, pairwise(accumulate(counts, initial=0)), strict=False)
    return {name: slice(start, end) for name, (start, end) in edges if start < end}


_remembered_layout = lru_cache(maxsize=256)(_layout)


class _Unpacked(Mapping[str, Samples]):
    """Cuts out a signal only when it is asked for, since an app reads few of those in a block."""

    def __init__(
        self, spans: dict[str, slice], times_us: NDArray[np.int64], values: NDArray[np.float32]
    ) -> None:
        self._spans, self._times_us, self._values = spans, times_us, values

    def __getitem__(self, name: str) -> Samples:
        span = self._spans[name]
        return Samples(self._times_us[span], self._values[span])

    def get(self, name: str, default: Any = None) -> Any:
        """Without the exception that `Mapping.get` raises and catches for each absent signal."""
        return self[name] if name in self._spans else default

    def __contains__(self, name: object) -> bool:
        return name in self._spans

    def __iter__(self) -> Iterator[str]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)


def by_signal(
    places: NDArray[np.uint8],
    times_us: NDArray[np.int64],
    values: NDArray[np.float32],
    own: Sequence[str],
) -> Mapping[str, Samples]:
    """Sorts out the samples of several blocks, given their `PackedBlock.places`."""
    order = places.argsort(kind="stable")
    return _Unpacked(
        _spans((*SIGNAL_NAMES, *own), np.bincount(places).tolist()), times_us[order], values[order]
    )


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
        values = [part.values for part in parts]
        return cls(
            block.start_us,
            block.until_us,
            tuple(block.samples),
            tuple(map(len, values)),
            np.concatenate([part.times_us for part in parts] or [np.empty(0, np.int64)]),
            np.concatenate(values or [np.empty(0, np.float32)]),
        )

    def __post_init__(self) -> None:
        check_span(self.start_us, self.until_us)
        if self.times_us.dtype != np.int64:
            if self.times_us.dtype.kind not in "iu":
                raise ValueError("times are whole microseconds, in an array of integers")
            force_setattr(self, "times_us", self.times_us.astype(np.int64))
        if self.values.dtype != np.float32:
            with np.errstate(over="ignore"):
                force_setattr(self, "values", self.values.astype(np.float32))
        times_us, values = self.times_us, self.values
        if values.ndim != 1 or times_us.shape != values.shape:
            raise ValueError(_MISCOUNTED)
        _, lows, highs, offsets_us, _, _, signals, counts = self.layout()
        # Alike blocks then share these, so they take less memory and are quicker to compare.
        force_setattr(self, "signals", signals)
        force_setattr(self, "counts", counts)
        if not len(times_us):
            return
        if _any(values < lows) or _any(values > highs):
            self._blank((values < lows) | (values > highs))
        first_us, last_us = times_us.item(times_us.argmin()), times_us.item(times_us.argmax())
        ordered = times_us + offsets_us
        if first_us < self.start_us or last_us >= self.until_us or _any(ordered[1:] < ordered[:-1]):
            self._put_in_order()

    def _blank(self, impossible: NDArray[np.bool_]) -> None:
        """One impossible sample must not cost the others of its block."""
        IMPOSSIBLE_SAMPLES.inc(int(impossible.sum()))
        force_setattr(self, "values", np.where(impossible, np.float32("nan"), self.values))

    def _put_in_order(self) -> None:
        """Sort each signal's samples by time, and leave out those that lie outside the block."""
        inside = np.flatnonzero((self.start_us <= self.times_us) & (self.times_us < self.until_us))
        if not len(inside):
            raise ValueError("every sample lies outside its block")
        IMPOSSIBLE_SAMPLES.inc(len(self.values) - len(inside))
        offsets_us = self.layout().offsets_us[inside]
        kept = inside[(self.times_us[inside] + offsets_us).argsort(kind="stable")]
        counts = np.bincount(offsets_us // _MAX_BLOCK_US, minlength=len(self.signals))
        force_setattr(self, "counts", tuple(counts.tolist()))
        force_setattr(self, "times_us", self.times_us[kept])
        force_setattr(self, "values", self.values[kept])

    def layout(self) -> Layout:
        is_small = (samples := len(self.values)) <= _SAMPLES_IN_A_LIVE_BLOCK
        return (_remembered_layout if is_small else _layout)(self.signals, self.counts, samples)

    def places(self, own: list[str]) -> NDArray[np.uint8]:
        """Each sample's signal, as a place in `SIGNAL_NAMES` + `own`. New names join `own`."""
        if not (layout := self.layout()).own:
            return layout.places
        own += [name for name in layout.own if name not in own]
        moved = [len(SIGNAL_NAMES) + own.index(name) for name in layout.own]
        return np.array([*range(len(SIGNAL_NAMES)), *moved], np.uint8)[layout.places]

    def check_own_signals(self, origins: Mapping[str, Origin]) -> None:
        """Raise `ValueError` unless each one outside the catalogue is declared. Apply its range."""
        layout = self.layout()
        for name in layout.own:
            if name not in origins or not (signal := origins[name].declared):
                raise ValueError("a signal is neither in the catalogue nor declared by the trip")
            values = self.values[span := layout.spans.get(name, slice(0))]
            outside = (values < np.float32(signal.low)) | (values > np.float32(signal.high))
            if _any(outside):
                impossible = np.zeros(len(self.values), bool)
                impossible[span] = outside
                self._blank(impossible)

    def unpacked(self) -> SignalBlock:
        samples = _Unpacked(self.layout().spans, self.times_us, self.values)
        return SignalBlock(self.start_us, self.until_us, samples)


def unpacked_as_one(blocks: Sequence[PackedBlock]) -> SignalBlock:
    """Of blocks that follow each other."""
    if len(blocks) == 1:
        return blocks[0].unpacked()
    own: list[str] = []
    parts = [(block.places(own), block.times_us, block.values) for block in blocks]
    places, times_us, values = map(np.concatenate, zip(*parts, strict=True))
    samples = by_signal(places, times_us, values, own)
    return SignalBlock(blocks[0].start_us, blocks[-1].until_us, samples)
