"""The evaluation's tables, for the terminal and for a page."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from driveprint.apps.state import STATES
from driveprint.evaluation.confusion import draw_confusion
from driveprint.evaluation.intervals import Estimate
from driveprint.evaluation.state.accuracy import ANSWERS, Accuracy, percent
from driveprint.evaluation.state.alert_scores import Delays
from driveprint.evaluation.state.evaluation import MODELS, StateEvaluation
from driveprint.evaluation.state.ordinary import OrdinaryDriving
from driveprint.evaluation.state.protocols import PROTOCOLS
from driveprint.reports.page import Page
from driveprint.words import clock, counted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Table = tuple[list[str], list[list[str]]]


def accuracy_table(found: StateEvaluation) -> Table:
    rows = [
        [title, *(_accuracy(accuracies.get(model)) for accuracies in found.protocols.values())]
        for model, title in (MODELS | _others(found)).items()
        if any(model in accuracies for accuracies in found.protocols.values())
    ]
    return ["Seconds named rightly", *(PROTOCOLS[name].title for name in found.protocols)], rows


def _others(found: StateEvaluation) -> dict[str, str]:
    return {name: name for own in found.protocols.values() for name in own if name not in MODELS}


def _accuracy(measured: Accuracy | None) -> str:
    return Estimate(measured.accuracy, *measured.interval).percent() if measured else "–"


def alert_table(found: StateEvaluation) -> Table:
    header = ["New driver", "Alert", "False an hour", "Alerted", "In 3 min", "Median delay"]
    rows = [
        [
            MODELS.get(model, model),
            state,
            f"{own.false_alerts_per_hour} ({own.false_alerts} in {own.normal_hours} h)",
            *_delay_cells(own.first_alert),
            _after_normal(own.first_alert_after_normal_driving),
        ]
        for model, by_state in found.alerts.items()
        for state, own in by_state.items()
    ]
    return [*header, "Longest", "After normal driving"], rows


def _delay_cells(delays: Delays) -> list[str]:
    times = ("–" if s is None else clock(s) for s in (delays.median_s, delays.longest_s))
    return [f"{delays.alerted} of {delays.stretches}", str(delays.alerted_within_3_minutes), *times]


def _after_normal(delays: Delays) -> str:
    alerted, _, median, _ = _delay_cells(delays)
    return f"{alerted}, median {median}"


def ordinary_table(found: StateEvaluation) -> Table:
    header = ["Built-in rule, ordinary driving", "Trips", "Hours", "Judged", "Aggressive an hour"]
    rows = [
        [
            *(name, str(own.trips), f"{own.hours:.1f}"),
            *_ordinary_cells(own, "aggressive"),
            *_ordinary_cells(own, "drowsy"),
        ]
        for name, own in found.ordinary.items()
    ]
    return [*header, "Judged", "Drowsy an hour"], rows


def _ordinary_cells(own: OrdinaryDriving, state: str) -> tuple[str, str]:
    per_hour = own.alerts_per_hour[state]
    alerts = "not judged" if per_hour is None else f"{per_hour:.2f} ({own.alerts[state]})"
    return percent(own.judged[state]), alerts


def page(found: StateEvaluation) -> Page:
    size = f"{counted(found.drivers, 'driver')}, {counted(found.trips, 'trip')}"
    sheet = Page("Driving state", f"{Path(found.dataset).resolve().name}: {size}")
    for note in found.notes:
        sheet.caution(note)
    honest = {name: own for name, own in found.protocols.items() if name != "shuffled"}
    sheet.headline(
        {
            f"Accuracy, {PROTOCOLS[n].title.lower()}": percent(t["all_signals"].accuracy)
            for n, t in honest.items()
        }
    )
    sheet.table(
        *accuracy_table(found),
        "In brackets, 95% intervals from resampling whole trips. Driveprint's figures come from "
        "the fixed-point model, and a second that it does not judge counts as wrong.",
    )
    if found.alerts:
        sheet.heading("Alerts")
        sheet.table(
            *alert_table(found),
            "Delays are in minutes and seconds. "
            "Each model sets its thresholds from its own training drivers. In the last column, "
            "each trip is joined to the end of a normal one, as when a driver's state changes.",
        )
    if found.ordinary:
        sheet.heading("Ordinary driving")
        sheet.table(
            *ordinary_table(found),
            "Hours are those in motion. Each alert's rate counts only the hours that were judged.",
        )
    for name, accuracies in found.protocols.items():
        sheet.heading(PROTOCOLS[name].title)
        sheet.paragraph(PROTOCOLS[name].method)
        drivers = list(accuracies["all_signals"].by_driver)
        sheet.table(
            ["Model", *drivers, "Drowsy missed", "Falsely drowsy"],
            (
                [
                    MODELS.get(model, model),
                    *(percent(own.by_driver.get(driver)) for driver in drivers),
                    *map(percent, (own.drowsy_missed, own.drowsy_false)),
                ]
                for model, own in accuracies.items()
            ),
        )
        shown = {
            MODELS[m]: accuracies[m]
            for m in ("all_signals", "gps_imu", "paper_forest")
            if m in accuracies
        }
        with sheet.chart("What each true state (rows) was called (columns).", 2.8) as figure:
            draw_confusions(figure, shown)
    return sheet


def draw_confusions(figure: "Figure", accuracies: Mapping[str, Accuracy]) -> None:
    panels = figure.subplots(1, len(accuracies), sharey=True, squeeze=False)[0]
    for axes, (title, own) in zip(panels, accuracies.items(), strict=True):
        counts = np.array(own.confusion)
        counts = counts if counts[:, -1].any() else counts[:, :-1]
        draw_confusion(axes, counts, STATES, ANSWERS[: counts.shape[1]], "{share:.0%}\n{count}")
        axes.set_title(title, size=9)
