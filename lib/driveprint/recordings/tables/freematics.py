"""Freematics logs: hexadecimal PIDs with their values, in the four layouts of its firmwares.

0,13000            0:13000,10D:49,10C:1516         13000:10D=49         #13000,10D,49
10D,49                                                                  30,10C,1516
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import later_by
from driveprint.recordings.mapping import Mapping, TimeRule
from driveprint.recordings.tables.sheet import Sheet

# OBD-II PIDs have their mode before them. The accelerometer's scale differs between firmwares.
_COLUMNS = {
    "104": "engine load (%)",
    "10C": "engine speed (rpm)",
    "10D": "speed (km/h)",
    "111": "throttle (%)",
    "149": "pedal (%)",
    **dict.fromkeys(("A", "LAT"), "latitude"),
    **dict.fromkeys(("B", "LNG"), "longitude"),
    **dict.fromkeys(("D", "SPD"), "gps speed (km/h)"),
}
_GPS_DATE, _GPS_TIME = ("11", "DTE"), ("10", "UTC")
_PID, _VALUE = r"[0-9A-F]{1,3}|[A-Z]{3}", r"-?\d{1,12}(?:\.\d+)?"
_TIMED = re.compile(rf"(#?)(\d{{1,10}})[,:]({_PID})[,=]({_VALUE})(?:[,;]{_VALUE})*")
_PAIR = re.compile(rf"(?:^|[, #])({_PID})[:=]({_VALUE})")
_SINGLE = re.compile(rf"({_PID}),({_VALUE})(?:[,;]{_VALUE})*")
_SIGNATURE = re.compile(r"(?m)(?:^|^#?\d+[,:]|,)(?:10[CD]|ACC|[AB])[,:=]-?\d")
_PRESET = Mapping(name="freematics", time=TimeRule("time", "ms"))


def is_freematics(head: str) -> bool:
    if not re.match(r"\s*#?[0-9A-F]+[,:=#]-?[\dA-Z]", head):
        return False
    lines = [line.strip() for line in head[:2000].splitlines()[:20] if line.strip()]
    known = sum(any(p.match(line) for p in (_TIMED, _PAIR, _SINGLE)) for line in lines)
    return known > 0.8 * len(lines) and len(_SIGNATURE.findall(head)) > 1


def freematics_sheet(text: str, file_name: str, builder: RecordingBuilder) -> Sheet:
    readings = list(_readings([line.strip() for line in text.splitlines()], builder))
    rows: dict[tuple[int, int], dict[str, float]] = {}
    run, previous_ms = 0, 0
    for time_ms, pid, value in readings:
        run, previous_ms = run + (time_ms < previous_ms), time_ms
        if header := _COLUMNS.get(pid):
            # Older firmware counts millionths of a degree.
            is_scaled = header.endswith("itude") and abs(value) > 360
            rows.setdefault((run, time_ms), {"time": time_ms})[header] = value / (
                1e6 if is_scaled else 1
            )
    if not rows:
        raise builder.error("this Freematics log holds no speed or engine data; check the logger")
    headers = dict.fromkeys(header for row in rows.values() for header in row)
    cells = pl.DataFrame(list(rows.values()), dict.fromkeys(headers, pl.Float64))
    return Sheet(cells, "", file_name, _PRESET, _clock_zero(readings))


def _readings(lines: list[str], builder: RecordingBuilder) -> Iterator[tuple[int, str, float]]:
    """The time in ms, the PID, and its first value."""
    is_single = any(re.fullmatch(r"0,\d+", line) for line in lines[:200])
    stamps = (
        [] if is_single else [found for line in lines[:200] if (found := _TIMED.fullmatch(line))]
    )
    falls = sum(int(later[2]) < int(earlier[2]) for earlier, later in pairwise(stamps))
    are_steps, time_ms = any(found[1] for found in stamps) or falls > len(stamps) / 10, None
    for line in filter(None, lines):
        if not is_single and (timed := _TIMED.fullmatch(line)):
            time_ms = int(timed[2]) + ((time_ms or 0) if are_steps and not timed[1] else 0)
            pairs = [(timed[3], timed[4])]
        else:
            single = _SINGLE.fullmatch(line)
            pairs = [(single[1], single[2])] if single else _PAIR.findall(line)
        builder.skipped["unreadable line"] += not pairs
        for pid, value in pairs:
            if pid == "0":
                time_ms = int(float(value))
            elif time_ms is not None:
                yield time_ms, pid, float(value)


def _clock_zero(readings: list[tuple[int, str, float]]) -> datetime | None:
    """From the first GPS date, DDMMYY, and the time nearest to it, HHMMSS and hundredths."""
    dates = [(ms, value) for ms, pid, value in readings if pid in _GPS_DATE and value]
    times = [(ms, value) for ms, pid, value in readings if pid in _GPS_TIME and value]
    if dates and times:
        time_ms, digits = min(times, key=lambda reading: abs(reading[0] - dates[0][0]))
        with suppress(ValueError):
            moment = datetime.strptime(f"{dates[0][1]:06.0f} {digits:08.0f}", "%d%m%y %H%M%S%f")
            return later_by(moment.replace(tzinfo=UTC), -1000 * time_ms)
    return None
