"""A table's time column: counts of some unit, times of day, or dates with times."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from driveprint.codec import Floats
from driveprint.recordings.assembling import Draft
from driveprint.recordings.clock import DAY_US, is_unix_time
from driveprint.recordings.mapping import ask_for_unit
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.units import factor_to

_EPOCH = datetime(1970, 1, 1)
_CLOCK = (
    r"(?i)^(?:(?<date>.*?)[\sT,_]+)??(?:(?<hour>\d{1,3}):)?(?<minute>\d{1,2}):"
    r"(?<second>\d{2}(?:[.,]\d+)?)\s*(?<half>[ap]\.?m\.?)?\s*"
    r"(?<zone>(?:Z|UTC|GMT)?(?:(?<sign>[-+])(?<zone_hour>\d{2}):?(?<zone_minute>\d{2})?)?)$"
)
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


def is_clock_text(column: pl.Series) -> bool:
    sample = column.drop_nulls().head(100)
    return bool(sample.str.contains(r"\d:\d").sum() > len(sample) / 2)


def counted_times(counts: Floats, header: str, unit: str | None, draft: Draft) -> Times:
    known = counts[np.isfinite(counts)]
    if not len(known):
        raise draft.error(f"{header!r} holds no times; write seconds, or 2024-05-31 08:15:00")
    middle = float(np.median(known))
    factor = factor_to("s", unit) if unit else _evident_factor(known, middle)
    if factor is None:
        raise draft.error(ask_for_unit("time", header))
    scale = factor * MICROSECONDS
    return Times(
        counts * scale, _EPOCH.replace(tzinfo=UTC) if is_unix_time(middle * scale) else None
    )


def _evident_factor(counts: Floats, middle: float) -> float | None:
    """A Unix time shows its unit by its size, and seconds by a rate that loggers have."""
    for factor in (1.0, 1e-3, 1e-6, 1e-9):
        if is_unix_time(middle * factor * MICROSECONDS):
            return factor
    steps = np.abs(np.diff(counts))
    return 1.0 if not steps.any() or 5e-4 < np.median(steps[steps > 0]) < 10 else None


def written_times(column: pl.Series, date_format: str | None, draft: Draft) -> Times:
    parts = column.str.strip_chars().str.extract_groups(_CLOCK).struct.unnest()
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
    if not has_dates:
        known = ~np.isnan(microseconds)
        period = DAY_US if has_hours else DAY_US // 24
        microseconds[known] = _past_midnight(microseconds[known], period)
        return Times(microseconds)
    east = np.where(parts["sign"].fill_null("+").to_numpy() == "-", -1, 1)
    zone_minutes = east * (np.nan_to_num(zone_hour) * 60 + np.nan_to_num(zone_minute))
    days, is_certain = _days(parts["date"], date_format, draft)
    zero = _EPOCH.replace(tzinfo=UTC) if (parts["zone"] != "").any() else _EPOCH
    microseconds += days * DAY_US - zone_minutes * 60 * MICROSECONDS
    return Times(microseconds, zero if is_certain else None)


def _past_midnight(microseconds: Floats, period: int) -> Floats:
    steps = np.diff(microseconds, prepend=microseconds[:1])
    turns = (steps < -0.9 * period).astype(int) - (steps > 0.9 * period)
    unwrapped: Floats = microseconds + turns.cumsum() * period
    return unwrapped


def _days(dates: pl.Series, date_format: str | None, draft: Draft) -> tuple[Floats, bool]:
    """Days since 1970, and whether the dates can be read in one way only."""
    spelled = dates.drop_nulls().unique(maintain_order=True).to_list()
    readings = {
        layout: [_day(text, layout) for text in spelled]
        for layout in ([date_format] if date_format else _DATE_FORMATS)
    }
    fewest = min(days.count(None) for days in readings.values())
    fitting = {
        tuple(days): layout for layout, days in readings.items() if days.count(None) == fewest
    }
    days, layout = next(iter(fitting.items()))
    remedy = f'state it in a --mapping file with a line such as: date_format = "{layout}"'
    if fewest == len(spelled):
        raise draft.error(f"the layout of the date {spelled[0]!r} is unknown; {remedy}")
    if len(fitting) > 1:
        doubt = f"the order of day and month in {spelled[0]!r} is not clear"
        if len(spelled) > 1:
            raise draft.error(f"{doubt}; {remedy}")
        draft.warnings.append(f"{doubt}, so the trip has no date; {remedy}")
    numbered = dates.replace_strict(spelled, days, default=None, return_dtype=pl.Float64)
    return numbered.to_numpy(), len(fitting) == 1


def _day(text: str, layout: str) -> float | None:
    try:
        return (datetime.strptime(text, layout) - _EPOCH) / timedelta(days=1)
    except ValueError:
        return None
