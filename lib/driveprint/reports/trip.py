"""One trip's sections on a page: for `analyze --report`, and for a past trip on the dashboard."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from driveprint.apps.base import ALARM, Alert, App, Decision
from driveprint.apps.registry import load_apps
from driveprint.journal import journal_columns
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import Trip, TripInfo
from driveprint.reports.history import FOLLOWING_SPEED, KMH, MOST_CHANGES, TripHistory
from driveprint.reports.page import Flag, Page
from driveprint.reports.templates import sentence
from driveprint.reports.units import column_value, distance, duration
from driveprint.store.entries import TripRecord
from driveprint.words import clock, counted

_SPEED_BANDS_KMH = ((FOLLOWING_SPEED * KMH, 50), (50, 90), (90, np.inf))
_LEAST_FOLLOWING_S = 10
_MOST_ROWS_UNFOLDED = 12


def lacking_in_words(apps: Iterable[App[Any]], signals: Collection[str]) -> str:
    """One line on all the apps that a trip's signals cannot feed. Empty if there is none."""
    needs = [
        f"{(app.title or app.name).lower()} (needs {', '.join(lacking).replace('_', ' ')})"
        for app in apps
        if (lacking := app.lacks(signals))
    ]
    return f"Not available with these signals: {'; '.join(needs)}." if needs else ""


def add_overview(
    page: Page, history: TripHistory, alerts: Sequence[Alert], values: Mapping[str, float | None]
) -> None:
    """The speed with the apps' bands beneath it, the alerts, and the journal's `values`.

    The apps that the trip cannot feed share one line.
    """
    if not (chart := history.overview()).is_empty:
        step = f", in steps of {chart.cell_s:g} s" if chart.cell_s > 1 else ""
        page.timeline(chart, f"Speed{step}.")
    rows = [
        (
            Flag("Alarm") if alert.kind == ALARM else sentence(alert.kind),
            *(clock(alert.start_s), clock(alert.end_s), duration(alert.end_s - alert.start_s)),
        )
        for alert in sorted(alerts, key=lambda alert: alert.start_s)
    ]
    if rows:
        folded = len(rows) > _MOST_ROWS_UNFOLDED
        caption = counted(len(rows), "alert") if folded else ""
        page.table(("Alert", "From", "To", "Length"), rows, caption, folded=folded)
    measured = (column for column in journal_columns() if values.get(column.key) is not None)
    page.facts({column.title: column_value(column, values[column.key]) for column in measured})
    page.note(lacking_in_words(history.apps.values(), history.trip.signals))


def add_apps(
    page: Page, history: TripHistory, summaries: Mapping[str, Decision], *, nested: bool
) -> None:
    """The summary and charts of each app that the trip can feed."""
    signals = history.trip.signals
    for name, app in history.apps.items():
        if name in history.decisions and not app.lacks(signals):
            (page.subheading if nested else page.heading)(app.title or name)
            if summary := summaries.get(name):
                words = app.describe_summary(summary)
                begins_with_a_name = words.startswith(summary.get("driver") or "\0")
                page.paragraph(words if begins_with_a_name else sentence(words))
            for chart in app.charts:
                if not (timeline := history.timeline(name, chart)).is_empty:
                    page.timeline(timeline, chart.caption)


def add_time_gaps(page: Page, trip: Trip) -> None:
    """The median time gap to the car ahead, in each band of speed with enough following."""
    if "gap" not in trip.info.signals:
        return
    speed = "speed" if "speed" in trip.info.signals else "gps_speed"
    speeds, gaps = Resampler((speed, "gap"), 1).push(trip.signals).T
    figures = {}
    for low, high in _SPEED_BANDS_KMH:
        following = (speeds * KMH > low) & (speeds * KMH <= high) & np.isfinite(gaps)
        if following.sum() >= _LEAST_FOLLOWING_S:
            band = f"{low:.0f} to {high}" if np.isfinite(high) else f"over {low}"
            time_gap_s = np.median(gaps[following] / speeds[following])
            figures[f"median gap kept, {band} km/h"] = f"{time_gap_s:.1f} s"
    if figures:
        page.headline(figures)


def add_changes(page: Page, history: TripHistory, *, nested: bool) -> None:
    signals = history.trip.signals
    changes = [each for each in history.changes if not history.apps[each.app].lacks(signals)]
    rows = ((clock(change.t), change.app, change.words) for change in changes)
    last = (
        f"The last {MOST_CHANGES} changes"
        if len(history.changes) == MOST_CHANGES
        else "Each change"
    )
    if not nested:
        page.heading("What happened")
    folded = nested or len(changes) > _MOST_ROWS_UNFOLDED
    page.table(("Time", "App", "Decision"), rows, f"{last} in what an app decided", folded=folded)


def past_trip_page(record: TripRecord) -> Page:
    """A trip from the journal, which keeps only a coarse timeline of it."""
    entry, page = record.entry, Page(record.entry.id)
    page.headline(travel_figures(entry.duration_s, entry.values))
    if not entry.summaries:
        page.paragraph("This trip has no result yet.")
        return page
    times = [[row["t"] for row in rows] for rows in record.timeline.values()]
    # A cell without a decision would break a line.
    cell_s = math.ceil(max((b - a for own in times for a, b in pairwise(own)), default=1))
    apps = load_apps()
    history = TripHistory(TripInfo(entry.id, entry.vehicle, record.signals), apps, cell_s or 1)
    for row in record.timeline.get("speed", ()):
        if row["speed"] is not None:
            history.add_speed(row["t"], row["speed"])
    for app in apps:
        rows = record.timeline.get(app.name, ())
        history.add_decisions(({**row, "app": app.name} for row in rows), described=False)
    add_overview(page, history, entry.alerts, entry.values)
    add_apps(page, history, entry.summaries, nested=False)
    return page


def travel_figures(duration_s: float, travel: Mapping[str, float | None]) -> dict[str, str]:
    figures = {"length": duration(duration_s)}
    if (top := travel.get("max_speed_mps")) is not None:
        figures["distance"] = distance(travel["distance_km"])
        figures["top speed"] = f"{top * KMH:.0f} km/h"
    return figures
