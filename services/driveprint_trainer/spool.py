"""Holds each trip's samples until it ends, in memory that does not grow with the trip."""

import os
import tempfile
from bisect import bisect_right
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from driveprint.recordings.trip import SignalBlock
from driveprint_proto.blocks import PackedBlock, by_signal

_COLUMNS = tuple(map(np.dtype, (np.uint8, np.int64, np.float32)))
"""A sample's signal, time and value. A page holds one column after another."""
_PAGE_SAMPLES = 2048
_PAGE = np.dtype([("", column, _PAGE_SAMPLES) for column in _COLUMNS])


class PageFile:
    """One file for all spools, since a fleet has more trips than a process may open files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None
        self._count = 0
        self._free: list[int] = []

    def write(self, data: bytes) -> int:
        """Returns the page's number. Raises `OSError` if the disk is full."""
        # It has no name, so a kill leaves nothing behind.
        self._file = self._file or tempfile.TemporaryFile(buffering=0, dir=self._folder)  # noqa: SIM115
        number = self._free[-1] if self._free else self._count
        if os.pwrite(self._file.fileno(), data, number * _PAGE.itemsize) < len(data):
            raise OSError("the page was written in part")
        if self._free:
            return self._free.pop()
        self._count += 1
        return number

    def read(self, number: int) -> bytes:
        assert self._file is not None
        return os.pread(self._file.fileno(), _PAGE.itemsize, number * _PAGE.itemsize)

    def release(self, numbers: list[int]) -> None:
        self._free += numbers
        if self._file and len(self._free) == self._count:
            self._file.close()
            self._file, self._count, self._free = None, 0, []


class Spool:
    def __init__(self, file: PageFile, start_us: int) -> None:
        self.start_us = self._until_us = start_us
        self.signal_names: set[str] = set()
        """Of those that `since` has given so far."""
        self._file = file
        self._pages: list[int] = []
        self._page_ends_us: list[int] = []
        self._unwritten = bytearray(), bytearray(), bytearray()
        self._own_signals: list[str] = []

    def push(self, block: PackedBlock) -> None:
        places, times_us, values = self._unwritten
        places += block.places(self._own_signals).tobytes()
        times_us += block.times_us.tobytes()
        values += block.values.tobytes()
        self._until_us = block.until_us
        if len(places) >= _PAGE_SAMPLES:
            with suppress(OSError):  # What a full disk cannot take stays in memory.
                self._write_pages()

    def since(self, start_us: int) -> SignalBlock:
        """The samples from that time on. A signal that has none is left out."""
        numbers = self._pages[bisect_right(self._page_ends_us, start_us) :]
        pages = np.frombuffer(b"".join(map(self._file.read, numbers)), _PAGE)
        places, times_us, values = (
            np.concatenate((pages[f"f{n}"].ravel(), np.frombuffer(bytes(rest), _COLUMNS[n])))
            for n, rest in enumerate(self._unwritten)
        )
        late = times_us >= start_us
        samples = by_signal(places[late], times_us[late], values[late], self._own_signals)
        self.signal_names.update(samples)
        return SignalBlock(max(start_us, self.start_us), self._until_us, samples)

    def close(self) -> None:
        self._file.release(self._pages)
        self._pages = []

    def _write_pages(self) -> None:
        sizes = [column.itemsize * _PAGE_SAMPLES for column in _COLUMNS]
        columns = list(zip(self._unwritten, sizes, strict=True))
        while len(self._unwritten[0]) >= _PAGE_SAMPLES:
            self._pages.append(self._file.write(b"".join(data[:size] for data, size in columns)))
            self._page_ends_us.append(self._until_us)
            for data, size in columns:
                del data[:size]
