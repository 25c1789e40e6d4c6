"""Ross-Tech VCDS logs, in which each value, or each group of four, has a time column of its own."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise, zip_longest

import numpy as np
import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import month_number
from driveprint.recordings.mapping import Mapping, TimeRule
from driveprint.recordings.tables.delimited import distinct_headers, split_line, split_rows
from driveprint.recordings.tables.numbers import CellNumbers
from driveprint.recordings.tables.sheet import Sheet

# The lower half of "TIME STAMP", in English and German, is in the second cell of a line.
_STAMP_LINE = re.compile(r'(?m)^[^,;\t\n]{0,20}([,;\t]) ?"?(STAMP|MARKE)"? ?\1.*\n')
_CLOCK = r"(\d\d?):(\d\d):(\d\d)"
_TITLE = re.compile(r'"?[,;\t] ?"?'.join((r"\w", r"(\d\d?)", r"(\w+)", r"(\d{4})", _CLOCK)))
_DATA_LINE = re.compile(r'(?m)^[\d"]*[,;\t][,;\t "]*\d[\d.,]*"?[,;\t].*$')
_MAX_SESSIONS, _MAX_COLUMNS = 200, 100
_PRESET = Mapping(name="vcds", time=TimeRule("time", "s"))


def is_vcds(head: str) -> bool:
    return ("STAMP" in head or "MARKE" in head) and bool(_STAMP_LINE.search(head[:4000]))


def vcds_sheet(text: str, file_name: str, builder: RecordingBuilder) -> Sheet:
    """A row for each time stamp. VCDS appends each new session to the file, from time 0."""
    stamps = list(_STAMP_LINE.finditer(text))
    if len(stamps) > _MAX_SESSIONS:
        raise builder.error(f"it holds over {_MAX_SESSIONS} sessions; split it")
    sessions = []
    for stamp, following in pairwise([*stamps, None]):
        assert stamp
        above = text[max(stamp.start() - 5000, 0) : stamp.start()].splitlines()
        above = [line for line in above if line.strip(',;\t "')][-2:]
        below = text[stamp.end() : following and following.start()]
        lines = [*[""] * (2 - len(above)), *above, stamp[0], below.lstrip(" \n").partition("\n")[0]]
        headers = distinct_headers(list(_headers(lines, stamp[1], stamp[2]))[:_MAX_COLUMNS])
        rows = "\n".join(_DATA_LINE.findall(below))
        cells = split_rows(rows, stamp[1], headers, builder)
        sessions.append(_stacked(cells, [h for h in headers if h.partition("#")[0] == stamp[2]]))
    return Sheet(pl.concat(sessions, how="diagonal"), "", file_name, _PRESET, _start(text))


def _headers(lines: list[str], separator: str, stamp: str) -> Iterator[str]:
    """From the two lines above the one that says STAMP, that line, and the one below it."""
    first, second, own, below = (split_line(line, separator) for line in lines)
    # Measuring blocks have their names on two lines above, and advanced values their units below.
    is_blocks = bool(own[0])
    for upper, lower, cell, under in zip_longest(first, second, own, below, fillvalue=""):
        name, unit = (f"{upper} {lower}".strip(), cell) if is_blocks else (cell, under)
        yield stamp if cell == stamp else f"{name} ({unit})" if unit else name or "unnamed"


def _stacked(cells: pl.DataFrame, stamps: list[str]) -> pl.DataFrame:
    numbers, parts = CellNumbers(cells, stamps, None), []
    for start, end in pairwise([*map(cells.get_column_index, stamps), cells.width]):
        seconds = numbers.read(cells.columns[start]).values
        own = cells[:, start + 1 : end].rename(lambda name: name.replace("time", "time "))
        parts.append(pl.DataFrame({"time": seconds}).hstack(own).filter(~np.isnan(seconds)))
    return pl.concat(parts, how="diagonal").sort("time", maintain_order=True)


def _start(text: str) -> datetime | None:
    if found := _TITLE.search(text, 0, 500):
        day, month, year, *clock = found.groups()
        hour, minute, second = map(int, clock)
        with suppress(ValueError):
            return datetime(int(year), month_number(month) or 0, int(day), hour, minute, second)
    return None
