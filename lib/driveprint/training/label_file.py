"""The file in which a user says how stretches of their recordings were driven."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from driveprint.apps.state.model import STATES, State
from driveprint.errors import DriveprintError, RecordingError
from driveprint.names import checked_name

LABEL_FILE = "labels.csv"
ROADS = ("town", "secondary", "motorway")
"""In the order of the signal `road_type`."""

_MAX_BYTES = 10_000_000
_COLUMNS = ("recording", "state", "start", "end", "driver", "road")
_HEADER = "recording,state,start,end,driver"
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d+(?:[.,]\d+)?(?:[eE][-+]?\d+)?)\s*s?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


class Stretch(NamedTuple):
    recording: Path
    state: State
    start_s: float
    end_s: float
    """In recording seconds."""
    driver: str | None
    road: str | None
    place: str
    """Where it was said, for messages."""


def read_label_file(path: Path) -> list[Stretch]:
    if path.stat().st_size > _MAX_BYTES:
        raise RecordingError(f"{path}: a label file may have {_MAX_BYTES // 10**6} MB at most")
    stretches = []
    for line, cells, separator in _rows(path):
        try:
            stretches.append(_stretch(cells, separator, path.parent, f"{path}, line {line}"))
        except DriveprintError as error:
            raise RecordingError(f"{path}, line {line}: {error}") from None
    if not stretches:
        raise RecordingError(f"{path}: labels nothing; add a line such as: trip.csv,drowsy")
    return stretches


def read_label_rows(rows: Iterable[Mapping[str, Any]]) -> list[Stretch]:
    """The same as rows in memory. A row's `recording` is a name, which the caller resolves."""
    stretches = []
    for number, row in enumerate(rows, 1):
        cells = {key: str(value) for key, value in row.items() if value is not None}
        try:
            if unknown := row.keys() - {*_COLUMNS, "note"}:
                raise DriveprintError(f"{min(unknown)!r} is unknown; use {', '.join(_COLUMNS)}")
            stretches.append(_stretch(cells, ",", Path(), f"label {number}"))
        except DriveprintError as error:
            raise RecordingError(f"label {number}: {error}") from None
    return stretches


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str], str]]:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n")
    above, separator, header = _find_header(path, lines)
    table = csv.reader(lines[above:], delimiter=separator, skipinitialspace=True)
    try:
        for row in table:
            cells, line = [cell.strip() for cell in row], above + table.line_num
            if any(cells[len(header) :]):
                raise RecordingError(
                    f"{path}, line {line}: has more cells than the header; "
                    f"put quotes around a cell that holds {separator!r}"
                )
            if any(cells) and not cells[0].startswith("#") and _names(cells) != header:
                yield line, dict(zip(header, cells, strict=False)), separator
    except csv.Error as error:
        raise RecordingError(f"{path}: {error}; save it as CSV") from None


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for separator in ",;\t|":
            header = _names(line.split(separator))
            if "recording" in header and "state" in header:
                _check_columns(path, [name for name in header if name])
                return number, separator, header
    raise RecordingError(f"{path}: has no header; save it as CSV in UTF-8, starting {_HEADER}")


def _check_columns(path: Path, names: list[str]) -> None:
    # Times under another name would be passed over, and the whole recording labelled.
    has_times = "start" in names and "end" in names
    for name in names:
        if names.count(name) > 1 or not (has_times or name in (*_COLUMNS, "note")):
            raise RecordingError(
                f"{path}: the column {name!r} is unknown or repeated; "
                f"use {', '.join(_COLUMNS)} and note"
            )


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[_ ]*(\(s\)|[_ ]s)$", "", cell.strip('" \t').lower()) for cell in cells]


def _stretch(cells: dict[str, str], separator: str, folder: Path, place: str) -> Stretch:
    recording, state, start, end, driver, road = (cells.get(name, "") for name in _COLUMNS)
    if not recording:
        raise DriveprintError("names no recording; give its path from the label file's folder")
    known = next((known for known in STATES if known == state.lower()), None)
    if known is None:
        raise DriveprintError(f"{state!r} is no state; use {', '.join(STATES)}")
    if road and road.lower() not in ROADS:
        raise DriveprintError(f"{road!r} is no road type; use {', '.join(ROADS)}")
    start_s, end_s = (
        _seconds(start or "0", separator),
        _seconds(end, separator) if end else math.inf,
    )
    if start_s >= end_s:
        raise DriveprintError(f"the stretch ends at {end}, which is not after its start")
    name = checked_name(driver, of="driver") if driver else None
    path = folder / recording.replace("\\", "/")
    return Stretch(path, known, start_s, end_s, name, road.lower() or None, place)


def _seconds(text: str, separator: str) -> float:
    parts = _TIME.fullmatch(text)
    # Where semicolons separate the cells, a point groups thousands as often as a comma does.
    grouped = text.replace(".", ",") if separator == ";" else text
    if parts is None or _MAYBE_THOUSANDS.fullmatch(grouped):
        raise DriveprintError(
            f"{text!r} is no clear time; give seconds into the recording, as 1250 or 20:50"
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in parts.groups("0"))
    return 3600 * hours + 60 * minutes + seconds
