"""Vector's binary logs, through python-can."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any, cast

import can
import numpy as np
from can.io.blf import BLFParseError

from driveprint.recordings.assembling import Draft
from driveprint.recordings.can.frames import BusNames, CanFrames, frames_of
from driveprint.recordings.can.reader import read_can_log
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.opening import Place, open_stream
from driveprint.recordings.recording import Recording

_BATCH_FRAMES = 20_000
_DAMAGE = (BLFParseError, struct.error, zlib.error, ValueError, MemoryError)


def read_blf(place: Place, dbc: str | Path | None, mapping: Mapping, draft: Draft) -> Recording:
    with open_stream(place, draft) as stream:
        try:
            reader = can.BLFReader(cast(Any, _KeptOpen(stream.file)))
        except _DAMAGE:
            raise draft.error("the header of this BLF file is damaged; export it again") from None
        # Added to the date, a time would lose its last digits. The date is in local time.
        start, reader.start_timestamp = reader.start_timestamp, 0
        clock_zero = datetime.fromtimestamp(start, UTC).replace(tzinfo=None)
        batches = stream.with_progress(_batches(_until_damage(reader, draft), draft), draft.name)
        return read_can_log("blf", batches, clock_zero, dbc, mapping, draft)


class _KeptOpen:
    """python-can closes a file at its end, when the progress bar still asks for its position."""

    def __init__(self, file: IO[bytes]) -> None:
        self.read, self.write, self.close = file.read, file.write, lambda: None


def _until_damage(reader: can.BLFReader, draft: Draft) -> Iterator[can.Message]:
    try:
        yield from reader
        is_cut_off = bool(reader._tail.strip(b"\0"))
    except _DAMAGE:
        is_cut_off = True
    if is_cut_off:
        draft.skipped["cut-off end"] += 1
        draft.warnings.append("the file is cut off or damaged; it was read as far as that")


def _batches(messages: Iterator[can.Message], draft: Draft) -> Iterator[CanFrames]:
    known = BusNames()
    while batch := list(islice(messages, _BATCH_FRAMES)):
        frames, kept = frames_of(batch, draft.skipped)
        channels = [cast(int, message.channel) for message in kept]
        # Vector's tools count channels from 1, and python-can from 0.
        numbers = {channel: known.number(channel + 1) for channel in dict.fromkeys(channels)}
        if kept:
            buses = np.array([numbers[channel] for channel in channels])
            yield replace(frames, buses=buses, bus_names=known.names)
