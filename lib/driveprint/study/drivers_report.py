"""The report's first half: how the drivers differ (sections 4.3.1 and 4.3.2)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state import STATES
from driveprint.apps.state.display import COLOURS
from driveprint.codec import Floats
from driveprint.evaluation.state.paper_table import SPEED, YAW, PaperTable
from driveprint.reports.page import Page
from driveprint.study import published
from driveprint.study.findings import Findings

_BINS = 40
_PANEL_INCHES = 1.1


def add_distributions(page: Page, seconds: PaperTable) -> None:
    page.heading("Speed and yaw by driver and state")
    for column, name, figure in ((SPEED, "Speed (km/h)", 8), (YAW, "Yaw angle (rad)", 9)):
        values = seconds.values[:, column]
        _histograms(page, seconds, values, name, f"{name}, as in Figure {figure}.")
        _statistics(page, seconds, values, f"{name}: mean and variance, as in Figure 10.")
    page.caution(
        "The yaw angle is the car's heading. It tells where on the route the car is and how the "
        "phone was started, which identifies the trip and so its label. Driveprint's own model "
        "never sees it."
    )


def add_embedding(page: Page, findings: Findings) -> None:
    seconds, points = findings.embedded, findings.embedding
    page.heading("All seven values, through t-SNE")
    caption = f"{len(points):,} random seconds, standardised and embedded together (Figure 11)."
    with page.chart(caption, 3.2) as figure:
        panels = figure.subplots(1, len(STATES), sharex=True, sharey=True)
        for state, axes in enumerate(panels):
            for driver in np.unique(seconds.drivers):
                own = points[(seconds.drivers == driver) & (seconds.states == state)]
                axes.scatter(*own.T, s=4, linewidths=0, label=driver, rasterized=True)
            axes.set(title=STATES[state], xticks=[], yticks=[])
        handles, names = panels[0].get_legend_handles_labels()
        figure.legend(handles, names, loc="outside right center", markerscale=3)
    for number, values in enumerate(points.T, 1):
        caption = f"Component {number}: mean and variance, as in Figure 12."
        _statistics(page, seconds, values, caption)


def add_similarity(page: Page, findings: Findings) -> None:
    page.heading("Who needs a model of their own")
    page.paragraph(
        "A driver's distance is the mean Spearman distance between their seconds and everyone's. "
        "The baseline is the similarity of seconds drawn from everyone, as many as the average "
        "driver has. A driver below it gets a personal model. The test uses no labels."
    )
    rows = [
        [
            driver,
            published.SIMILARITY.get(driver, "–"),
            f"{own.similarity:.4f}",
            "personal" if own.wants_own_model else "generic",
        ]
        for driver, own in findings.similarities.items()
    ]
    baseline = next(iter(findings.similarities.values())).baseline
    rows.append(["Baseline", published.BASELINE_SIMILARITY, f"{baseline:.4f}", ""])
    page.table(["Driver", "Paper", "Here", "Model"], rows, "Table 2.")


def _by_driver(seconds: PaperTable) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    yield from ((name, seconds.drivers == name) for name in np.unique(seconds.drivers).tolist())
    yield published.ALL, np.ones(len(seconds.drivers), np.bool_)


def _histograms(page: Page, seconds: PaperTable, values: Floats, name: str, caption: str) -> None:
    groups, edges = list(_by_driver(seconds)), np.histogram_bin_edges(values, _BINS)
    with page.chart(caption, 0.6 + _PANEL_INCHES * len(groups)) as figure:
        panels = figure.subplots(len(groups), len(STATES), sharex=True)
        for row, (driver, own) in zip(panels, groups, strict=True):
            for place, (axes, state) in enumerate(zip(row, STATES, strict=True)):
                counts, _ = np.histogram(values[own & (seconds.states == place)], edges)
                axes.stairs(counts, edges, fill=True, color=COLOURS[state])
                axes.set_yticks([])
            row[0].set_ylabel(driver)
        for top, bottom, state in zip(panels[0], panels[-1], STATES, strict=True):
            top.set_title(state)
            bottom.set_xlabel(name)


def _statistics(page: Page, seconds: PaperTable, values: Floats, caption: str) -> None:
    def cell(chosen: NDArray[np.bool_]) -> str:
        return f"{values[chosen].mean():.2f}; {values[chosen].var():.2f}" if chosen.any() else "–"

    rows = (
        [driver, *(cell(own & (seconds.states == state)) for state in range(len(STATES)))]
        for driver, own in _by_driver(seconds)
    )
    page.table(["Driver", *STATES], rows, caption)
