"""The page behind `analyze --report`."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from driveprint.analysis import Analysis, TripAnalysis
from driveprint.apps.base import App
from driveprint.apps.registry import load_apps
from driveprint.codec import Floats
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import Trip, is_simulated
from driveprint.reports.history import FOLLOWING_SPEED, KMH, MOST_CHANGES, TripHistory
from driveprint.reports.page import Page
from driveprint.reports.templates import sentence
from driveprint.words import clock, counted

MOST_DETAILED_TRIPS = 40
"""Keeps the file small. Beyond it, the shortest trips have only their row in the overview."""
_SPEED_BANDS_KMH = ((FOLLOWING_SPEED * KMH, 50), (50, 90), (90, np.inf))
_LEAST_FOLLOWING_S = 10
_MOST_ROWS_UNFOLDED = 12


def trip_report(analyses: Sequence[Analysis]) -> Page:
    """One page on every trip of these recordings."""
    # Files that continue each other share a trip.
    every = (trip for analysis in analyses for trip in analysis.trips)
    trips = list({(t.trip.info.vehicle, t.trip.info.id): t for t in every}.values())
    paths = {analysis.recording for analysis in analyses}
    names = _short_names(paths | {trip.trip.info.recording for trip in trips})
    source = names[paths.pop()] if len(paths) == 1 else counted(len(paths), "recording")
    vehicles = {trip.trip.info.vehicle for trip in trips}
    fleet = f"vehicle: {min(vehicles)}" if len(vehicles) == 1 else counted(len(vehicles), "vehicle")
    title = "Trip report" if len(trips) == 1 else f"Report on {len(trips)} trips"
    page = Page(title, f"{source} · {fleet}")
    if any(map(is_simulated, vehicles)):
        page.caution("Simulated: the virtual car's data come from no real road.")
    for analysis in analyses:
        for warning in analysis.warnings:
            page.caution(f"{names[analysis.recording]}: {warning}")
    if len(trips) == 1:
        _TripSections(page, trips[0], nested=False).write()
        return page
    _overview(page, trips, names)
    by_length = sorted(range(len(trips)), key=lambda n: trips[n].trip.duration_s, reverse=True)
    for n in sorted(by_length[:MOST_DETAILED_TRIPS]):
        page.heading(f"Trip {n + 1}: {names[trips[n].trip.info.recording]}")
        _TripSections(page, trips[n], nested=True).write()
    return page


def lacking_in_words(apps: Iterable[App[Any]], signals: Collection[str]) -> str:
    """One line on all the apps that a trip's signals cannot feed. Empty if there is none."""
    needs = [
        f"{(app.title or app.name).lower()} (needs {', '.join(lacking).replace('_', ' ')})"
        for app in apps
        if (lacking := app.lacks(signals))
    ]
    return f"Not available with these signals: {'; '.join(needs)}." if needs else ""


def _short_names(paths: set[str]) -> dict[str, str]:
    """A report is passed on, so it names a folder only where files share a name."""
    uses = Counter(PurePath(path).name for path in paths)
    return {
        path: "/".join(PurePath(path).parts[-1 if uses[PurePath(path).name] == 1 else -2 :])
        for path in paths
    }


def _overview(page: Page, trips: Sequence[TripAnalysis], names: dict[str, str]) -> None:
    rows = (
        (
            number,
            names[trip.trip.info.recording],
            _driver(trip),
            _start(trip),
            _minutes(trip.trip.duration_s),
            trip.trip.info.vehicle,
        )
        for number, trip in enumerate(trips, 1)
    )
    cut = len(trips) > MOST_DETAILED_TRIPS
    caption = f"The {MOST_DETAILED_TRIPS} longest follow in detail." if cut else ""
    page.table(("Trip", "Recording", "Driver", "Start", "Length", "Vehicle"), rows, caption)


def _start(trip: TripAnalysis) -> str:
    calendar = trip.trip.info.started_at
    return calendar[:16].replace("T", " ") if calendar else clock(trip.summary()["start_s"])


def _minutes(seconds: float) -> str:
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min" if seconds >= 60 else f"{seconds:.0f} s"


def _driver(trip: TripAnalysis) -> str:
    identity = trip.summaries.get("identity", {})
    verdicts = {"known": identity.get("best_match"), "unknown": "A stranger"}
    return verdicts.get(identity.get("status", "")) or "Not sure"


def _speeds_and_gaps(trip: Trip) -> Floats:
    """Each second's."""
    speed = "speed" if "speed" in trip.info.signals else "gps_speed"
    return Resampler((speed, "gap"), 1).push(trip.signals).T


class _TripSections:
    def __init__(self, page: Page, analysis: TripAnalysis, *, nested: bool) -> None:
        self._page = page
        self._analysis = analysis
        self._heading = page.subheading if nested else page.heading
        self._speeds, self._gaps = _speeds_and_gaps(analysis.trip)
        self._history = TripHistory(analysis.trip.info, load_apps())
        for block in analysis.trip.blocks():
            self._history.add_signals(block)
        self._history.add_decisions(analysis.decisions)

    def write(self) -> None:
        self._headline()
        history, signals = self._history, self._analysis.trip.info.signals
        for name, app in history.apps.items():
            if name in history.decisions and not app.lacks(signals):
                self._heading(app.title or name)
                if summary := self._analysis.summaries.get(name):
                    self._page.paragraph(sentence(app.describe_summary(summary)))
                for chart in app.charts:
                    if not (timeline := history.timeline(name, chart)).is_empty:
                        self._page.timeline(timeline, chart.caption)
        self._following()
        self._changes()

    def _headline(self) -> None:
        page, analysis = self._page, self._analysis
        figures = {"driver": _driver(analysis), "length": _minutes(analysis.trip.duration_s)}
        if np.isfinite(self._speeds).any():
            figures["distance"] = f"{np.nansum(self._speeds) / 1000:.1f} km"
            figures["top speed"] = f"{np.nanmax(self._speeds) * KMH:.0f} km/h"
        if analysis.trip.info.started_at:
            day, time = _start(analysis).split()
            figures[f"start, on {day}"] = time
        page.headline(figures)
        if analysis.trained_on:
            page.caution("The models learned from this very trip, so their answers are no test.")
        if (chart := self._history.overview()).lines:
            averaged = f", averaged over {chart.cell_s:g} s" if chart.cell_s > 1 else ""
            page.timeline(chart, f"Speed{averaged}. Time counts from the recording's start.")

    def _following(self) -> None:
        speeds_kmh, figures = self._speeds * KMH, {}
        for low, high in _SPEED_BANDS_KMH:
            following = (speeds_kmh > low) & (speeds_kmh <= high) & np.isfinite(self._gaps)
            if following.sum() >= _LEAST_FOLLOWING_S:
                band = f"{low:.0f} to {high}" if np.isfinite(high) else f"over {low}"
                time_gap_s = np.median(self._gaps[following] / self._speeds[following])
                figures[f"median gap kept, {band} km/h"] = f"{time_gap_s:.1f} s"
        if figures:
            self._page.headline(figures)

    def _changes(self) -> None:
        changes = self._history.changes
        self._heading("What happened")
        rows = ((clock(change.t), change.app, change.words) for change in changes)
        last = f"The last {MOST_CHANGES} changes" if len(changes) == MOST_CHANGES else "Each change"
        caption, folded = f"{last} in what an app decided.", len(changes) > _MOST_ROWS_UNFOLDED
        self._page.table(("Time", "App", "Decision"), rows, caption, folded=folded)
