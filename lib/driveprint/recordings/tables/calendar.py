"""The calendar time of a table whose own clock has none: from a column, its title or its name."""

import re
from datetime import datetime, timedelta

import numpy as np

from driveprint.recordings.clock import DAY_US
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.tables.headers import find_column
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.times import Times
from driveprint.recordings.tables.written_times import parse_moment

_NAMED_TIME = re.compile(r"(20\d\d)-?(\d\d)-?(\d\d)(?:[ _T-](\d\d)[-_.]?(\d\d)[-_.]?(\d\d))?")
_NEARLY_US = 3600 * MICROSECONDS


def with_calendar(times: Times, sheet: Sheet, mapping: Mapping) -> Times:
    timed = np.flatnonzero(np.abs(times.microseconds) < 1e15)
    if times.clock_zero or not len(timed):
        return times
    zero = None
    if column := find_column(mapping.calendar or "", sheet.headers):
        cells = sheet.cells[column].cast(str).gather(timed)
        for place in cells.str.contains(r"\d:\d").arg_true().head(1):
            moment = parse_moment(cells[place], mapping.date_format)
            zero = moment and moment - timedelta(microseconds=times.microseconds[timed[place]])
    elif mapping.title and (found := re.search(mapping.title, sheet.title)) and found.groups():
        zero = parse_moment(found[1], mapping.date_format)
    if zero is None and mapping.dated_by_name:
        zero = _zero_by_name(sheet.file_name, times.microseconds[timed[0]], times.is_time_of_day)
    return Times(times.microseconds, zero)


def _zero_by_name(name: str, first_us: float, is_time_of_day: bool) -> datetime | None:
    found = _NAMED_TIME.search(name)
    if not found:
        return None
    try:
        named = datetime.strptime("".join(found.groups("00")), "%Y%m%d%H%M%S")
    except ValueError:
        return None
    midnight = datetime.combine(named, datetime.min.time())
    if not found[4]:
        return midnight if is_time_of_day else None
    late_us = (first_us - (named - midnight) / timedelta(microseconds=1)) % DAY_US
    if min(late_us, DAY_US - late_us) < _NEARLY_US:
        late_us -= DAY_US * (late_us > _NEARLY_US)
        return named + timedelta(microseconds=late_us - first_us)
    return named if not is_time_of_day and first_us < _NEARLY_US else None
