"""Files as streams of bytes, whether plain, gzipped or in a zip archive."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

from driveprint.progress import progress
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.text import decode_text

T = TypeVar("T")
FilePath = Path | zipfile.Path

MAX_BYTES = 500_000_000
"""For what is read whole. CAN logs stream, and may have any size."""
MAX_EXPANSION, _HARMLESS_BYTES = 200, 20_000_000
"""Recordings compress to about a tenth. A far higher ratio suggests a decompression bomb."""
_GZIP = b"\x1f\x8b"
_MEGABYTE = 1_000_000
_SLOW_MEGABYTES = 10


@dataclass(frozen=True)
class Stream:
    file: IO[bytes]
    stored: IO[bytes]
    """The same, but before it is unpacked."""
    stored_size: int

    def with_progress(self, batches: Iterable[T], title: str) -> Iterator[T]:
        """Show how far the file has been read, as `batches` are taken from it."""
        total = self.stored_size // _MEGABYTE
        if total < _SLOW_MEGABYTES:
            yield from batches
            return
        megabytes, done = progress(range(total), f"{title}, MB", total), -1
        for batch in batches:
            while done < self.stored.tell() // _MEGABYTE:
                done = next(megabytes, total + 1)
            yield batch
        list(megabytes)


class _GzipReader(io.RawIOBase):
    """Decompresses a gzipped file, also when its logger lost power before the end."""

    def __init__(self, packed: IO[bytes], builder: RecordingBuilder) -> None:
        self._packed, self._file, self._builder = packed, gzip.GzipFile(fileobj=packed), builder

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            check_expansion(self._file.tell(), self._packed.tell(), self._builder)
            return self._file.readinto1(buffer)
        except EOFError:
            if (
                note := "the gzipped file is cut off; it was read so far"
            ) not in self._builder.warnings:
                self._builder.warnings.append(note)
            return 0
        except (zlib.error, gzip.BadGzipFile):
            raise self._builder.error("the gzipped file is damaged; copy it again") from None


@contextmanager
def open_stream(path: FilePath, builder: RecordingBuilder) -> Iterator[Stream]:
    if isinstance(path, zipfile.Path):
        check_expansion(_size(path), path.root.getinfo(path.at).compress_size, builder)
    with path.open("rb") as stored:
        is_gzipped = stored.read(len(_GZIP)) == _GZIP
        stored.seek(0)
        file = io.BufferedReader(_GzipReader(stored, builder)) if is_gzipped else stored
        yield Stream(file, stored, _size(path))


def read_whole(path: FilePath, builder: RecordingBuilder) -> bytes:
    with open_stream(path, builder) as stream:
        size = stream.stored_size
        if stream.file is stream.stored and size <= MAX_BYTES:
            return stream.file.read()
        if stream.file is not stream.stored:
            # Measured first, so that a small archive of a huge file never fills the memory.
            size = 0
            while size <= MAX_BYTES and (chunk := stream.file.read(1 << 20)):
                size += len(chunk)
    if size > MAX_BYTES:
        raise builder.error(f"{path.name} holds more than {MAX_BYTES // _MEGABYTE} MB; split it")
    with open_stream(path, builder) as stream:
        return stream.file.read()


def read_text(path: FilePath, builder: RecordingBuilder) -> str:
    return decode_text(read_whole(path, builder))


def entries(folder: FilePath) -> list[FilePath]:
    """A folder's entries in order of name, without hidden files."""
    found: Iterable[FilePath] = folder.iterdir()
    if isinstance(folder, zipfile.Path):
        # Some archives list their own root, which would then contain itself.
        found = (entry for entry in folder.iterdir() if entry.at.strip("/"))
    return sorted((e for e in found if not e.name.startswith((".", "__MACOSX"))), key=str)


def check_expansion(unpacked: int, packed: int, builder: RecordingBuilder) -> None:
    if unpacked > max(MAX_EXPANSION * packed, _HARMLESS_BYTES):
        raise builder.error(
            f"it unpacks to over {MAX_EXPANSION} times its size; if it is a recording, unpack it"
        )


def _size(path: FilePath) -> int:
    if isinstance(path, zipfile.Path):
        return path.root.getinfo(path.at).file_size
    return path.stat().st_size
