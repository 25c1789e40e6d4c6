"""The logs of `candump -l`: `(1696758378.547717) can0 0F7#01FD01C7`, and `id##flags...` for FD."""

from collections.abc import Iterator
from pathlib import Path
from string import hexdigits

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.recordings.assembling import Draft
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.recording import MICROSECONDS

Characters = NDArray[np.uint8]
Places = NDArray[np.intp]

CHUNK_CHARACTERS = 1 << 22
MAX_LINE_CHARACTERS = 1 << 16

# The value of each hexadecimal digit, and 16 for any other character.
_DIGITS = np.array([int(chr(c), 16) if chr(c) in hexdigits else 16 for c in range(256)], np.uint8)
_START = r"^\([0-9]{1,11}\.[0-9]{1,9}\) {1,16}[-.:@/_0-9A-Za-z]{1,32} {1,16}"
_BYTE = "(?:[[:xdigit:]]{2})"
_DATA_FRAME = (
    rf"{_START}(?:[0-7][[:xdigit:]]{{2}}|[01][[:xdigit:]]{{7}})"
    rf"#(?:{_BYTE}{{0,8}}|{_BYTE}{{8}}_[[:xdigit:]]|#[[:xdigit:]]{_BYTE}{{0,64}})(?: [RT])? *$"
)
_OTHER_FRAMES = {
    "error frame": rf"{_START}[23][[:xdigit:]]{{7}}#",
    "remote frame": rf"{_START}[01]?[[:xdigit:]]{{3,7}}#[Rr]",
}


def read_candump(path: Path, draft: Draft) -> Iterator[CanFrames]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while chunk := file.read(CHUNK_CHARACTERS):
            rest_of_line = file.readline(MAX_LINE_CHARACTERS)
            if len(rest_of_line) == MAX_LINE_CHARACTERS:
                raise draft.error("a line is too long for a candump log; remove it")
            lines = _data_lines(chunk + rest_of_line, draft)
            if len(lines):
                yield _parse(lines)


def _data_lines(text: str, draft: Draft) -> pl.Series:
    lines = pl.Series("line", [text]).str.split("\n").explode()
    is_data = lines.str.contains(_DATA_FRAME)
    others = lines.filter(~is_data).str.strip_chars()
    others = others.filter(others != "")
    if len(others):
        counts = {kind: int(others.str.contains(p).sum()) for kind, p in _OTHER_FRAMES.items()}
        draft.skipped.update(counts | {"unreadable line": len(others) - sum(counts.values())})
    return lines.filter(is_data)


def _parse(lines: pl.Series) -> CanFrames:
    """Every line is known to be well formed, so its fields are found by their marks alone."""
    text = np.frombuffer((lines.str.join("\n").item() + "\n" + " " * 130).encode(), np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    starts = np.concatenate(([0], ends[:-1] + 1))
    closings = np.flatnonzero(text == ord(")"))
    hashes = np.flatnonzero(text == ord("#"))
    hashes = hashes[text[hashes - 1] != ord("#")]

    extended = text[hashes - 4] != ord(" ")
    id_bytes = _hexadecimal(_windows(text, hashes - 8, 8))
    ids = id_bytes.view(">u4")[:, 0].astype(np.int64)
    ids[~extended] &= 0xFFF

    is_fd = text[hashes + 1] == ord("#")
    payload_starts = hashes + 1 + 2 * is_fd
    characters = _windows(text, payload_starts, 129 if is_fd.any() else 17)
    lengths = (_DIGITS[characters] > 15).argmax(axis=1) // 2
    data = _hexadecimal(characters[:, :-1])

    stamps = _strings(text, starts + 1, closings)
    times_us = (stamps.cast(pl.Float64).to_numpy() * MICROSECONDS).round().astype(np.int64)
    names = _strings(text, closings + 1, hashes - np.where(extended, 8, 3))
    bus_names = names.unique(maintain_order=True).to_list()
    buses = names.cast(pl.Enum(bus_names)).to_physical().to_numpy().astype(np.int32)
    return CanFrames(times_us, ids, data, lengths, extended, buses, tuple(bus_names))


def _windows(text: Characters, starts: Places, width: int) -> Characters:
    return np.lib.stride_tricks.sliding_window_view(text, width)[starts]


def _hexadecimal(characters: Characters) -> Characters:
    digits = _DIGITS[characters] & 15
    return np.ascontiguousarray(digits[:, ::2] << 4 | digits[:, 1::2])


def _strings(text: Characters, starts: Places, ends: Places) -> pl.Series:
    widths = ends - starts
    width = int(widths.max())
    characters = _windows(text, starts, width)
    if widths.min() < width:
        characters[np.arange(width) >= widths[:, None]] = 0
    return pl.Series(characters.view(f"S{width}")[:, 0]).cast(pl.String).str.strip_chars()
