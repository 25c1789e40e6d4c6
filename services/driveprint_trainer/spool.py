"""Holds a trip's samples until it ends, in memory that does not grow with the trip."""

import tempfile
from pathlib import Path

import numpy as np

from driveprint.recordings.trip import SignalBlock
from driveprint_proto.blocks import PackedBlock, by_signal

_ROW = np.dtype([("signal", np.uint8), ("time_us", np.int64), ("value", np.float32)])
_BYTES_IN_MEMORY = 1 << 16


class Spool:
    def __init__(self, folder: Path, start_us: int) -> None:
        # Its file has no name, so a kill leaves nothing behind.
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._start_us = self._until_us = start_us
        self._own_signals: list[str] = []

    def push(self, block: PackedBlock) -> None:
        rows = np.empty(len(block.values), _ROW)
        rows["signal"] = block.places(self._own_signals)
        rows["time_us"], rows["value"] = block.times_us, block.values
        self._file.write(rows.tobytes())
        self._until_us = block.until_us

    def so_far(self) -> SignalBlock:
        self._file.seek(0)
        rows = np.frombuffer(self._file.read(), _ROW)
        samples = by_signal(rows["signal"], rows["time_us"], rows["value"], self._own_signals)
        return SignalBlock(self._start_us, self._until_us, samples)

    def close(self) -> None:
        self._file.close()
