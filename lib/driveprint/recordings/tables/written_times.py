"""Times that are written out: times of day, or dates with times."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, month_number
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.tables.headers import find_column
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.times import EPOCH, Times

_MAX_DATES = 2000
_CLOCK = (
    r"(?i)^(?:(?<date>.*?)[\sT,_]+)??(?:(?<hour>\d{1,3}):)?(?<minute>\d{1,2}):"
    r"(?<second>\d{2}(?:[.,]\d+)?)\s*(?<half>[ap]\.?m\.?)?\s*"
    r"(?<zone>(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<zone_hour>\d{2}):?(?<zone_minute>\d{2})?)?)$"
)
# As Java and C write it: Sat Apr 13 15:07:49 CDT 2019. The time is taken as local.
_YEAR_LAST = r"^\w+ (?<day>\w+ +\d+) (?<time>\d+:\d+:[\d.]+) (?:\S+ )?(?<year>\d{4})$"
_WEEKDAY = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DATE_FORMATS = [
    *(f"%Y{mark}%m{mark}%d" for mark in ("-", "/", ".", "")),
    *(
        layout.replace("Y", year)
        for year in "Yy"
        for layout in (
            *("%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y"),
            *("%d-%b-%Y", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
        )
    ),
]


def clock_times(
    sheet: Sheet, header: str, date_format: str | None, builder: RecordingBuilder
) -> Times | None:
    """None if the column holds bare counts."""
    column = sheet.cells[header]
    if column.dtype == pl.Duration:
        return Times(column.dt.total_microseconds().cast(pl.Float64).to_numpy())
    if column.dtype.is_temporal():
        column = column.cast(pl.String)
    if not _is_clock_text(column):
        return None
    date = find_column("date", sheet.headers)
    if date and not column.str.contains(r"\d[\sT]+\d+:").any():
        days = sheet.cells[date].cast(pl.String).str.strip_chars()
        column = (days + " " + column.str.strip_chars()).rename(header)
    return _written_times(column, date_format, builder)


def parse_moment(text: str, date_format: str | None) -> datetime | None:
    try:
        read = _written_times(pl.Series([text]), date_format, RecordingBuilder(""))
    except RecordingError:
        return None
    if read.clock_zero is None or np.isnan(read.microseconds[0]):
        return None
    return read.clock_zero + timedelta(microseconds=read.microseconds[0])


def _is_clock_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    sample = column.filter(column.str.contains(r"\d")).head(100)
    return bool(sample.str.contains(r"\d:\d").sum() > len(sample) / 2)


def _written_times(column: pl.Series, date_format: str | None, builder: RecordingBuilder) -> Times:
    text = column.str.strip_chars()
    if text.drop_nulls().head(100).str.contains(_YEAR_LAST).any():
        text = text.str.replace(_YEAR_LAST, "${day} ${year} ${time}")
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second, zone_hour, zone_minute = (
        parts[name].str.replace(",", ".").cast(pl.Float64, strict=False).to_numpy()
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    has_hours, has_dates = not np.isnan(hour).all(), parts["date"].null_count() < len(parts)
    if not has_hours and (has_dates or not np.any(second % 1 > 0)):
        raise builder.error(
            f"the times in {column.name!r}, such as {column.drop_nulls()[0]!r}, "
            "do not show hours, minutes and seconds; export them with all three"
        )
    half = parts["half"].str.to_lowercase().str.head(1).fill_null("").to_numpy()
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p")) if has_hours else hour
    seconds = (hour * 3600 if has_hours else 0) + minute * 60 + second
    microseconds = np.round(seconds * MICROSECONDS)
    days, is_certain = _days(parts["date"], date_format, builder) if has_dates else (None, False)
    if days is None:
        known = ~np.isnan(microseconds)
        period = DAY_US if has_hours else DAY_US // 24
        microseconds[known] = _past_midnight(microseconds[known], period)
        return Times(microseconds, is_time_of_day=has_hours)
    east = np.where(parts["sign"].fill_null("+").to_numpy() == "-", -1, 1)
    zone_minutes = east * (np.nan_to_num(zone_hour) * 60 + np.nan_to_num(zone_minute))
    zero = EPOCH.replace(tzinfo=UTC) if (parts["zone"] != "").any() else EPOCH
    microseconds += days * DAY_US - zone_minutes * 60 * MICROSECONDS
    return Times(microseconds, zero if is_certain else None)


def _past_midnight(microseconds: Floats, period: int) -> Floats:
    steps = np.diff(microseconds, prepend=microseconds[:1])
    turns = (steps < -0.9 * period).astype(int) - (steps > 0.9 * period)
    unwrapped: Floats = microseconds + turns.cumsum() * period
    return unwrapped


def _days(
    dates: pl.Series, date_format: str | None, builder: RecordingBuilder
) -> tuple[Floats | None, bool]:
    """Days since 1970, if they can be told, and whether they can be read in one way only."""
    spelled = dates.drop_nulls().unique(maintain_order=True).to_list()
    if len(spelled) > _MAX_DATES:
        raise builder.error(f"it has more than {_MAX_DATES} different dates; split it")
    readings = {
        layout: [_day(text, layout) or _day(_in_english(text), layout) for text in spelled]
        for layout in ([date_format] if date_format else _DATE_FORMATS)
    }
    fewest = min(days.count(None) for days in readings.values())
    fitting = {
        tuple(days): layout for layout, days in readings.items() if days.count(None) == fewest
    }
    days, layout = next(iter(fitting.items()))
    remedy = f'state it in a --mapping file with a line such as: date_format = "{layout}"'
    if fewest == len(spelled):
        unknown = f"the layout of the date {spelled[0]!r} is unknown"
        if len(spelled) > 2 or date_format:
            raise builder.error(f"{unknown}; {remedy}")
        builder.warnings.append(f"{unknown}, so the trip has no date; {remedy}")
        return None, False
    if len(fitting) > 1:
        doubt = f"the order of day and month in {spelled[0]!r} is not clear"
        if len(spelled) > 1:
            raise builder.error(f"{doubt}; {remedy}")
        builder.warnings.append(f"{doubt}, so the trip has no date; {remedy}")
    numbered = dates.replace_strict(spelled, days, default=None, return_dtype=pl.Float64)
    return numbered.to_numpy(), len(fitting) == 1


def _in_english(date: str) -> str:
    def month(word: re.Match[str]) -> str:
        number = month_number(word[0])
        return datetime(2000, number, 1).strftime("%b") if number else word[0]

    return re.sub(r"[^\W\d_]+\.?", month, _WEEKDAY.sub("", date))


def _day(text: str, layout: str) -> float | None:
    try:
        return (datetime.strptime(text, layout) - EPOCH) / timedelta(days=1)
    except (ValueError, re.error):
        return None
