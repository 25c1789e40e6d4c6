"""Distances, times and journal values as pages write them."""

from datetime import datetime

from driveprint.apps.base import Column

UNMEASURED = "–"


def duration(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 10:
        return f"{seconds / 3600:,.{1 if hours < 100 else 0}f} h"
    if hours:
        return f"{hours} h {minutes} min"
    return f"{seconds:.0f} s" if 0 < seconds < 60 else f"{minutes} min"


def distance(km: float | None) -> str:
    return UNMEASURED if km is None else f"{km:,.{0 if km >= 100 else 1}f} km"


def day_and_time(moment: datetime) -> str:
    return f"{moment:%a} {moment.day} {moment:%b %Y, %H:%M}"


def column_value(column: Column, value: float | None) -> str:
    if value is None:
        return UNMEASURED
    if column.unit == "s":
        return duration(value)
    digits = 0 if value == round(value) or abs(value) >= 100 else 1 if abs(value) >= 1 else 2
    return f"{value:,.{digits}f} {column.unit}".rstrip()
