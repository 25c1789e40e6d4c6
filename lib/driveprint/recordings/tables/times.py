"""A table's times, and those that are counts of some unit."""

from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import DAY_US, is_unix_time
from driveprint.recordings.mapping import ask_for_unit
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.units import factor_to

_SHORTEST_STEP_S = 5e-4
_SPREADSHEET_1970 = 25_569
EPOCH = datetime(1970, 1, 1)


@dataclass(frozen=True)
class Times:
    microseconds: Floats
    """NaN where a row has no time."""
    clock_zero: datetime | None = None
    is_time_of_day: bool = False


def counted_times(
    counts: Floats, header: str, unit: str | None, builder: RecordingBuilder
) -> Times:
    known = counts[np.isfinite(counts)]
    if not len(known):
        raise builder.error(f"{header!r} holds no times; write seconds, or 2024-05-31 08:15:00")
    middle = float(np.median(known))
    if not unit and _are_spreadsheet_days(known, middle):
        return Times(((counts - _SPREADSHEET_1970) * DAY_US).round(-3), EPOCH)
    factor = factor_to("s", unit or "") or _unix_factor(middle)
    if factor is None and not unit:
        factor = _evident_factor(known)
    if factor is None:
        raise builder.error(ask_for_unit("time", header))
    scale = factor * MICROSECONDS
    return Times(
        counts * scale, EPOCH.replace(tzinfo=UTC) if is_unix_time(middle * scale) else None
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
