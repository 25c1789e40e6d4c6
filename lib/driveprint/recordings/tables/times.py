"""A table's time column: counts of some unit, times of day, or dates with times."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from driveprint.codec import Floats
from driveprint.recordings.assembling import Draft
from driveprint.recordings.clock import DAY_US, is_unix_time
from driveprint.recordings.mapping import ask_for_unit
from driveprint.recordings.months import month_number
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.units import factor_to

_MAX_DATES = 2000
_SHORTEST_STEP_S = 5e-4
_SPREADSHEET_1970 = 25_569
_EPOCH = datetime(1970, 1, 1)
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


@dataclass(frozen=True)
class Times:
    microseconds: Floats
    """NaN where a row has no time."""
    clock_zero: datetime | None = None
    is_time_of_day: bool = False


def is_clock_text(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return False
    sample = column.filter(column.str.contains(r"\d")).head(100)
    return bool(sample.str.contains(r"\d:\d").sum() > len(sample) / 2)


def counted_times(counts: Floats, header: str, unit: str | None, draft: Draft) -> Times:
    known = counts[np.isfinite(counts)]
    if not len(known):
        raise draft.error(f"{header!r} holds no times; write seconds, or 2024-05-31 08:15:00")
    middle = float(np.median(known))
    if not unit and _are_spreadsheet_days(known, middle):
        return Times(((counts - _SPREADSHEET_1970) * DAY_US).round(-3), _EPOCH)
    factor = factor_to("s", unit or "") or _unix_factor(middle)
    if factor is None and not unit:
        factor = _evident_factor(known)
    if factor is None:
        raise draft.error(ask_for_unit("time", header))
    scale = factor * MICROSECONDS
    return Times(
        counts * scale, _EPOCH.replace(tzinfo=UTC) if is_unix_time(middle * scale) else None
    )


def _are_spreadsheet_days(counts: Floats, middle: float) -> bool:
    """Days since 1900, in steps too small for seconds."""
    steps = np.abs(np.diff(counts))
    is_recent = is_unix_time((middle - _SPREADSHEET_1970) * DAY_US)
    return is_recent and bool(steps.any() and np.median(steps[steps > 0]) <= _SHORTEST_STEP_S)


def _unix_factor(count: float) -> float | None:
    """A Unix time shows its unit by its size."""
    factors = (1.0, 1e-3, 1e-6, 1e-9)
    return next((f for f in factors if is_unix_time(count * f * MICROSECONDS)), None)


def _evident_factor(counts: Floats) -> float | None:
    """Seconds show by a rate that loggers have."""
    steps = np.abs(np.diff(counts))
    return 1.0 if not steps.any() or _SHORTEST_STEP_S < np.median(steps[steps > 0]) < 10 else None


def written_times(column: pl.Series, date_format: str | None, draft: Draft) -> Times:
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
        raise draft.error(
            f"the times in {column.name!r}, such as {column.drop_nulls()[0]!r}, "
            "do not show hours, minutes and seconds; export them with all three"
        )
    half = parts["half"].str.to_lowercase().str.head(1).fill_null("").to_numpy()
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p")) if has_hours else hour
    seconds = (hour * 3600 if has_hours else 0) + minute * 60 + second
    microseconds = np.round(seconds * MICROSECONDS)
    days, is_certain = _days(parts["date"], date_format, draft) if has_dates else (None, False)
    if days is None:
        known = ~np.isnan(microseconds)
        period = DAY_US if has_hours else DAY_US // 24
        microseconds[known] = _past_midnight(microseconds[known], period)
        return Times(microseconds, is_time_of_day=has_hours)
    east = np.where(parts["sign"].fill_null("+").to_numpy() == "-", -1, 1)
    zone_minutes = east * (np.nan_to_num(zone_hour) * 60 + np.nan_to_num(zone_minute))
    zero = _EPOCH.replace(tzinfo=UTC) if (parts["zone"] != "").any() else _EPOCH
    microseconds += days * DAY_US - zone_minutes * 60 * MICROSECONDS
    return Times(microseconds, zero if is_certain else None)


def _past_midnight(microseconds: Floats, period: int) -> Floats:
    steps = np.diff(microseconds, prepend=microseconds[:1])
    turns = (steps < -0.9 * period).astype(int) - (steps > 0.9 * period)
    unwrapped: Floats = microseconds + turns.cumsum() * period
    return unwrapped


def _days(dates: pl.Series, date_format: str | None, draft: Draft) -> tuple[Floats | None, bool]:
    """Days since 1970, if they can be told, and whether they can be read in one way only."""
    spelled = dates.drop_nulls().unique(maintain_order=True).to_list()
    if len(spelled) > _MAX_DATES:
        raise draft.error(f"it has more than {_MAX_DATES} different dates; split it")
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
            raise draft.error(f"{unknown}; {remedy}")
        draft.warnings.append(f"{unknown}, so the trip has no date; {remedy}")
        return None, False
    if len(fitting) > 1:
        doubt = f"the order of day and month in {spelled[0]!r} is not clear"
        if len(spelled) > 1:
            raise draft.error(f"{doubt}; {remedy}")
        draft.warnings.append(f"{doubt}, so the trip has no date; {remedy}")
    numbered = dates.replace_strict(spelled, days, default=None, return_dtype=pl.Float64)
    return numbered.to_numpy(), len(fitting) == 1


def _in_english(date: str) -> str:
    def month(word: re.Match[str]) -> str:
        number = month_number(word[0])
        return datetime(2000, number, 1).strftime("%b") if number else word[0]

    return re.sub(r"[^\W\d_]+\.?", month, _WEEKDAY.sub("", date))


def _day(text: str, layout: str) -> float | None:
    try:
        return (datetime.strptime(text, layout) - _EPOCH) / timedelta(days=1)
    except (ValueError, re.error):
        return None
