"""Vector's binary logs: a stream of objects, packed into compressed containers."""

import struct
import zlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can.frames import (
    ERROR_FRAME,
    EXTENDED,
    MAX_EXTENDED_ID,
    REMOTE_FRAME,
    BusNames,
    CanFrames,
)
from driveprint.recordings.can.reader import read_can_log
from driveprint.recordings.can.text_fields import Int64s
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import Recording
from driveprint.recordings.streams import FilePath, open_stream

BATCH_BYTES = 1 << 20
_MAX_OBJECT_BYTES = 1 << 25
# Its own size, and the start: year, month, (weekday,) day, hour, minute, second and millisecond.
_FILE_HEADER = struct.Struct("<4xL32x2H2x5H")
_OBJECT_HEADER = struct.Struct("<4s4xLL")
_SIGNATURE = b"LOBJ"
_CONTAINER, _DEFLATED = 10, 2
_CLASSIC, _FD, _FD_64, _ERRORS = (1, 86), 100, 101, (2, 73, 104)


def read_blf(
    path: FilePath, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    with open_stream(path, builder) as stream:
        header = stream.file.read(_FILE_HEADER.size).ljust(_FILE_HEADER.size, b"\0")
        size, *start = _FILE_HEADER.unpack(header)
        rest = size - _FILE_HEADER.size
        if not 0 <= rest < 4096 or len(stream.file.read(rest)) < rest:
            raise builder.error("the header of this BLF file is damaged; export it again")
        batches = stream.with_progress(blf_batches(stream.file, builder), builder.name)
        return read_can_log("blf", batches, _local_time(*start), dbc, mapping, builder)


def _local_time(
    year: int, month: int, day: int, hour: int, minute: int, second: int, millisecond: int
) -> datetime | None:
    try:
        return datetime(year, month, day, hour, minute, second, 1000 * millisecond)
    except ValueError:
        return None


def blf_batches(file: IO[bytes], builder: RecordingBuilder) -> Iterator[CanFrames]:
    """The frames after the file's header. An object may span two containers."""
    buses, waiting = BusNames(), b""
    for content in _contents(file):
        objects = _Objects(waiting + content)
        waiting = objects.rest
        if len(frames := objects.frames(buses, builder)):
            yield frames
        if len(waiting) > _MAX_OBJECT_BYTES:
            break
    if waiting.strip(b"\0") or file.read(1):
        builder.skipped["cut-off end"] += 1
        builder.warnings.append("the file is cut off or damaged; it was read as far as that")


def _contents(file: IO[bytes]) -> Iterator[bytes]:
    """What the containers hold, a batch at a time, as far as any damage."""
    batch = bytearray()
    while len(header := file.read(_OBJECT_HEADER.size)) == _OBJECT_HEADER.size:
        signature, size, kind = _OBJECT_HEADER.unpack(header)
        if signature != _SIGNATURE or not len(header) <= size <= _MAX_OBJECT_BYTES:
            break
        body = file.read(size + size % 4 - len(header))[: size - len(header)]
        if kind != _CONTAINER:
            batch += header + body
        elif body[:1] != bytes([_DEFLATED]):
            batch += body[16:]
        else:
            try:
                batch += zlib.decompressobj().decompress(body[16:], _MAX_OBJECT_BYTES)
            except zlib.error:
                break
        if len(batch) >= BATCH_BYTES:
            yield bytes(batch)
            batch.clear()
    # A header that was read but not followed stays over, and shows that the file broke off.
    yield bytes(batch) + b"?" * bool(header)


class _Objects:
    """The whole objects in some bytes."""

    def __init__(self, content: bytes) -> None:
        self._bytes = np.frombuffer(content + bytes(256), np.uint8)
        starts = np.flatnonzero(self._bytes == _SIGNATURE[0])
        starts = starts[self._field(starts, "<u4") == int.from_bytes(_SIGNATURE, "little")]
        ends = starts + np.maximum(self._field(starts + 8, "<u4"), _OBJECT_HEADER.size)
        if (starts[1:] < ends[:-1]).any():
            is_object = _outermost(starts, ends)
            starts, ends = starts[is_object], ends[is_object]
        whole = ends <= len(content)
        self._starts, self._ends = starts[whole], ends[whole]
        self.rest = content[self._ends.max(initial=0) :]

    def frames(self, buses: BusNames, builder: RecordingBuilder) -> CanFrames:
        kinds = self._field(self._starts + 12, "<u4")
        builder.skipped[ERROR_FRAME] += int(np.isin(kinds, _ERRORS).sum())
        bodies = self._starts + self._field(self._starts + 4, "<u2")
        is_frame = np.isin(kinds, (*_CLASSIC, _FD, _FD_64)) & (bodies + 8 <= self._ends)
        kinds, bodies, starts, ends = (
            each[is_frame] for each in (kinds, bodies, self._starts, self._ends)
        )
        channels, is_remote, lengths, data_starts = self._layout(kinds, bodies)
        lengths = np.minimum(lengths, ends - data_starts).clip(0, 64)
        ticks, ids = self._field(starts + 24, "<i8"), self._field(bodies + 4, "<u4")
        counts_10_us = self._field(starts + 16, "<u4") == 1
        width = max(int(lengths.max(initial=0)), 8)
        frames = CanFrames(
            np.where(counts_10_us, ticks * 10, (ticks + 500) // 1000),
            ids & MAX_EXTENDED_ID,
            np.lib.stride_tricks.sliding_window_view(self._bytes, width)[data_starts],
            lengths,
            ids >= EXTENDED,
            buses.numbers(channels),
            buses.names,
        )
        builder.skipped[REMOTE_FRAME] += int(is_remote.sum())
        return frames[~is_remote] if is_remote.any() else frames

    def _layout(
        self, kinds: Int64s, bodies: Int64s
    ) -> tuple[Int64s, NDArray[np.bool_], Int64s, Int64s]:
        """Each frame's channel, whether it is remote, and its data's length and place."""
        channels, data_starts = self._field(bodies, "u1"), bodies + 8
        is_remote = self._field(bodies + 2, "u1") & 0x80 > 0
        lengths = np.minimum(self._field(bodies + 3, "u1"), 8)
        # CAN FD has no remote frames, so that flag counts only without the flag for FD.
        fd = np.flatnonzero(kinds == _FD)
        is_remote[fd] &= self._field(bodies[fd] + 13, "u1") & 1 == 0
        lengths[fd], data_starts[fd] = self._field(bodies[fd] + 14, "u1"), bodies[fd] + 20
        fd = np.flatnonzero(kinds == _FD_64)
        is_remote[fd] = self._field(bodies[fd] + 12, "<u4") & 0x1010 == 0x10
        lengths[fd], data_starts[fd] = self._field(bodies[fd] + 2, "u1"), bodies[fd] + 40
        return channels, is_remote, lengths, data_starts

    def _field(self, places: Int64s, kind: str) -> Int64s:
        everywhere = np.ndarray(len(self._bytes) - 7, kind, self._bytes, strides=(1,))
        return everywhere[places].astype(np.int64)


def _outermost(starts: Int64s, ends: Int64s) -> list[int]:
    """Which signatures begin an object. The others happen to stand in one's data."""
    places, reached = [], 0
    for place, (start, end) in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        if start >= reached:
            places.append(place)
            reached = end
    return places
