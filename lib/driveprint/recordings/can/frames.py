"""CAN frames in batches, as every log format and live source delivers them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Integers
from driveprint.recordings.recording import MICROSECONDS

if TYPE_CHECKING:
    import can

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


def join_frames(batches: Sequence[CanFrames]) -> CanFrames:
    """One batch from several of one log."""
    if len(batches) == 1:
        return batches[0]
    width = max(batch.data.shape[1] for batch in batches)
    keys = np.concatenate([batch.keys() for batch in batches])
    return CanFrames(
        np.concatenate([batch.times_us for batch in batches]),
        keys & MAX_EXTENDED_ID,
        np.concatenate([np.pad(b.data, ((0, 0), (0, width - b.data.shape[1]))) for b in batches]),
        np.concatenate([batch.lengths for batch in batches]),
        keys >= EXTENDED,
        np.concatenate([np.zeros(len(b), int) if b.buses is None else b.buses for b in batches]),
        max((batch.bus_names for batch in batches), key=len),
    )


def frames_of(
    messages: Sequence["can.Message"], skipped: Counter[str]
) -> tuple[CanFrames, list["can.Message"]]:
    """The data frames among python-can's messages, as a batch on one bus and as they came."""
    kept = [m for m in messages if not (m.is_error_frame or m.is_remote_frame)]
    if len(kept) < len(messages):
        errors = sum(message.is_error_frame for message in messages)
        skipped.update({ERROR_FRAME: errors, REMOTE_FRAME: len(messages) - len(kept) - errors})
    payloads = [message.data for message in kept]
    lengths = np.fromiter(map(len, payloads), np.int64, len(kept))
    width = max(int(lengths.max(initial=0)), 8)
    data = b"".join([payload.ljust(width, b"\0") for payload in payloads])
    seconds = np.array([message.timestamp for message in kept], float)
    frames = CanFrames(
        (seconds * MICROSECONDS).round().astype(np.int64),
        np.array([message.arbitration_id for message in kept], np.int64),
        np.frombuffer(data, np.uint8).reshape(-1, width),
        lengths,
        np.array([message.is_extended_id for message in kept], bool),
    )
    return frames, kept
