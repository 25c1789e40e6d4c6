"""Logs with a line for each frame, read without a step in Python for each field.

A line's *shape* is the line in lower case, with 0 for every hexadecimal digit. A log has few
shapes. A format's pattern is matched once against each, which tells where the fields lie in all
lines of that shape.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, pairwise
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.can.frames import (
    ERROR_FRAME,
    MAX_EXTENDED_ID,
    MAX_STANDARD_ID,
    BusNames,
    CanFrames,
)
from driveprint.recordings.can.reader import read_can_log
from driveprint.recordings.can.text_fields import Int64s, Layout, Lines
from driveprint.recordings.can.text_formats import (
    NO_FRAME,
    SHAPES,
    UNREADABLE,
    LineFormat,
    TextLog,
)
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import Recording
from driveprint.recordings.streams import FilePath, open_stream

CHUNK_BYTES = 1 << 20
MAX_LINE_BYTES = 1 << 16
CUT_OFF = "cut-off line"
# Keyed by whether a carriage return alone ends the lines.
_TRANSLATIONS = {alone: SHAPES.replace(b"\r", b"\n" if alone else b" ") for alone in (False, True)}
_FD_LENGTHS = np.array([*range(9), 12, 16, 20, 24, 32, 48, 64])


def read_text_log(
    path: FilePath,
    log: TextLog,
    dbc: str | Path | None,
    mapping: Mapping,
    builder: RecordingBuilder,
) -> Recording:
    with open_stream(path, builder) as stream:
        batches = stream.with_progress(
            LineReader(log.lines, builder).read(stream.file), builder.name
        )
        return read_can_log(log.name, batches, log.clock_zero, dbc, mapping, builder)


class LineReader:
    def __init__(self, line_format: LineFormat, builder: RecordingBuilder) -> None:
        self._format = line_format
        self._builder = builder
        self._frames = [re.compile(pattern.encode()) for pattern in line_format.frames]
        self._others = {why: re.compile(p.encode()) for why, p in line_format.others.items()}
        self._known: dict[bytes, tuple[str | None, Layout]] = {}
        self._buses = BusNames()
        self._elapsed_us = 0
        self._latest: CanFrames | None = None

    def read(self, file: IO[bytes]) -> Iterator[CanFrames]:
        rest = b""
        while chunk := file.read(CHUNK_BYTES):
            text = rest + chunk
            if b"\0" in text:
                # A logger that loses power leaves zeros, which spoil the line that they break into.
                text = re.sub(rb"(?<=[^\r\n\0])\0+", b"?\n", text).replace(b"\0", b"")
            end = (text.rfind(b"\n") + 1) or (text.rfind(b"\r", 0, -1) + 1)
            text, rest = text[:end], text[end:]
            if len(rest) > MAX_LINE_BYTES:
                raise self._builder.error("a line is too long for a CAN log; remove it")
            if text and len(frames := self._parse(text, is_whole=True)):
                yield frames
        if rest.strip():
            is_whole = rest.endswith(b"\r")
            if len(frames := self._parse(rest.rstrip(b"\r") + b"\n", is_whole=is_whole)):
                yield frames

    def _parse(self, text: bytes, *, is_whole: bool) -> CanFrames:
        numbers: defaultdict[bytes, int] = defaultdict(count().__next__)
        lines = text.translate(_TRANSLATIONS[not text.endswith(b"\n")]).split(b"\n")
        lines.pop()
        shapes = np.fromiter(map(numbers.__getitem__, lines), np.intp, len(lines))
        del lines
        widths = np.array([len(shape) + 1 for shape in numbers]).take(shapes)
        starts = widths.cumsum() - widths
        reasons, layouts = zip(*map(self._classify, numbers), strict=True)
        table = np.array(layouts)
        times_us = self._sum_steps(text, starts, shapes, table)
        if any(reason is not None for reason in reasons):
            for reason, lines_alike in zip(reasons, np.bincount(shapes).tolist(), strict=True):
                if reason:
                    is_cut = reason == UNREADABLE and not is_whole
                    self._builder.skipped[CUT_OFF if is_cut else reason] += lines_alike
            is_frame = table[:, 0].astype(bool).take(shapes)
            starts, shapes = starts[is_frame], shapes[is_frame]
            times_us = None if times_us is None else times_us[is_frame]
        lines_of_frames = Lines(text, starts, shapes, table, table[:, 0] > 0)
        return self._frames_in(lines_of_frames, times_us, is_whole=is_whole)

    def _sum_steps(
        self, text: bytes, starts: Int64s, shapes: NDArray[np.intp], table: Int64s
    ) -> Int64s | None:
        if not self._format.times_are_steps:
            return None
        lines = Lines(text, starts, shapes, table, np.ones(len(table), bool))
        steps_us = lines.times_us(self._format.unit_us)
        times_us: Int64s = np.where(lines.garbled, 0, steps_us).cumsum() + self._elapsed_us
        self._elapsed_us = int(times_us[-1])
        return times_us

    def _frames_in(self, lines: Lines, times_us: Int64s | None, *, is_whole: bool) -> CanFrames:
        form = self._format
        times_us = lines.times_us(form.unit_us) if times_us is None else times_us
        ids = lines.number("id", form.base)
        extended = np.broadcast_to(lines.layout("is_extended") > 0, ids.shape)
        if np.any(lines.layout("bits_width")):
            extended = lines.number("bits", 10) == 29
        data, present = (
            lines.payloads(form.base),
            np.broadcast_to(lines.layout("byte_count"), ids.shape),
        )
        lengths, cut = present, np.zeros(len(ids), bool)
        if np.any(lines.layout("length_width")):
            digits = lines.number("length", 16)
            declared = (digits >> 4) * 10 + (digits & 15)
            if form.length_is_code:
                declared = np.where(declared < 16, _FD_LENGTHS[declared & 15], declared)
            declared = np.where(lines.layout("length_width") > 0, declared, present)
            # A classic frame may declare more than the eight bytes that it can have.
            lengths, cut = np.minimum(declared, present), (present < declared) & (present != 8)
        if not is_whole:
            # Unless its length is declared, or its digits come in pairs, nothing shows it is whole.
            cut |= np.broadcast_to(lines.layout("stride") == 0, ids.shape)
            cut |= (lines.layout("length_width") == 0) & (present < self._usual_length(ids))
        garbled = lines.garbled | (ids > np.where(extended, MAX_EXTENDED_ID, MAX_STANDARD_ID))
        buses = lines.buses(self._buses)
        frames = CanFrames(
            times_us, ids, data, lengths, extended, buses, self._buses.names or ("0",)
        )
        if (cut | garbled).any():
            # SocketCAN marks an error frame by the bit above a 29-bit id.
            errors = ids >> 29 == 1
            kinds = {ERROR_FRAME: errors, UNREADABLE: garbled & ~errors, CUT_OFF: cut & ~garbled}
            self._builder.skipped.update({kind: int(hit.sum()) for kind, hit in kinds.items()})
            frames = frames[~(cut | garbled)]
        if len(frames):
            self._latest = frames
        return frames

    def _usual_length(self, ids: Int64s) -> int:
        """The shortest recent frame with the last line's id."""
        if self._latest is None or not len(ids):
            return 0
        alike = self._latest.lengths[self._latest.ids == ids[-1]]
        return int(alike.min()) if len(alike) else 0

    def _classify(self, shape: bytes) -> tuple[str | None, Layout]:
        """Why lines of this shape are skipped, if they are, and where their fields lie."""
        if shape not in self._known:
            if len(self._known) > 100_000:
                self._known.clear()
            self._known[shape] = self._match(shape)
        return self._known[shape]

    def _match(self, shape: bytes) -> tuple[str | None, Layout]:
        if len(shape) > MAX_LINE_BYTES:
            raise self._builder.error("a line is too long for a CAN log; remove it")
        if not shape.strip(b' ,;"'):
            return NO_FRAME, Layout()
        for pattern in self._frames:
            if found := pattern.match(shape):
                return None, _frame_layout(found, self._format.base)
        for reason, pattern in self._others.items():
            if found := pattern.match(shape):
                return reason, Layout(**_places(found, "whole", "fraction"))
        return UNREADABLE, Layout()


def _places(found: re.Match[bytes], *groups: str) -> dict[str, int]:
    places: dict[str, int] = {}
    for group in found.re.groupindex.keys() & groups:
        start, end = found.span(group)
        places |= {f"{group}_end": max(end, 0), f"{group}_width": end - start}
    return places


def _frame_layout(found: re.Match[bytes], base: int) -> Layout:
    start, end = found.span("data")
    cells = list(re.finditer(rb"00?" if base == 16 else rb"0+", found["data"]))[:64]
    strides = {later.start() - cell.start() for cell, later in pairwise(cells)} or {2}
    stride = strides.pop()
    is_regular = base == 16 and not strides and stride <= 3 and all(c[0] == b"00" for c in cells)
    return Layout(
        is_frame=1,
        **_places(found, "whole", "fraction", "bus", "id", "bits", "length"),
        is_negative=int(bool(found.groupdict().get("minus"))),
        is_extended=int(bool(found.groupdict().get("extended"))),
        data_start=start + (cells[0].start() if cells else 0),
        data_end=end,
        byte_count=len(cells),
        stride=stride if is_regular else 0,
    )
