"""CAN frames in batches, as every log format and live source delivers them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Integers

MAX_STANDARD_ID = 0x7FF
MAX_EXTENDED_ID = 0x1FFFFFFF
EXTENDED = 1 << 31
"""Added to a 29-bit id, as in a DBC, to tell it from the 11-bit id of the same number."""
ERROR_FRAME, REMOTE_FRAME = "error frame", "remote frame"


@dataclass(frozen=True)
class CanFrames:
    """Data frames in the order of their arrival, one a row."""

    times_us: NDArray[np.int64]
    ids: NDArray[np.int64]
    data: NDArray[np.uint8]
    """As wide as the longest frame at least. Bytes past a frame's length mean nothing."""
    lengths: Integers | NDArray[np.uint8]
    extended: NDArray[np.bool_] | None = None
    """Which ids have 29 bits. By default, those that do not fit in 11."""
    buses: Integers | None = None
    """Each frame's place in `bus_names`. By default the first."""
    bus_names: tuple[str, ...] = ("can0",)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "CanFrames":
        return replace(
            self,
            times_us=self.times_us[rows],
            ids=self.ids[rows],
            data=self.data[rows],
            lengths=self.lengths[rows],
            extended=None if self.extended is None else self.extended[rows],
            buses=None if self.buses is None else self.buses[rows],
        )

    def keys(self) -> NDArray[np.int64]:
        """Each frame's id, with `EXTENDED` where it applies."""
        extended = self.ids > MAX_STANDARD_ID if self.extended is None else self.extended
        return self.ids + extended * EXTENDED


def distinct(numbers: NDArray[np.integer]) -> list[int]:
    """As `np.unique`, which hashes, and is several times slower for a few values often repeated."""
    ordered = np.sort(numbers)
    return [*ordered[:1].tolist(), *ordered[1:][ordered[1:] != ordered[:-1]].tolist()]


def no_value_reason(signal: str) -> str:
    """What codes for "error" or "not available" are counted under."""
    return f"code for no {signal}"


def key_text(key: int) -> str:
    return f"{key - EXTENDED:08X}" if key & EXTENDED else f"{key:03X}"


class BusNames:
    """Numbers one log's buses as they come, so that its batches agree."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._numbers)

    def number(self, name: object) -> int:
        return self._numbers.setdefault(str(name), len(self._numbers))

    def numbers(self, channels: Integers) -> Integers:
        """For buses that a format knows by small numbers."""
        table = np.zeros(int(channels.max(initial=0)) + 1, np.int64)
        for channel in np.flatnonzero(np.bincount(channels)).tolist():
            table[channel] = self.number(channel)
        return table[channels]


def join_frames(batches: Sequence[CanFrames]) -> CanFrames:
    """One batch from several of one log."""
    if len(batches) == 1:
        return batches[0]
    width = max(batch.data.shape[1] for batch in batches)
    keys = np.concatenate([batch.keys() for batch in batches])
    return CanFrames(
        np.concatenate([batch.times_us for batch in batches]),
        keys & MAX_EXTENDED_ID,
        np.concatenate([_widened(batch.data, width) for batch in batches]),
        np.concatenate([batch.lengths for batch in batches], dtype=np.int64),
        keys >= EXTENDED,
        np.concatenate([np.zeros(len(b), int) if b.buses is None else b.buses for b in batches]),
        max((batch.bus_names for batch in batches), key=len),
    )


def _widened(data: NDArray[np.uint8], width: int) -> NDArray[np.uint8]:
    return data if data.shape[1] == width else np.pad(data, ((0, 0), (0, width - data.shape[1])))
