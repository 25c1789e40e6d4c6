"""ASAM MDF 4 files of logged CAN frames, finalised or not, through asammdf."""

import contextlib
import gc
import io
import logging
import shutil
import sys
import tempfile
import traceback
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from asammdf import MDF

from driveprint.progress import progress
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can.frames import (
    ERROR_FRAME,
    EXTENDED,
    MAX_EXTENDED_ID,
    MAX_STANDARD_ID,
    REMOTE_FRAME,
    BusNames,
    CanFrames,
    join_frames,
)
from driveprint.recordings.can.reader import read_can_log
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.streams import FilePath, open_stream

_DATA = "CAN_DataFrame"
_OTHERS = {"CAN_ErrorFrame": ERROR_FRAME, "CAN_RemoteFrame": REMOTE_FRAME}
_FRAMES_ONLY: Any = {"process_bus_logging": False}
_BATCH_FRAMES = 200_000

logging.getLogger("asammdf").disabled = True


def read_mf4(
    path: FilePath, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    with tempfile.TemporaryDirectory() as scratch:
        # asammdf finalises a file by writing to it, and maps a finalised one into memory whole.
        copy = Path(scratch) / "copy"
        with open_stream(path, builder) as stream, copy.open("w+b") as file:
            shutil.copyfileobj(stream.file, file)
            file.seek(0)
            with _damage_as_error(builder):
                mdf = MDF(file, **_FRAMES_ONLY)
            with contextlib.closing(mdf):
                return _read(mdf, dbc, mapping, builder)


@contextlib.contextmanager
def _damage_as_error(builder: RecordingBuilder) -> Iterator[None]:
    """Turn any exception of asammdf into a plain error, and silence what it prints."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            yield
    except Exception as error:
        # Its half-built reader fails again as it is collected, so that must happen here.
        hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
        traceback.clear_frames(error.__traceback__)
        gc.collect()
        sys.unraisablehook = hook
        raise builder.error("this MF4 file is damaged; copy or export it again") from None


def _read(
    mdf: MDF, dbc: str | Path | None, mapping: Mapping, builder: RecordingBuilder
) -> Recording:
    def frames_by_group(name: str) -> dict[int, int]:
        groups = (group for group, _ in mdf.channels_db.get(name, ()))
        return {group: mdf.groups[group].channel_group.cycles_nr for group in groups}

    if not (counts := frames_by_group(_DATA)):
        raise builder.error(
            "this MDF file holds no CAN frames; export its signals as CSV or Parquet"
        )
    for name, reason in _OTHERS.items():
        builder.skipped[reason] += sum(frames_by_group(name).values())
    buses, size = BusNames(), max(_BATCH_FRAMES // len(counts), 1000)
    groups = [_batches(mdf, group, count, size, buses, builder) for group, count in counts.items()]
    with _damage_as_error(builder):
        start: datetime = mdf.header.start_time
    return read_can_log("mf4", _in_order_of_time(groups), start, dbc, mapping, builder)


def _batches(
    mdf: MDF, group: int, count: int, size: int, known: BusNames, builder: RecordingBuilder
) -> Iterator[CanFrames]:
    offsets = range(0, count, size)
    for offset in (
        progress(offsets, builder.name, len(offsets)) if size == _BATCH_FRAMES else offsets
    ):
        with _damage_as_error(builder):
            records = mdf.get(_DATA, group, record_offset=offset, record_count=size)
            frames = _frames(records.samples, records.timestamps, known)
        if len(frames):
            yield frames


def _frames(records: Any, seconds: Any, known: BusNames) -> CanFrames:
    fields = {name.rpartition(".")[2]: records[name] for name in records.dtype.names}
    ids = fields["ID"].astype(np.int64)
    extended = (ids >= EXTENDED) | (fields.get("IDE", 0) > 0)
    ids &= MAX_EXTENDED_ID
    data = np.ascontiguousarray(fields["DataBytes"]).view(np.uint8).reshape(len(ids), -1)
    declared = fields["DataLength"] if "DataLength" in fields else fields["DLC"]
    buses = known.numbers(fields.get("BusChannel", np.ones_like(ids)).astype(np.uint16))
    return CanFrames(
        (seconds * MICROSECONDS).round().astype(np.int64),
        ids,
        data,
        np.minimum(declared.astype(np.int64), data.shape[1]),
        extended | (ids > MAX_STANDARD_ID),
        buses,
        known.names,
    )


def _in_order_of_time(groups: list[Iterator[CanFrames]]) -> Iterator[CanFrames]:
    """Merge the channel groups by time. A file may have one for each bus, or for each id."""
    waiting = {group: batch for group in groups if (batch := next(group, None))}
    while len(waiting) > 1:
        until_us = min(batch.times_us.max() for batch in waiting.values())
        due = join_frames([batch[batch.times_us <= until_us] for batch in waiting.values()])
        yield due[due.times_us.argsort(kind="stable")]
        later = ((group, batch[batch.times_us > until_us]) for group, batch in waiting.items())
        waiting = {group: rest for group, batch in later if (rest := batch or next(group, None))}
    for group, batch in waiting.items():
        yield batch
        yield from group
