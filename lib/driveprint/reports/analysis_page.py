"""The page behind `analyze --report`."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import PurePath

from driveprint.analysis import Analysis, TripAnalysis
from driveprint.apps.base import ALARM
from driveprint.apps.registry import load_apps
from driveprint.pipeline import alerts_listed
from driveprint.recordings.trip import is_simulated
from driveprint.reports.history import TripHistory
from driveprint.reports.page import Flag, Link, Noted, Page
from driveprint.reports.trip import (
    add_apps,
    add_changes,
    add_overview,
    add_time_gaps,
    travel_figures,
)
from driveprint.reports.units import day_and_time, distance, duration
from driveprint.words import counted

MOST_DETAILED_TRIPS = 100
"""Keeps the file small. Trips with alerts come first, and then the longest."""
_CELLS_AMONG_MANY = 200
_MOST_WARNINGS_UNFOLDED = 3


class _ReportedTrip:
    def __init__(self, analysis: TripAnalysis) -> None:
        self.analysis, self.info = analysis, analysis.trip.info
        self.duration_s = analysis.trip.duration_s
        self.values, self._apps = analysis.values, load_apps()
        self.alerts = analysis.alarms + [
            alert for name, own in analysis.summaries.items() for alert in alerts_listed(name, own)
        ]
        self.has_alarm = bool(analysis.alarms)
        naming = (analysis.summaries.get(app.name) for app in self._apps if app.identifies)
        named = next(naming, None) or {}
        is_stranger = named.get("status") == "unknown"
        self.driver: str = named.get("driver") or ("A stranger" if is_stranger else "Not sure")

    def add_to(self, page: Page, *, nested: bool) -> None:
        trip = self.analysis.trip
        figures: dict[str, str | Noted] = {"driver": self.driver}
        figures |= travel_figures(self.duration_s, self.values)
        if start := self.info.local_start:
            figures["start"] = Noted(f"{start:%H:%M}", day_and_time(start).partition(",")[0])
        page.headline(figures)
        if self.analysis.trained_on:
            page.caution("The models learned from this very trip, so their answers are no test.")
        cell_s = math.ceil(self.duration_s / _CELLS_AMONG_MANY) if nested else 1
        history = TripHistory(self.info, self._apps, cell_s or 1)
        for block in trip.blocks():
            history.add_signals(block)
        history.add_decisions(self.analysis.decisions)
        add_overview(page, history, self.alerts, self.values)
        add_time_gaps(page, trip)
        add_apps(page, history, self.analysis.summaries, nested=nested)
        add_changes(page, history, nested=nested)

    def alerts_cell(self) -> Flag | str:
        kinds = Counter(alert.kind for alert in self.alerts)
        words = ", ".join(kind if n == 1 else f"{kind} × {n}" for kind, n in kinds.items())
        return Flag(words) if self.has_alarm else words


def trip_report(analyses: Sequence[Analysis]) -> Page:
    """One page on every trip of these recordings. Several trips open with totals and a list."""
    # Files that continue each other share a trip.
    every = (trip for analysis in analyses for trip in analysis.trips)
    distinct = {(t.trip.info.vehicle, t.trip.info.id): t for t in every}
    # Trips without a date keep their order, after the others.
    trips = sorted(
        map(_ReportedTrip, distinct.values()), key=lambda t: t.info.local_start or datetime.max
    )
    paths = {analysis.recording for analysis in analyses}
    names = _short_names(paths | {trip.info.recording for trip in trips})
    source = names[paths.pop()] if len(paths) == 1 else counted(len(paths), "recording")
    vehicles = {trip.info.vehicle for trip in trips}
    fleet = f"vehicle: {min(vehicles)}" if len(vehicles) == 1 else counted(len(vehicles), "vehicle")
    title = "Trip report" if len(trips) == 1 else f"Report on {len(trips)} trips"
    page = Page(title, f"{source} · {fleet}")
    if any(map(is_simulated, vehicles)):
        page.caution("Simulated: the virtual car's data come from no real road.")
    warnings = [(names[each.recording], text) for each in analyses for text in each.warnings]
    if len(trips) == 1:
        _add_warnings(page, warnings)
        trips[0].add_to(page, nested=False)
        return page
    _add_totals(page, trips)
    _add_warnings(page, warnings)
    _add_trips(page, trips, names, with_vehicle=len(vehicles) > 1)
    return page


def _short_names(paths: set[str]) -> dict[str, str]:
    """A report is passed on, so it names a folder only where files share a name."""
    uses = Counter(PurePath(path).name for path in paths)
    return {
        path: "/".join(PurePath(path).parts[-1 if uses[PurePath(path).name] == 1 else -2 :])
        for path in paths
    }


def _add_warnings(page: Page, warnings: Sequence[tuple[str, str]]) -> None:
    if len(warnings) > _MOST_WARNINGS_UNFOLDED:
        caption = f"{len(warnings)} warnings about the recordings"
        page.table(("Recording", "Warning"), warnings, caption, folded=True)
        return
    for recording, text in warnings:
        page.caution(f"{recording}: {text}")


def _add_totals(page: Page, trips: Sequence[_ReportedTrip]) -> None:
    def totals(own: Sequence[_ReportedTrip]) -> dict[str, str]:
        measured = [km for trip in own if (km := trip.values["distance_km"]) is not None]
        return {
            "trips": str(len(own)),
            "distance": distance(sum(measured) if measured else None),
            "time": duration(sum(trip.duration_s for trip in own)),
            "alarms": str(sum(len(trip.analysis.alarms) for trip in own)),
            "other alerts": str(sum(a.kind != ALARM for trip in own for a in trip.alerts)),
        }

    page.headline(whole := totals(trips))
    by_driver = defaultdict(list)
    for trip in trips:
        by_driver[trip.driver].append(trip)
    if len(by_driver) > 1:
        rows = ((name, *totals(own).values()) for name, own in sorted(by_driver.items()))
        page.table(("Driver", *map(str.capitalize, whole)), rows)


def _add_trips(
    page: Page, trips: Sequence[_ReportedTrip], names: dict[str, str], *, with_vehicle: bool
) -> None:
    by_interest = sorted(trips, key=lambda t: (t.has_alarm, bool(t.alerts), t.duration_s))
    detailed = set(by_interest[-MOST_DETAILED_TRIPS:])
    rows = []
    for number, trip in enumerate(trips, 1):
        start = trip.info.local_start
        label = day_and_time(start) if start else f"Trip {number}"
        rows.append(
            (
                Link(label, f"trip-{number}") if trip in detailed else label,
                *(trip.driver, distance(trip.values["distance_km"]), duration(trip.duration_s)),
                *(trip.alerts_cell(), *[trip.info.vehicle] * with_vehicle),
                names[trip.info.recording],
            )
        )
    header = ("Trip", "Driver", "Distance", "Length", "Alerts", *["Vehicle"] * with_vehicle)
    cut = f"Only {MOST_DETAILED_TRIPS} have a page." if len(detailed) < len(trips) else ""
    page.heading("Trips, in time order")
    page.table((*header, "Recording"), rows, cut)
    for number, trip in enumerate(trips, 1):
        if trip in detailed:
            title = f"Trip {number}: {names[trip.info.recording]}"
            page.heading(title, f"trip-{number}", on_demand=True)
            trip.add_to(page, nested=True)
