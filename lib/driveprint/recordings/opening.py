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
from driveprint.recordings.assembly import Draft

T = TypeVar("T")
Place = Path | zipfile.Path

MAX_BYTES = 500_000_000
"""For what is read whole. CAN logs stream, and may have any size."""
MAX_EXPANSION, _HARMLESS_BYTES = 200, 20_000_000
"""Recordings pack to a tenth or so. What packs far better would only keep a reader busy."""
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


class _Unpacked(io.RawIOBase):
    """What a gzipped file holds, also when its logger lost power before the end."""

    def __init__(self, packed: IO[bytes], draft: Draft) -> None:
        self._packed, self._file, self._draft = packed, gzip.GzipFile(fileobj=packed), draft

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            _check_expansion(self._file.tell(), self._packed.tell(), self._draft)
            return self._file.readinto1(buffer)
        except EOFError:
            if (
                note := "the gzipped file is cut off; it was read so far"
            ) not in self._draft.warnings:
                self._draft.warnings.append(note)
            return 0
        except (zlib.error, gzip.BadGzipFile):
            raise self._draft.error("the gzipped file is damaged; copy it again") from None


@contextmanager
def open_stream(place: Place, draft: Draft) -> Iterator[Stream]:
    if isinstance(place, zipfile.Path):
        _check_expansion(_size(place), place.root.getinfo(place.at).compress_size, draft)
    with place.open("rb") as stored:
        is_gzipped = stored.read(len(_GZIP)) == _GZIP
        stored.seek(0)
        file = io.BufferedReader(_Unpacked(stored, draft)) if is_gzipped else stored
        yield Stream(file, stored, _size(place))


def read_whole(place: Place, draft: Draft) -> bytes:
    with open_stream(place, draft) as stream:
        size = stream.stored_size
        if stream.file is not stream.stored:
            # Measured first, so that a small archive of a huge file never fills the memory.
            size = 0
            while size <= MAX_BYTES and (chunk := stream.file.read(1 << 20)):
                size += len(chunk)
    if size > MAX_BYTES:
        raise draft.error(f"{place.name} holds more than {MAX_BYTES // _MEGABYTE} MB; split it")
    with open_stream(place, draft) as stream:
        return stream.file.read()


def read_text(place: Place, draft: Draft) -> str:
    wrapper = io.TextIOWrapper(io.BytesIO(read_whole(place, draft)), "utf-8-sig", "replace")
    return wrapper.read()


def entries(folder: Place) -> list[Place]:
    """A folder's own content, without what file managers leave there."""
    found: Iterable[Place] = folder.iterdir()
    return sorted((e for e in found if not e.name.startswith((".", "__MACOSX"))), key=str)


def _check_expansion(unpacked: int, packed: int, draft: Draft) -> None:
    if unpacked > max(MAX_EXPANSION * packed, _HARMLESS_BYTES):
        raise draft.error(
            f"it unpacks to over {MAX_EXPANSION} times its size; if it is a recording, unpack it"
        )


def _size(place: Place) -> int:
    if isinstance(place, zipfile.Path):
        return place.root.getinfo(place.at).file_size
    return place.stat().st_size
