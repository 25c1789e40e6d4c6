"""The study as one page."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from driveprint.apps.state import STATES
from driveprint.evaluation.state.accuracy import Accuracy, percent
from driveprint.evaluation.state.evaluation import ACTED
from driveprint.evaluation.state.paper_forests import VARIANTS
from driveprint.evaluation.state.protocols import PROTOCOLS
from driveprint.evaluation.state.report import Table, draw_confusions
from driveprint.reports.page import Page
from driveprint.study import drivers_report, published
from driveprint.study.classifiers import CLASSIFIERS, ENSEMBLE
from driveprint.study.error_curves import TEST_SHARE
from driveprint.study.findings import ANY_ROAD, FULL, Findings
from driveprint.words import counted

_BOTH = ("shuffled", "blocked")
_DROWSY = STATES.index("drowsy")


def headline_table(findings: Findings) -> Table:
    protocols = (*_BOTH, "new_driver")
    rows = [
        [
            variant.title,
            f"{published.ACCURACY[name][-1]}%",
            *(_accuracy(findings.models.get((name, p, ANY_ROAD))) for p in protocols),
        ]
        for name, variant in VARIANTS.items()
    ]
    return ["Model", "Paper", *(PROTOCOLS[name].title for name in protocols)], rows


def page(findings: Findings) -> Page:
    seconds = findings.seconds
    drivers, trips = (len(np.unique(column)) for column in (seconds.drivers, seconds.trips))
    report = Page(
        "Driving state: the study of Yi et al., repeated",
        f"{Path(findings.dataset).resolve().name}: {counted(drivers, 'driver')}, "
        f"{counted(trips, 'trip')}, {len(seconds.states):,} seconds",
    )
    if findings.effort != FULL:
        report.caution("Quick mode: small forests and samples, so the accuracies are too low.")
    report.table(*headline_table(findings), "Table 8, beside protocols that do not leak.")
    for name in (*_BOTH, "new_driver"):
        report.paragraph(f"{PROTOCOLS[name].title}. {PROTOCOLS[name].method}")
    always = percent(float(np.mean(seconds.states == STATES.index("normal"))))
    report.paragraph(
        f"Always answering “normal” scores {always}. For Driveprint's own model, run "
        "“driveprint evaluate state”. The data are from Romera, Bergasa and Arroyo, ITSC 2016."
    )
    report.caution(ACTED)
    drivers_report.add_distributions(report, seconds)
    drivers_report.add_embedding(report, findings)
    drivers_report.add_similarity(report, findings)
    _add_classifiers(report, findings)
    _add_tuning(report, findings)
    _add_models(report, findings)
    _add_errors(report, findings)
    return report


def _accuracy(measured: Accuracy | None) -> str:
    return percent(measured.accuracy if measured else None)


def _add_classifiers(report: Page, findings: Findings) -> None:
    rows = [
        [family, variant, f"{figure}%", *(_accuracy(findings.classifiers[place, p]) for p in _BOTH)]
        for place, (family, variant, figure, _) in enumerate(CLASSIFIERS)
    ]
    rows.append([ENSEMBLE, "random forest", *headline_table(findings)[1][0][1:4]])
    report.heading("Five families of classifiers")
    report.table(
        ["Family", "Variant", "Paper", *(PROTOCOLS[name].title for name in _BOTH)],
        rows,
        f"Table 4. Each support vector machine learns from {findings.effort.svm_rows:,} random "
        "seconds of its training side. “Quadratic” neighbours are the ten nearest by Euclidean "
        "distance.",
    )


def _add_tuning(report: Page, findings: Findings) -> None:
    attempts, best = findings.tuning.attempts, findings.tuning.best
    report.heading("Tuning the forest")
    report.paragraph(
        f"{len(attempts)} evaluations, chosen by expected improvement on a Gaussian process with "
        "a Matérn 5/2 kernel. Each is a shuffled cross-validation on "
        f"{findings.effort.tuning_rows:,} random seconds. They chose {best.trees} trees and a "
        f"smallest leaf of {best.leaf_size}; the paper has {published.TREES} and "
        f"{published.LEAF_SIZE}. Forests under the other protocols have "
        f"{findings.effort.leak_free_trees} trees."
    )
    trees, leaves, errors = np.array(attempts).T
    with report.chart("Where the search looked, and the lowest error so far.") as figure:
        where, when = figure.subplots(1, 2)
        figure.colorbar(where.scatter(trees, leaves, c=100 * errors), ax=where, label="error (%)")
        where.set(xscale="log", yscale="log", xlabel="trees", ylabel="smallest leaf")
        for axis in (where.xaxis, where.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter("")
        steps = np.arange(1, len(errors) + 1)
        when.plot(steps, 100 * errors, ".", steps, 100 * np.minimum.accumulate(errors))
        when.set(xlabel="evaluation", ylabel="error (%)")
    caption = (
        f"Figure 13. {TEST_SHARE:.0%} of the seconds are drawn for the test, and the rest give "
        "the out-of-bag and cross-validation errors. All three leak; the blocked fold does not."
    )
    with report.chart(caption) as figure:
        axes = figure.subplots()
        for name, curve in vars(findings.error_curves).items():
            axes.plot(range(1, len(curve) + 1), 100 * np.array(curve), label=name.replace("_", " "))
        axes.set(xlabel="trees", ylabel="error (%)")
        axes.legend(
            ncols=len(vars(findings.error_curves)), loc="lower center", bbox_to_anchor=(0.5, 1)
        )


def _add_models(report: Page, findings: Findings) -> None:
    report.heading("Generic, road-aware and personal models")
    report.paragraph(
        "Each cell has the paper's accuracy, ours under its protocol, and ours blocked."
    )
    overall = {(name, ANY_ROAD): figures for name, figures in published.ACCURACY.items()}
    report.table(*_by_driver(findings, overall), "Tables 5 and 6, and the lower half of Table 7.")
    report.table(*_by_driver(findings, published.ACCURACY_BY_ROAD), "Table 7, by road type.")


def _by_driver(findings: Findings, columns: Mapping[tuple[str, str], Sequence[float]]) -> Table:
    def cell(driver: str, name: str, road: str) -> str:
        theirs = dict(zip(published.DRIVERS, columns[name, road], strict=True)).get(driver)
        accuracies = (findings.models.get((name, protocol, road)) for protocol in _BOTH)
        shares = ({**t.by_driver, published.ALL: t.accuracy} if t else {} for t in accuracies)
        ours = (own.get(driver) for own in shares)
        return " / ".join([f"{theirs}%" if theirs else "–", *map(percent, ours)])

    header = [VARIANTS[n].title + ("" if road == ANY_ROAD else f", {road}") for n, road in columns]
    drivers = (*findings.similarities, published.ALL)
    return ["Driver", *header], [[d, *(cell(d, *key) for key in columns)] for d in drivers]


def _add_errors(report: Page, findings: Findings) -> None:
    report.heading("Confusions, drowsy misses and false alarms")
    for protocol in _BOTH:
        accuracies = {v.title: findings.models[n, protocol, ANY_ROAD] for n, v in VARIANTS.items()}
        caption = f"{PROTOCOLS[protocol].title}: true states in rows, answers in columns."
        with report.chart(caption, 2.6) as figure:
            draw_confusions(figure, accuracies)
    rows = []
    for name, variant in VARIANTS.items():
        own = [findings.models[name, protocol, ANY_ROAD] for protocol in _BOTH]
        missed = [f"{published.DROWSY_MISSED[name]}%", *(percent(t.drowsy_missed) for t in own)]
        wrong = [f"{published.DROWSY_FALSE[name]}%", *(percent(_wrong_calls(t)) for t in own)]
        false = ["–", *(percent(t.drowsy_false) for t in own)]
        rows.append([variant.title, *map(" / ".join, (missed, wrong, false))])
    report.table(
        [
            "Model",
            "Drowsy seconds missed",
            "Drowsy answers that are wrong",
            "Other seconds called drowsy",
        ],
        rows,
        "Paper / its protocol / blocked. The paper's “false positive rate” is too high to be a "
        "share of the other seconds, given its accuracy, so we read it as a share of the answers.",
    )


def _wrong_calls(measured: Accuracy) -> float | None:
    calls = [row[_DROWSY] for row in measured.confusion]
    return 1 - calls[_DROWSY] / sum(calls) if sum(calls) else None
