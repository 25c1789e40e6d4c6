"""Times that are numbers: counts of some unit, Unix times, steps, and the digits of a clock."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, is_unix_time
from driveprint.recordings.mapping import TimeRule
from driveprint.recordings.questions import Question
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.units import factor_to, squash

_SHORTEST_STEP_S = 5e-4
_SPREADSHEET_1970 = 25_569
_STEP_HEADERS = ("dt", "delta", "interval", "timestep", "timedelta")
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Times:
    microseconds: Floats
    """NaN where a row has no time."""
    clock_zero: datetime | None = None
    is_time_of_day: bool = False
    unit_is_guessed: bool = False


def counted_times(counts: Floats, rule: TimeRule, builder: RecordingBuilder) -> Times:
    """`rule` names the column, and has the unit that the mapping or the table states."""
    counts = np.where(np.abs(counts) < 1e20, counts, np.nan)
    known, header, unit = counts[~np.isnan(counts)], rule.source, rule.unit
    if not len(known):
        raise builder.error(f"{header!r} holds no times; write seconds, or 2024-05-31 08:15:00")
    if rule.steps or _are_steps(known, header, factor_to("s", unit or "")):
        if not rule.steps:
            builder.warnings.append(f"{header} holds steps in place of times, which were added up")
        counts = np.nancumsum(counts) + counts * 0
        known = counts[~np.isnan(counts)]
    some = np.sort(known[:: len(known) // 100 + 1])
    middle = some.item(len(some) // 2)
    factor = factor_to("s", unit or "") or _unix_factor(middle)
    is_guessed = factor is None
    if factor is None:
        if unit:
            raise time_unit_question(header, "s")
        steps = np.abs(np.diff(known))
        usual_step = float(np.median(steps[steps > 0])) if steps.any() else 1.0
        if is_unix_time((middle - _SPREADSHEET_1970) * DAY_US) and usual_step <= _SHORTEST_STEP_S:
            return Times(((counts - _SPREADSHEET_1970) * DAY_US).round(-3), EPOCH)
        if times := _clock_digits(counts, known):
            return times
        factor = _evident_factor(usual_step, len(known), header, builder)
    scale = factor * MICROSECONDS
    zero = EPOCH.replace(tzinfo=UTC) if is_unix_time(middle * scale) else None
    return Times(counts * scale, zero, unit_is_guessed=is_guessed)


def time_unit_question(header: str, likeliest: str) -> Question:
    problem = f"the unit of {header!r} is not clear (s, ms, us, ns, min, h)"
    return Question(problem, "time", {"source": header, "unit": likeliest})


def _are_steps(counts: Floats, header: str, factor: float | None) -> bool:
    """Steps are all much alike, and go up and down where times would only go up."""
    if squash(header).startswith(_STEP_HEADERS):
        return bool(np.count_nonzero(counts[1:] > counts[:-1]) < 0.75 * (len(counts) - 1))
    if len(counts) < 10 or np.count_nonzero(counts[1:] < counts[:-1]) < len(counts) / 5:
        return False
    low, usual, high = np.percentile(counts, [10, 50, 90])
    return bool(usual / 3 < low <= high < 3 * usual and usual * (factor or 1e-3) < 10)


def _unix_factor(count: float) -> float | None:
    """A Unix time shows its unit by its size."""
    factors = (1.0, 1e-3, 1e-6, 1e-9)
    return next((f for f in factors if is_unix_time(count * f * MICROSECONDS)), None)


def _evident_factor(step: float, rows: int, header: str, builder: RecordingBuilder) -> float:
    """Seconds and milliseconds show by a rate that loggers have."""
    if _SHORTEST_STEP_S < step < 10:
        return 1.0
    if 90 <= step <= 2500 and rows >= 30:
        builder.warnings.append(f"{header} has no unit, and was read in ms, to judge by its steps")
        return 1e-3
    likeliest = "h" if step < 1 else "ms" if step < 1e4 else "us" if step < 1e7 else "ns"
    raise time_unit_question(header, likeliest)


def _clock_digits(counts: Floats, known: Floats) -> Times | None:
    """HHMMSS, also after YYYYMMDD, or before hundredths or thousandths of a second.

    They show by never reaching 60, and by leaping from 59 to the next hundred in a usual step.
    """
    for scale in (1, 100, 1000):
        dates, digits = np.divmod(known / scale, 1e6)
        is_dated = bool(((dates > 19_900_000) & (dates < 21_000_000)).all())
        if not (is_dated or (dates == 0).all()):
            continue
        seconds = _seconds_of_day(digits)
        if np.isnan(seconds).any():
            continue
        steps = np.diff(seconds) % 86_400
        new_minutes = steps[np.diff(digits // 100) != 0]
        if is_dated:
            days = [_days_since_1970(date) for date in np.unique(dates)[:2000]]
            seconds += 86_400 * np.take(days, np.unique(dates, return_inverse=True)[1], mode="clip")
        elif not len(new_minutes) or np.median(new_minutes) > 15 or np.median(steps) > 15:
            continue
        microseconds = counts.copy()
        microseconds[~np.isnan(counts)] = (seconds * MICROSECONDS).round(-3 if is_dated else 0)
        return Times(microseconds, EPOCH if is_dated else None, is_time_of_day=not is_dated)
    return None


def _seconds_of_day(digits: Floats) -> Floats:
    hours, minutes, seconds = digits // 10_000, digits // 100 % 100, digits % 100
    is_valid = (hours < 24) & (minutes < 60) & (seconds < 60)
    return np.where(is_valid, hours * 3600 + minutes * 60 + seconds, np.nan)


def _days_since_1970(digits: float) -> float:
    try:
        return (datetime.strptime(f"{digits:.0f}", "%Y%m%d") - EPOCH).days
    except ValueError:
        return np.nan
