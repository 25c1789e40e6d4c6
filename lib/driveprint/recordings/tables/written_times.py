"""Times that are written out: times of day, or dates with times."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache

import numpy as np
import polars as pl

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, later_by, month_number
from driveprint.recordings.questions import Question
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.tables.headers import find_column
from driveprint.recordings.tables.sheet import Sheet
from driveprint.recordings.tables.times import EPOCH, Times

_MAX_DATES = 2000
_CLOCK = (
    r"(?i)^(?:(?<date>.*?)[\sT,_]+)??(?:(?<hour>\d{1,3}):)?(?<minute>\d{1,2}):"
    r"(?<second>\d{2}(?:[.,]\d+)?)\s*(?<half>[ap]\.?m\.?)?\s*"
    r"(?<zone>(?:Z|UTC|GMT)? ?(?:(?<sign>[-+])(?<zone_hour>\d{1,2}):?(?<zone_minute>\d{2})?)?)"
    r"(?:[A-Z]{2,3}T)?$"
)
# As Java and C write it: Sat Apr 13 15:07:49 CDT 2019. The time is taken as local.
_YEAR_LAST = r"^\w+ (?<day>\w+ +\d+) (?<time>\d+:\d+:[\d.]+) (?:\S+ )?(?<year>\d{4})$"
_OTHER_FORMS = [
    (_YEAR_LAST, "${day} ${year} ${time}"),
    # 20240531T081500, and 2024-05-31_08-15-00 or 31.5.2024 8.15.00.
    (r"^(\d{8})[T_ -](\d\d)(\d\d)(\d\d)", "${1} ${2}:${3}:${4}"),
    (r"^([^:]*\d)[T_ ](\d\d?)[.-](\d\d)[.-](\d\d)(?:[._-](\d+))?$", "${1} ${2}:${3}:${4}.${5}0"),
]
_COLON_FRACTION = r"^(.*\d:\d\d:\d\d):(\d+)$"
_USUAL_FORM = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)?")
_DIGIT = re.compile(r"\d")
_CLOCK_LIKE = re.compile(r"\d:\d|\d{8}[T_ -]\d{6}|\d[T_ ]\d\d?[.-]\d\d[.-]\d\d")
_DATE_HEADERS = ("date", "datum", "fecha", "gps date", "utc date", "local date")
_YEAR_FIRST_DIGITS = "%y%m%d"
_WEEKDAY = re.compile(r"(?i)^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ")
_DATE_FORMATS = [
    *(f"%Y{mark}%m{mark}%d" for mark in ("-", "/", ".", "")),
    _YEAR_FIRST_DIGITS,
    "%d%m%y",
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
    column: pl.Series, date_format: str | None, builder: RecordingBuilder
) -> Times | None:
    """The times in a column of text or of a temporal type. None if it holds bare numbers."""
    if column.dtype == pl.Duration:
        return Times(column.dt.total_microseconds().cast(pl.Float64).to_numpy())
    if column.dtype.is_temporal():
        column = column.cast(pl.String)
    if column.dtype != pl.String:
        return None
    sample = [cell for cell in column.head(20).to_list() if cell and _DIGIT.search(cell)]
    if len(sample) == 20 and "".join(sample).replace(".", "").isdecimal():
        return None
    if len(sample) < 10:
        sample = column.filter(column.str.contains(r"\d")).head(20).to_list()
    if sum(bool(_CLOCK_LIKE.search(cell[:100])) for cell in sample) <= len(sample) / 2:
        return None
    return _written_times(column, date_format, builder)


def on_their_days(
    times: Times, sheet: Sheet, header: str, date_format: str | None, builder: RecordingBuilder
) -> Times:
    """Times of day, dated by a column of dates if there is one, and else run on past midnight."""
    if not times.is_time_of_day:
        return times
    named = (find_column(name, sheet.headers) for name in _DATE_HEADERS)
    if column := next((each for each in named if each not in (None, header)), None):
        dates = sheet.cells[column].cast(pl.String).str.strip_chars().replace("", None)
        dates = dates.str.replace(r"[\sT]+\d+:\d.*", "").forward_fill()
        days, is_certain = _days(dates, date_format, builder)
        if days is not None:
            return Times(times.microseconds + days * DAY_US, EPOCH if is_certain else None)
    return Times(_past_midnight(times.microseconds, DAY_US), is_time_of_day=True)


def parse_moment(text: str, date_format: str | None) -> datetime | None:
    try:
        read = _written_times(pl.Series([text]), date_format, RecordingBuilder(""))
    except (RecordingError, Question):
        return None
    if read.clock_zero is None or np.isnan(read.microseconds[0]):
        return None
    return later_by(read.clock_zero, read.microseconds[0])


def _in_usual_form(column: pl.Series) -> pl.Series:
    text = column.str.strip_chars()
    sample = text.filter(text.str.len_bytes() > 4).head(100)
    if all(map(_USUAL_FORM.fullmatch, sample.to_list())):
        return text  # Compiling the other forms takes longer than reading a short log.
    for pattern, replacement in _OTHER_FORMS:
        if sample.str.contains(pattern).any():
            text = text.str.replace(pattern, replacement)
            sample = sample.str.replace(pattern, replacement)
    if sample.str.contains(_COLON_FRACTION).any():
        # These are counted milliseconds, which some loggers do not pad.
        clock, fraction = text.str.extract_groups(_COLON_FRACTION).struct.unnest()
        width = 3 if fraction.str.len_bytes().n_unique() > 1 + fraction.has_nulls() else 0
        text = (clock + "." + fraction.str.zfill(width)).fill_null(text)
    return text


def _written_times(column: pl.Series, date_format: str | None, builder: RecordingBuilder) -> Times:
    text = _in_usual_form(column)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    parts = parts.with_columns(
        pl.col("second").str.replace(",", ".", literal=True),
        pl.col("half").str.to_lowercase().str.head(1).fill_null(""),
        west=pl.col("sign").eq_missing("-"),
    )
    hour, minute, second, zone_hour, zone_minute = (
        parts[name].cast(pl.Float64, strict=False).to_numpy()
        for name in ("hour", "minute", "second", "zone_hour", "zone_minute")
    )
    has_hours, has_dates = not np.isnan(hour).all(), parts["date"].null_count() < len(parts)
    if not has_hours and (has_dates or not np.any(second % 1 > 0)):
        raise builder.error(
            f"the times in {column.name!r}, such as {column.drop_nulls()[0]!r}, "
            "do not show hours, minutes and seconds; export them with all three"
        )
    if has_hours and (has_half := parts["half"] != "").any():
        is_afternoon = (parts["half"] == "p").to_numpy()
        hour = np.where(has_half.to_numpy(), hour % 12 + 12 * is_afternoon, hour)
    seconds = (hour * 3600 if has_hours else 0) + minute * 60 + second
    microseconds = np.round(seconds * MICROSECONDS)
    days, is_certain = _days(parts["date"], date_format, builder) if has_dates else (None, False)
    if days is None:
        microseconds = microseconds if has_hours else _past_midnight(microseconds, DAY_US // 24)
        return Times(microseconds, is_time_of_day=has_hours)
    east = np.where(parts["west"].to_numpy(), -1, 1)
    zone_minutes = east * (np.nan_to_num(zone_hour) * 60 + np.nan_to_num(zone_minute))
    zero = EPOCH.replace(tzinfo=UTC) if (parts["zone"] != "").any() else EPOCH
    microseconds += days * DAY_US - zone_minutes * 60 * MICROSECONDS
    return Times(microseconds, zero if is_certain else None)


def _past_midnight(microseconds: Floats, period: int) -> Floats:
    known = ~np.isnan(microseconds)
    steps = np.diff(microseconds[known], prepend=microseconds[known][:1])
    turns = (steps < -0.9 * period).astype(int) - (steps > 0.9 * period)
    unwrapped = microseconds.copy()
    unwrapped[known] += turns.cumsum() * period
    return unwrapped


def _days(
    dates: pl.Series, date_format: str | None, builder: RecordingBuilder
) -> tuple[Floats | None, bool]:
    """Days since 1970, if they can be told, and whether they can be read in one way only."""
    spelled = dates.drop_nulls().unique(maintain_order=True).to_list()
    if not spelled:
        return None, False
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
    others = list(fitting.values())[1:]
    if fewest == len(spelled):
        unknown = f"the layout of the date {spelled[0]!r} is unknown"
        if len(spelled) > 2 or date_format:
            raise Question(unknown, "date_format", layout)
        undated = Question(f"{unknown}, so the trip has no date", "date_format", layout)
        builder.warnings.append(undated.as_warning)
        return None, False
    if others and layout == _YEAR_FIRST_DIGITS:
        doubt = f"the date {spelled[0]!r} was read as year, month and day, but may be the reverse"
        builder.warnings.append(Question(doubt, "date_format", others[0]).as_warning)
    elif others:
        doubt = f"the order of day and month in {spelled[0]!r} is not clear"
        if len(spelled) > 1:
            raise Question(doubt, "date_format", layout, others)
        undated = Question(f"{doubt}, so the trip has no date", "date_format", layout)
        builder.warnings.append(undated.as_warning)
    numbered = dates.replace_strict(spelled, days, default=None, return_dtype=pl.Float64)
    return numbered.to_numpy(), not others or layout == _YEAR_FIRST_DIGITS


def _in_english(text: str) -> str:
    def month(word: re.Match[str]) -> str:
        number = month_number(word[0])
        return datetime(2000, number, 1).strftime("%b") if number else word[0]

    return re.sub(r"[^\W\d_]+\.?", month, _WEEKDAY.sub("", text))


@lru_cache(maxsize=4096)
def _day(text: str, layout: str) -> float | None:
    # `strptime` compiles each layout anew, so those that cannot fit are not tried.
    if any(mark in layout and mark not in text for mark in "-/.,"):
        return None
    if text.isdecimal() and len(text) != len(date(2000, 10, 10).strftime(layout.replace("\0", ""))):
        return None
    try:
        return (datetime.strptime(text, layout) - EPOCH) / timedelta(days=1)
    except (ValueError, re.error):
        return None
