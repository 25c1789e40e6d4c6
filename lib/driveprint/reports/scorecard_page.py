"""Scorecards as a page, for `scorecard --report` and the dashboard."""

from collections.abc import Callable, Sequence
from datetime import date

from driveprint.apps.base import Column
from driveprint.apps.charts import BLUE, GREY, SKY
from driveprint.reports.page import Bar, Flag, Link, Noted, Page
from driveprint.reports.units import column_value, distance, duration
from driveprint.store.entries import Card, Period, Scorecards
from driveprint.words import counted

NOBODY = "Driver unknown"
MOST_CARDS = 30
"""Of drivers, and of vehicles. Those with less distance have only their row in the table."""
_MOST_BARS = 12
_LEAST_TREND_KM = 50
"""On less driving in the latest period, a trend would be noise."""
_LEGEND = {"confirmed by a person": BLUE, "inferred from the driving": SKY, "driver unknown": GREY}

TripsLink = Callable[[str, str | None], str]
"""From "driver" or "vehicle" and a card's name, to the anchor that lists its trips."""


def scorecard_report(cards: Scorecards, trips_link: TripsLink | None = None) -> Page:
    """A table of all drivers and vehicles, and then a section for each.

    Without `trips_link`, the table's names lead to those sections.
    """
    trips = sum(card.trips for card in cards.vehicles)
    page = Page(
        "Scorecards", f"{counted(trips, 'trip')} · {counted(len(cards.vehicles), 'vehicle')}"
    )
    if not trips:
        page.paragraph("There are no such trips. `driveprint trips add RECORDING...` adds some.")
        return page
    kinds = {"driver": cards.drivers, "vehicle": cards.vehicles}
    detailed = {
        kind: sorted(own, key=lambda card: -(card.distance_km or 0))[:MOST_CARDS]
        for kind, own in kinds.items()
    }

    def name_cell(kind: str, place: int, card: Card) -> Link | str:
        if trips_link:
            return Link(_name(kind, card), trips_link(kind, card.name))
        is_linked = card in detailed[kind]
        return Link(_name(kind, card), f"{kind}-{place}") if is_linked else _name(kind, card)

    rows = (
        (name_cell(kind, place, card), *_row(card))
        for kind, own in kinds.items()
        for place, card in enumerate(own)
    )
    page.table(
        ("Driver or vehicle", "Distance", "Time", "Trips", "Confirmed", "Inferred", ""), rows
    )
    page.note(
        "A confirmed trip's driver was named by a person. An inferred one was recognised from the "
        "driving. Scorecards describe driving, and none of their figures predicts a crash."
    )
    for kind, own in kinds.items():
        for place, card in enumerate(own):
            if card in detailed[kind]:
                page.heading(_name(kind, card), f"{kind}-{place}")
                _add_card(page, card, cards.columns, cards.by or "week")
    return page


def _name(kind: str, card: Card) -> str:
    return f"Vehicle “{card.name}”" if kind == "vehicle" else card.name or NOBODY


def _row(card: Card) -> tuple[object, ...]:
    return (
        *(distance(card.distance_km), duration(card.duration_s), f"{card.trips:,}"),
        *(f"{card.confirmed_trips:,}", f"{card.inferred_trips:,}"),
        Flag(counted(card.alarms, "alarm")) if card.alarms else "",
    )


def _add_card(page: Page, card: Card, columns: Sequence[Column], by: Period) -> None:
    measured = [column for column in columns if card.values[column.total_key] is not None]
    totals = {"distance": distance(card.distance_km), "time": duration(card.duration_s)}
    page.headline(totals | {"trips": f"{card.trips:,}"})
    page.facts(
        {
            _title(c): Noted(column_value(c, card.values[c.total_key]), _remark(card, c, by))
            for c in measured
        }
    )
    if missing := [column.title.lower() for column in columns if column not in measured]:
        page.note(f"These trips' logs do not show: {', '.join(missing)}.")
    if not any(period.period for period in card.periods):
        return
    bars = [_bar(period, by) for period in card.periods[-_MOST_BARS:]]
    latest = f", in the latest {len(bars)} with trips" if len(card.periods) > len(bars) else ""
    page.bars(bars, _LEGEND, f"Distance by {by}{latest}.")
    rows = (
        (
            *(_period(own, by), own.trips, distance(own.distance_km), duration(own.duration_s)),
            *(column_value(column, own.values[column.total_key]) for column in measured),
        )
        for own in card.periods
    )
    header = (by.title(), "Trips", "Distance", "Time", *map(_title, measured))
    page.table(header, rows, f"Every figure, {by} by {by}", folded=True)


def _title(column: Column) -> str:
    return f"{column.title} per 100 km" if column.total == "per_100km" else column.title


def _remark(card: Card, column: Column, by: Period) -> str:
    """On how much of the distance it was measured, and its trend. A period's sum is unfinished."""
    remarks, measured_km = [], card.measured_km[column.total_key]
    if measured_km < 0.95 * (card.distance_km or 0):
        remarks.append(f"measured on {distance(measured_km)}")
    latest = next((period for period in reversed(card.periods) if period.period), card)
    has_trend = column.total != "sum" and latest.measured_km[column.total_key] >= _LEAST_TREND_KM
    if has_trend and (change := round(card.trend.get(column.total_key) or 0, 2)):
        arrow = "▲" if change > 0 else "▼"
        remarks.append(f"{arrow} {column_value(column, abs(change))} in the latest {by}")
    return "; ".join(remarks)


def _bar(card: Card, by: Period) -> Bar:
    unnamed_km = (card.distance_km or 0) - card.confirmed_km - card.inferred_km
    parts = (card.confirmed_km, card.inferred_km, max(unnamed_km, 0))
    return Bar(_period(card, by), parts, distance(card.distance_km))


def _period(card: Card, by: Period) -> str:
    if card.period is None:
        return "No date"
    first = date.fromisoformat(card.period)
    return f"{first:%b %Y}" if by == "month" else f"{first.day} {first:%b %Y}"
