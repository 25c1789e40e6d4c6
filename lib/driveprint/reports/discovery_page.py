"""The groups that `discover` found: the tables for the terminal, and a page with a map."""

from itertools import cycle

from driveprint.apps.charts import GREY, INK, SERIES
from driveprint.reports.page import Page
from driveprint.training.discovery import Discovery, GroupedTrip
from driveprint.words import counted

GROUP_HEADER = ("group", "trips", "driving", "ask who drove")
TRIP_HEADER = ("group", "sure", "started", "driving", "trip", "recording")
_MARKERS = "osD^v"


def percent(probability: float) -> str:
    return "over 99%" if probability > 0.99 else f"{probability:.0%}"


def verdict(found: Discovery) -> str:
    """The number of drivers and how sure it is, with the likeliest other number."""
    said = f"{counted(found.drivers, 'driver')} ({percent(found.confidence)} sure"
    others = {n: p for n, p in found.driver_probabilities.items() if n != found.drivers}
    if others and others[other := max(others, key=others.__getitem__)] >= 0.1:
        said += f"; {percent(others[other])} for {other}"
    return f"{said})"


def group_rows(found: Discovery) -> list[tuple[object, ...]]:
    trips = {trip.trip: trip for trip in reversed(found.trips)}
    return [
        (
            group.group,
            len(group.trips),
            _minutes(group.driving_s),
            _known_by(trips[group.ask_about]),
        )
        for group in found.groups
    ]


def trip_rows(found: Discovery) -> list[tuple[object, ...]]:
    grouped = sorted((trip for trip in found.trips if trip.group), key=lambda t: t.group or 0)
    return [
        (t.group, percent(t.confidence or 0), _start(t), _minutes(t.driving_s), t.trip, t.recording)
        for t in grouped
    ]


def doubt_rows(found: Discovery) -> list[tuple[str, str]]:
    return [(_known_by(trip), trip.reason) for trip in found.trips if trip.reason]


def discovery_page(found: Discovery, confirmations: list[str]) -> Page:
    """`confirmations` are the commands that confirm the groups."""
    page = Page("Who drives this car?", f"Compared on {', '.join(found.signals) or 'nothing'}")
    page.headline(
        {
            "Drivers": str(found.drivers),
            "How sure that is": percent(found.confidence),
            "Trips grouped": str(sum(trip.group is not None for trip in found.trips)),
            "Left in doubt": str(len(doubt_rows(found))),
        }
    )
    for warning in found.warnings:
        page.caution(warning)
    if found.groups:
        page.heading("The groups")
        _draw_map(page, found)
        page.table(GROUP_HEADER, group_rows(found))
        page.paragraph(
            "Nothing has been learned yet. To confirm a group, put in the driver's name:"
        )
        for command in confirmations:
            page.paragraph(command)
        page.table(TRIP_HEADER, trip_rows(found), "Every grouped trip", folded=True)
    if doubts := doubt_rows(found):
        page.heading("Left in doubt")
        page.table(("trip", "why"), doubts)
    return page


def _draw_map(page: Page, found: Discovery) -> None:
    caption = (
        "Each mark is a trip, and trips in a similar style lie close together. A ring marks the "
        "trip to ask about. Groups that overlap here may differ in ways that a map cannot show."
    )
    colours = cycle(colour for colour in SERIES if colour != GREY)
    placed = [(trip, trip.position) for trip in found.trips if trip.position]
    asked = {group.ask_about for group in found.groups}
    with page.chart(caption, height=4.6) as figure:
        axes = figure.subplots()
        axes.set(xticks=[], yticks=[])
        for group, colour, marker in zip(found.groups, colours, cycle(_MARKERS)):
            points = [place for trip, place in placed if trip.group == group.group]
            label = f"Group {group.group}"
            axes.scatter(*zip(*points, strict=True), color=colour, marker=marker, label=label)
        if points := [place for trip, place in placed if trip.group is None]:
            axes.scatter(*zip(*points, strict=True), color=GREY, marker="x", label="In doubt")
        x, y = zip(*(place for trip, place in placed if trip.trip in asked), strict=True)
        axes.scatter(x, y, s=190, facecolors="none", edgecolors=INK)
        figure.legend(loc="outside right upper")


def _known_by(trip: GroupedTrip) -> str:
    """What a person may remember of a trip."""
    details = ", ".join(filter(None, (trip.started_at and _start(trip), _minutes(trip.driving_s))))
    return f"{trip.recording or f'trip {trip.trip}'} ({details})"


def _start(trip: GroupedTrip) -> str:
    return (trip.started_at or "-")[:16].replace("T", " ")


def _minutes(seconds: float) -> str:
    return f"{seconds / 60:.0f} min"
