"""Holds a trip's samples until it ends, in memory that does not grow with the trip."""

import tempfile
from pathlib import Path

from driveprint.codec import decode, encode
from driveprint.recordings.trip import SignalBlock, join_blocks

_BLOCKS_IN_A_RUN = 50
_BYTES_IN_MEMORY = 1 << 20


class Spool:
    def __init__(self, folder: Path) -> None:
        # Its file has no name, so a kill leaves nothing behind.
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY, dir=str(folder))  # noqa: SIM115
        self._run_sizes: list[int] = []
        self._blocks: list[SignalBlock] = []

    def push(self, block: SignalBlock) -> None:
        self._blocks.append(block)
        if len(self._blocks) == _BLOCKS_IN_A_RUN:
            self._run_sizes.append(self._file.write(encode(join_blocks(self._blocks))))
            self._blocks.clear()

    def drain(self) -> SignalBlock:
        with self._file as file:
            file.seek(0)
            runs = [decode(file.read(size), SignalBlock) for size in self._run_sizes]
        whole = join_blocks(runs + self._blocks)
        samples = {name: part for name, part in whole.samples.items() if len(part.values)}
        return SignalBlock(0, whole.until_us, samples)
