"""The pages of `evaluate identity` and `evaluate impostor`."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from driveprint.apps.charts import GREY
from driveprint.evaluation.confusion import draw_confusion
from driveprint.evaluation.identity import tables
from driveprint.evaluation.identity.experiment import OURS, Conditions, length_name
from driveprint.evaluation.identity.history import HistoryEvaluation
from driveprint.evaluation.identity.impostors import ImpostorEvaluation, TradeOff
from driveprint.evaluation.identity.naming import Accuracy, NamingEvaluation
from driveprint.evaluation.identity.trials import LENGTHS_S, WHOLE_TRIP
from driveprint.reports.page import Page

_HEADLINE_S = 600
_TRADE_OFF_TICKS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)


def naming_page(found: NamingEvaluation) -> Page:
    alone = [row for row in found.accuracy if not row.others_learned]
    everyone = [row for row in alone if row.drivers == len(found.trips)]
    length_s = _headline_length([row.length_s for row in everyone])
    label = f"{len(found.trips)} drivers, {length_name(length_s)}"
    headline = {
        f"{r.method}: {label}": f"{r.value:.0%}" for r in everyone if r.length_s == length_s
    }
    page = _page("Who is driving?", found, headline)

    page.heading("Accuracy against driving time")
    with page.chart(f"All {len(found.trips)} drivers enrolled. Bands are 95% intervals.") as figure:
        axes = figure.subplots()
        _accuracy_lines(axes, everyone, lambda row: LENGTHS_S.index(row.length_s))
        axes.set_xticks(range(len(LENGTHS_S)), [length_name(length) for length in LENGTHS_S])
        axes.axhline(1 / len(found.trips), color=GREY, linestyle=":", label="chance")
        figure.legend(loc="outside right upper")

    page.heading("Accuracy against household size")
    if len(found.outcomes) > 1:
        with page.chart(f"Each household trained alone; {length_name(length_s)}.") as figure:
            axes = figure.subplots()
            _accuracy_lines(axes, [r for r in alone if r.length_s == length_s], lambda r: r.drivers)
            axes.set(xticks=list(found.outcomes), xlabel="drivers")
            figure.legend(loc="outside right upper")
    page.table(*tables.accuracy_table(found), "Each household trained alone.")
    if len(alone) < len(found.accuracy):
        caption = "The other drivers teach the model too, as a reference population does."
        page.table(*tables.accuracy_table(found, others_learned=True), caption)

    page.heading("Confusion matrix")
    _confusion(page, found)

    page.heading("What a user is told")
    page.table(*tables.naming_table(found), "Whole trips, with Driveprint's own thresholds.")
    page.table(*tables.likely_table(found), "The provisional name, from each trip's start.")
    with page.chart("A decision each minute. Above the line, the confidence is modest.") as figure:
        axes = figure.subplots()
        axes.plot((0, 1), (0, 1), color=GREY, linestyle=":")
        points = found.calibration
        axes.plot([p.confidence for p in points], [p.right for p in points], marker="o")
        axes.set(xlabel="stated confidence", ylabel="share right")
    return page


def impostor_page(found: ImpostorEvaluation) -> Page:
    length_s = _headline_length([row.length_s for row in found.trade_offs])
    curves = [row for row in found.trade_offs if row.length_s == length_s]
    headline = {
        f"equal error rate: {_household(row)}": f"{row.equal_error_rate:.0%}"
        for row in curves
        if row.method == OURS
    }
    page = _page("Is it a stranger?", found, headline)
    page.heading("What a user is told")
    page.paragraph(
        "Whole trips, with the limits that Driveprint set from the training trips alone. "
        "An impostor is caught if their trip ends as unknown. The alarm is no immobiliser."
    )
    page.table(*tables.defaults_table(found))
    page.heading("Detection trade-off")
    for owners in dict.fromkeys(row.owners for row in curves):
        caption = f"Households of {owners}; {length_name(length_s)}. Lower left is better."
        with page.chart(caption, height=4.2) as figure:
            _trade_off_lines(figure.subplots(), [row for row in curves if row.owners == owners])
            figure.legend(loc="outside right upper")
    page.table(*tables.error_rate_table(found), "Where misses are as common as false alarms.")
    return page


def history_page(found: HistoryEvaluation) -> Page:
    page = Page("Is the owner left in peace?", Path(found.dataset).resolve().name)
    rates = {"alarms": found.alarms, "unwatched": found.unwatched}
    page.headline({name: f"{rate.count} of {rate.of}" for name, rate in rates.items()})
    page.paragraph(found.protocol)
    for note in found.notes:
        page.caution(f"Note: {note}.")
    page.table(*tables.history_table(found))
    with page.chart("Each later trip's highest strangeness. The alarm is raised at 1.") as figure:
        axes = figure.subplots()
        peaks = np.array([trip.strangeness for trip in found.later_trips], dtype=float)
        axes.plot(np.arange(len(peaks)) + 1, peaks, marker="o", linestyle="")
        axes.axhline(1, color=GREY, linestyle=":")
        axes.set(xlabel="later trips, in order", ylabel="strangeness", ylim=(0, None))
    if (table := tables.alarms_table(found))[1]:
        page.table(*table)
    return page


def _page(title: str, conditions: Conditions, headline: dict[str, str]) -> Page:
    trips = f"{sum(conditions.trips.values())} trips of {len(conditions.trips)} drivers"
    page = Page(title, f"{Path(conditions.dataset).resolve().name}: {trips}")
    page.headline(headline)
    page.paragraph(f"{conditions.protocol} Signals: {', '.join(conditions.signals)}.")
    for note in conditions.notes:
        page.caution(f"Note: {note}.")
    return page


def _headline_length(measured_s: Sequence[int]) -> int:
    return _HEADLINE_S if _HEADLINE_S in measured_s else WHOLE_TRIP


def _household(row: TradeOff) -> str:
    return f"household of {row.owners}, {'with a reference' if row.reference else 'alone'}"


def _accuracy_lines(axes: Axes, rows: Sequence[Accuracy], place: Callable[[Accuracy], int]) -> None:
    for method in dict.fromkeys(row.method for row in rows):
        own = [(place(row), row.value, row.low, row.high) for row in rows if row.method == method]
        places, values, lows, highs = np.transpose(own)
        (line,) = axes.plot(places, values, marker="o", label=method)
        axes.fill_between(places, lows, highs, color=line.get_color(), alpha=0.12, linewidth=0)
    axes.set(ylim=(0, 1.02), ylabel="named rightly")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _confusion(page: Page, found: NamingEvaluation) -> None:
    names = list(found.confusion)
    counts = [list(row.values()) for row in found.confusion.values()]
    caption = f"Shares of each driver's stretches; {length_name(found.confusion_length_s)}."
    with page.chart(caption, height=4.6) as figure:
        axes = figure.subplots()
        draw_confusion(axes, counts, names, names, "{share:.0%}")
        axes.set(xlabel="best match", ylabel="driver", aspect="equal")


def _trade_off_lines(axes: Axes, curves: Sequence[TradeOff]) -> None:
    for curve in sorted(curves, key=lambda curve: not curve.reference):
        label = curve.method if curve.reference else f"{curve.method}, no reference"
        axes.plot(*np.clip((curve.false_alarms, curve.misses), 1e-4, 1 - 1e-4), label=label)
    axes.plot((0.005, 0.9), (0.005, 0.9), color=GREY, linestyle=":")
    axes.set(xscale="logit", yscale="logit", xlim=(0.005, 0.9), ylim=(0.005, 0.9))
    axes.set(xlabel="owners' stretches rejected", ylabel="impostors' stretches missed")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(_TRADE_OFF_TICKS, [f"{tick:.0%}" for tick in _TRADE_OFF_TICKS])
        axis.set_ticks([], minor=True)
