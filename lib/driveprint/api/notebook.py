"""How each kind of result is shown in a notebook. `tabular.Tabular` calls these functions."""

import html
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from functools import partial, singledispatch
from typing import Any

import polars as pl

from driveprint.analysis import Analysis, TripAnalysis
from driveprint.api.evaluation import Evaluation
from driveprint.apps.registry import load_apps
from driveprint.errors import DriveprintError
from driveprint.evaluation.estimators import Row
from driveprint.recordings.recording import Recording
from driveprint.recordings.trip import Trip
from driveprint.reports.page import Page
from driveprint.store.entries import Scorecards, TripEntry, TripList, table_columns
from driveprint.words import clock, counted

Tables = Mapping[str, Callable[[], pl.DataFrame]]
"""How to make each of a result's tables. The first is its main one."""

_MOST_NAMES, _MOST_ROWS = 8, 30
_NESTED = ("alerts", "values", "summaries")


def to_frame(result: object, table: str | None, *, pandas: bool) -> Any:
    tables = _tables(result)
    if table is not None and table not in tables:
        raise DriveprintError(f"there is no table {table!r}; choose from {', '.join(tables)}")
    frame = tables[table or next(iter(tables))]()
    if not pandas:
        return frame
    from pandas import DataFrame

    # polars' own conversion would need pyarrow too.
    return DataFrame({c.name: c.to_list() if c.dtype.is_nested() else c.to_numpy() for c in frame})


def as_html(result: object) -> str:
    """A frame keeps the page's style apart from the notebook's."""
    page = html.escape(_page(result).html())
    return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:36rem;border:0"></iframe>'


@singledispatch
def _tables(result: object) -> Tables:
    raise NotImplementedError


@singledispatch
def described(result: object) -> str:
    """A result in a line or a few, however large it is."""
    raise NotImplementedError


@singledispatch
def _page(result: object) -> Page:
    raise NotImplementedError


def _frame(rows: Sequence[Mapping[str, Any]], keys: Iterable[str] = ()) -> pl.DataFrame:
    """A column for each of `keys`, or of the rows' keys. A nested dict gives `key.name` columns."""

    def columns(name: str, values: list[Any]) -> list[pl.Series]:
        if not isinstance(next((value for value in values if value is not None), None), dict):
            return [pl.Series(name, values, strict=False)]
        inner = dict.fromkeys(key for value in values if value for key in value)
        parts = ((key, [value.get(key) if value else None for value in values]) for key in inner)
        return [column for key, own in parts for column in columns(f"{name}.{key}", own)]

    keys = keys or _keys(rows)
    return pl.DataFrame([c for key in keys for c in columns(key, [row.get(key) for row in rows])])


def _keys(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    return list(dict.fromkeys(key for keys in dict.fromkeys(map(tuple, rows)) for key in keys))


def _names(names: Iterable[str]) -> str:
    shown = list(names)
    more = f" and {len(shown) - _MOST_NAMES} more" if len(shown) > _MOST_NAMES else ""
    return ", ".join(shown[:_MOST_NAMES]) + more


def _as_recording(source: Recording | Trip) -> Recording:
    if isinstance(source, Recording):
        return source
    info, samples = source.info, dict(source.signals.samples)
    origins = {name: info.signals[name] for name in samples}
    return Recording(f"trip {info.id}", "trip", samples, origins, stands_alone=True)


@_tables.register
def _(source: Recording | Trip) -> Tables:
    from driveprint.api.convert import table_parts

    return {"signals": lambda: pl.concat(table_parts(_as_recording(source)))}


@described.register
def _(recording: Recording) -> str:
    size = f"{clock(recording.duration_s)} of {_names(recording.samples)}"
    return f"{recording.name}, {size}; {counted(len(recording.warnings), 'warning')}"


@described.register
def _(trip: Trip) -> str:
    driver = f" by {trip.info.driver}" if trip.info.driver else ""
    return f"{trip.info.id}{driver}, {clock(trip.duration_s)} of {_names(trip.info.signals)}"


@_page.register
def _(source: Recording | Trip) -> Page:
    from driveprint.reports.inspection import describe
    from driveprint.reports.signal_plot import recording_page

    return recording_page(recording := _as_recording(source), describe(recording))


def _as_analysis(result: Analysis | TripAnalysis) -> Analysis:
    if isinstance(result, Analysis):
        return result
    return Analysis(result.trip.info.recording, [result], [])


@_tables.register
def _(result: Analysis | TripAnalysis) -> Tables:
    trips = _as_analysis(result).trips

    def decisions(app: str) -> pl.DataFrame:
        rows = [decision for trip in trips for decision in trip.decisions if decision["app"] == app]
        own = [key for key in _keys(rows) if key not in ("vehicle", "trip", "app", "t", "model")]
        return _frame(rows, ["trip", "t", *own, "model"])

    apps = dict.fromkeys(app for trip in trips for app in trip.summaries)
    summaries = {"trips": lambda: _frame([trip.summary() for trip in trips])}
    return {**summaries, **{app: partial(decisions, app) for app in apps}}


@described.register
def _(result: Analysis | TripAnalysis) -> str:
    analysis = _as_analysis(result)
    duration_s, summaries = (
        sum(t.trip.duration_s for t in analysis.trips),
        analysis.longest.summaries,
    )
    head = f"{analysis.recording}, {counted(len(analysis.trips), 'trip')}, {clock(duration_s)}"
    head += f", {counted(len(analysis.warnings), 'warning')}" if analysis.warnings else ""
    head += "; of the longest:" if len(analysis.trips) > 1 else ""
    apps = (app for app in load_apps() if app.name in summaries)
    lines = (f"  {app.name}: {app.describe_summary(summaries[app.name])[:160]}" for app in apps)
    return "\n".join((head, *lines))


@_page.register
def _(result: Analysis | TripAnalysis) -> Page:
    from driveprint.reports.analysis_page import trip_report

    return trip_report([_as_analysis(result)])


@_tables.register
def _(found: Evaluation) -> Tables:
    folds = [
        {"fold": name, "side": side, "trip": trip}
        for name, training, test in found.folds
        for side, trips in (("training", training), ("test", test))
        for trip in trips
    ]
    rows = {"scores": found.scores, "predictions": found.predictions, "folds": folds}
    return {name: partial(_frame, own) for name, own in rows.items()}


@described.register
def _(found: Evaluation) -> str:
    methods = _names(dict.fromkeys(row["method"] for row in found.scores))
    leaks = ", some of which leak" if any(row["leaks"] for row in found.scores) else ""
    scores = f"{counted(len(found.scores), 'score')}{leaks}"
    return f"{found.task}, {counted(len(found.folds), 'fold')}, {scores}, of {methods}"


@_page.register
def _(found: Evaluation) -> Page:
    return found.report()


@_tables.register
def _(trips: TripList) -> Tables:
    def rows() -> Iterator[Row]:
        for trip in trips:
            flat = {key: value for key, value in vars(trip).items() if key not in _NESTED}
            yield flat | {"alerts": len(trip.alerts)} | trip.values

    keys = [field.name for field in fields(TripEntry) if field.name not in _NESTED]
    return {"trips": lambda: _frame(list(rows()), () if trips else keys)}


@described.register
def _(trips: TripList) -> str:
    km, alarms = sum(trip.distance_km or 0 for trip in trips), sum(trip.alarm for trip in trips)
    drivers = _names(dict.fromkeys(trip.name or "nobody known" for trip in trips))
    return f"{counted(len(trips), 'trip')}, {km:.0f} km, {alarms} with an alarm; by {drivers}"


@_page.register
def _(trips: TripList) -> Page:
    page, bars = Page("Trips", described(trips)), dict[str, list[tuple[int, float]]]()
    for number, trip in enumerate(trips, 1):
        bars.setdefault(trip.name or "nobody known", []).append((number, trip.driving_s / 60))
    if bars:
        with page.chart("Each trip's minutes of driving, in the order of the trips.") as figure:
            axes = figure.add_subplot(xlabel="trip", ylabel="min")
            for name, own in bars.items():
                axes.bar(*zip(*own, strict=True), label=name)
            figure.legend(loc="outside right upper")
    latest = (
        (
            trip.id,
            trip.started_at or "",
            trip.name or "",
            clock(trip.duration_s),
            "alarm" * trip.alarm,
        )
        for trip in trips[-_MOST_ROWS:]
    )
    page.table(("Trip", "Start", "Driver", "Duration", ""), latest, "The latest trips.")
    return page


@_tables.register
def _(cards: Scorecards) -> Tables:
    return {"cards": lambda: pl.DataFrame(cards.rows, table_columns(cards.columns))}


@described.register
def _(cards: Scorecards) -> str:
    own = (
        f"{card.name or 'nobody known'} {card.distance_km or 0:.0f} km" for card in cards.drivers
    )
    return f"{counted(len(cards.vehicles), 'vehicle')}; {_names(own) or 'no trips'}"


@_page.register
def _(cards: Scorecards) -> Page:
    from driveprint.reports.scorecard_page import scorecard_report

    return scorecard_report(cards)
