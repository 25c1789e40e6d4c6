"""The virtual car's CAN bus. The same DBC and mapping pack its frames and decode them."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.outputs import Output, OutputKind, starts_like
from driveprint.recordings.can.dbc import load_dbc
from driveprint.recordings.can.decoding import CanDecoder
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.mapping import load_mapping
from driveprint.recordings.recording import MICROSECONDS
from driveprint.virtual_car.sensors import SIGNALS, SILENT

DBC_PATH = Path(__file__).with_name("car.dbc")
MAPPING_PATH = Path(__file__).with_name("mapping.toml")
# A real log's clock is the calendar's, and does not start at zero.
SIMULATED_LOG = OutputKind(
    "a log that `simulate` wrote", starts_like(rb"\(0{10}\.\d{6}\) vcan0 100#"), private=False
)

_FRAME_BYTES = 8


class _Slot(NamedTuple):
    """Where a signal goes in its frame. All of the DBC's are little-endian, with no offset."""

    frame_id: int
    start: int
    mask: int
    si_step: float
    lowest: int
    highest: int


class CanBus:
    def __init__(self) -> None:
        self._dbc, self._mapping = load_dbc(DBC_PATH), load_mapping(MAPPING_PATH)
        slots = map(self._slot, SIGNALS)
        ids, self._starts, self._masks, self._steps, self._lowest, self._highest = (
            np.array(column) for column in zip(*slots, strict=True)
        )
        self._ids = np.unique(ids)
        self._carries = (ids[:, None] == self._ids).astype(np.int64)

    def decoder(self) -> CanDecoder:
        return CanDecoder(self._dbc, self._mapping)

    def pack(self, times_us: NDArray[np.int64], rows: NDArray[np.float64]) -> CanFrames:
        """For each row of `SIGNALS`, every message that is not silent. NaN is the highest value."""
        codes = np.maximum(np.fmin(np.rint(rows / self._steps), self._highest), self._lowest)
        fields = (codes.astype(np.int64) & self._masks) << self._starts
        # Fields do not overlap, so their sum is the payload.
        payloads = (fields @ self._carries).astype("<i8")
        steps, messages = np.nonzero((rows == SILENT) @ self._carries == 0)
        return CanFrames(
            times_us=times_us[steps],
            ids=self._ids[messages],
            data=payloads[steps, messages].view(np.uint8).reshape(-1, _FRAME_BYTES),
            lengths=np.full(len(steps), _FRAME_BYTES),
        )

    def _slot(self, name: str) -> _Slot:
        rule = self._mapping.rules[name]
        message, signal = self._dbc.find(rule.sources[0])
        factor = rule.factor(name, signal.unit)
        assert factor is not None
        lowest, highest = (round((x or 0) / signal.scale) for x in (signal.minimum, signal.maximum))
        mask = (1 << signal.length) - 1
        return _Slot(message.frame_id, signal.start, mask, signal.scale * factor, lowest, highest)


@cache
def can_bus() -> CanBus:
    """It holds nothing of a drive, so all drives share one and the DBC is parsed once."""
    return CanBus()


def write_candump(output: Output, blocks: Iterable[CanFrames]) -> None:
    """As `candump -l` writes it, with times from the drive's start."""
    with output.open() as log:
        for frames in blocks:
            rows = zip(frames.times_us.tolist(), frames.ids.tolist(), frames.data, strict=True)
            lines = (
                f"({time_us / MICROSECONDS:017.6f}) vcan0 "
                f"{frame_id:03X}#{data.tobytes().hex().upper()}\n"
                for time_us, frame_id, data in rows
            )
            log.write("".join(lines).encode())
