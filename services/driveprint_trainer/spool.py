"""Holds a trip's samples until it ends, in memory that does not grow with the trip."""

import tempfile
from pathlib import Path

import numpy as np

from driveprint.recordings.recording import Samples
from driveprint.recordings.trip import SignalBlock
from driveprint_proto.blocks import SIGNAL_NAMES, PackedBlock

_ROW = np.dtype([("signal", np.uint8), ("time_us", np.int64), ("value", np.float32)])
_BYTES_IN_MEMORY = 1 << 16


class Spool:
    def __init__(self, folder: Path, start_us: int) -> None:
        # Its file has no name, so a kill leaves nothing behind.
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._start_us = self._until_us = start_us

    def push(self, block: PackedBlock) -> None:
        rows = np.empty(len(block.values), _ROW)
        rows["signal"] = block.layout().places
        rows["time_us"], rows["value"] = block.times_us, block.values
        self._file.write(rows.tobytes())
        self._until_us = block.until_us

    def so_far(self) -> SignalBlock:
        self._file.seek(0)
        rows, samples = np.frombuffer(self._file.read(), _ROW), {}
        places, times_us, values = (np.array(rows[field]) for field in _ROW.names or ())
        for place in np.flatnonzero(np.bincount(places)):
            own = places == place
            samples[SIGNAL_NAMES[place]] = Samples(times_us[own], values[own])
        return SignalBlock(self._start_us, self._until_us, samples)

    def close(self) -> None:
        self._file.close()
