"""The Pareto front as a table and as a page."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driveprint.evaluation.topology.optimization import Optimization, Point

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from driveprint.reports.page import Page

Cost = Callable[[int, int, int], tuple[int, int]]
"""A core's cycles and multipliers, for so many inputs, neurons and outputs."""

HEADER = (
    *("point", "network", "error", "on unseen trips", "cycles", "multipliers"),
    *("paper's cycles", "paper's multipliers", "features"),
)
NO_UNSEEN_TRIPS = (
    "No driver has a third trip to keep from the search, so nothing checks its errors, "
    "and they are too low."
)


def paper_cost(inputs: int, neurons: int, outputs: int) -> tuple[int, int]:
    """Sections 3.3.2 and 3.4: a multiplier for each neuron, hidden or output."""
    return inputs + neurons + 3, neurons + outputs


def summary(result: Optimization, cost: Cost) -> dict[str, Any]:
    """What `optimize --json` prints."""

    def described(number: int, point: Point) -> dict[str, Any]:
        size = len(point.features), point.neurons, result.drivers
        return {
            "point": number,
            **dict(zip(("inputs", "neurons", "outputs"), size, strict=True)),
            "error": point.error,
            "unseen_error": point.unseen_error and point.unseen_error._asdict(),
            **dict(zip(("cycles", "multipliers"), cost(*size), strict=True)),
            **dict(zip(("paper_cycles", "paper_multipliers"), paper_cost(*size), strict=True)),
            "features": point.features,
            "settings": point.settings,
        }

    return {
        **{key: getattr(result, key) for key in ("dataset", "drivers", "features", "budget")},
        **{key: getattr(result, key) for key in ("search_trips", "unseen_trips", "warnings")},
        "candidates": len(result.tried),
        "compromise": result.number(result.compromise),
        "front": [described(*numbered) for numbered in enumerate(result.front, 1)],
    }


def rows(result: Optimization, points: list[Point], cost: Cost) -> list[tuple[object, ...]]:
    """Under `HEADER`."""
    table: list[tuple[object, ...]] = []
    for point in points:
        number, size = result.number(point), (len(point.features), point.neurons, result.drivers)
        unseen = point.unseen_error.percent() if point.unseen_error else "-"
        named = number, "-".join(map(str, size)), f"{point.error:.1%}", unseen
        table.append((*named, *cost(*size), *paper_cost(*size), ", ".join(point.features)))
    return table


def settings_command(point: Point) -> str:
    changes = (
        f"{key}={shlex.quote(value if isinstance(value, str) else json.dumps(value))}"
        for key, value in point.settings.items()
    )
    return f"driveprint settings identity {' '.join(changes)}"


def page(result: Optimization, cost: Cost) -> "Page":
    from driveprint.reports.page import Page

    chosen, points = result.compromise, summary(result, cost)["front"]
    report = Page("Network topologies", Path(result.dataset).resolve().name)
    report.headline(
        {
            "candidates tried": f"{len(result.tried):,}",
            "on the front": str(len(result.front)),
            "least error": f"{result.front[0].error:.1%}",
            "error of a guess": f"{1 - 1 / result.drivers:.1%}",
        }
    )
    report.paragraph(
        f"The error is the mean share of a driver's 128 s windows given to another of the "
        f"{result.drivers}, at 10 bits, with {result.search_trips} trips held out in turn."
    )
    report.caution(
        "The search keeps what did well on those very trips. For what to expect on the road, read "
        f"the error on the {result.unseen_trips} trips that it never saw."
        if result.unseen_trips
        else NO_UNSEEN_TRIPS
    )
    with report.chart(
        "The front, over every candidate in grey. Numbers are those of the table.", 4.6
    ) as f:
        _draw_front(f, result)
    with report.chart("What each point costs, in Driveprint's core and in the paper's.") as f:
        _draw_costs(f, points)
    caption = "The points that clearly better every smaller one, as inputs-neurons-outputs."
    report.table(HEADER, rows(result, result.highlights, cost), caption)
    report.heading(f"To use point {result.number(chosen)}, the compromise")
    report.paragraph(settings_command(chosen))
    report.table(HEADER, rows(result, result.front, cost), "The whole front", folded=True)
    return report


def _draw_front(figure: "Figure", result: Optimization) -> None:
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    axes, front = figure.subplots(), result.front
    sizes, errors = [t.neurons for t in result.tried], list(result.tried.values())
    axes.scatter(sizes, errors, s=4, color="lightgrey", rasterized=True)
    inputs = [len(point.features) for point in front]
    dots = axes.scatter([p.neurons for p in front], [p.error for p in front], c=inputs, s=40)
    for point in result.highlights:
        number, place = str(result.number(point)), (point.neurons, point.error)
        axes.annotate(number, place, (-4, -10), textcoords="offset points", ha="right", fontsize=8)
    figure.colorbar(dots, label="inputs", ticks=MaxNLocator(integer=True))
    axes.set(xlabel="hidden neurons", ylabel="held-out error")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_costs(figure: "Figure", points: list[dict[str, Any]]) -> None:
    from matplotlib.ticker import PercentFormatter

    errors = [point["error"] for point in points]
    for axes, cost in zip(
        figure.subplots(1, 2, sharey=True), ("cycles", "multipliers"), strict=True
    ):
        axes.scatter([point[cost] for point in points], errors, s=18, label="Driveprint's core")
        axes.scatter([p[f"paper_{cost}"] for p in points], errors, s=18, label="the paper's")
        axes.set_xlabel(cost)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].set_ylabel("held-out error")
    figure.axes[1].legend()
