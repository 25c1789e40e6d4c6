"""The page of `evaluate cruise`."""

from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np

from driveprint.apps.charts import BLUE, GREY, ORANGE
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.evaluation.cruise.safety import SafetyRows
from driveprint.evaluation.cruise.scores import (
    BASELINES,
    OURS,
    TITLES,
    CruiseResult,
    FollowerResult,
)
from driveprint.reports.page import Page

SCORE_HEADER = ("Controller", "Gap RMSE", "Collisions", "Episodes")
SAFETY_HEADER = ("Case", "Weights", "Cases", "Collisions", "Least gap")
LIMITS_CAPTION = "Beyond the safety limits, where the sensor shows the danger late or not at all"
_MOST_POINTS = 400


def score_rows(result: CruiseResult) -> list[tuple[object, ...]]:
    scores = result.scores.items()
    return [
        (TITLES.get(name, name), f"{error:.2f} m", *counts) for name, (error, *counts) in scores
    ]


def safety_rows(safety: SafetyRows) -> list[tuple[object, ...]]:
    return [
        (case.replace("_", " "), weights.replace("_", " "), cases, collisions, f"{gap:.2f} m")
        for case, weights, (cases, collisions, gap) in safety
    ]


def personal_line(result: CruiseResult) -> str | None:
    if (personal := result.personal()) is None:
        return None
    return (
        f"A driver's own model gives {personal['own_gap_rmse_m']:.2f} m, and the other drivers' "
        f"give {personal['other_drivers_gap_rmse_m']:.2f} m on average. The own is better for "
        f"{personal['followers_with_own_better']} of {len(result.followers)} followers."
    )


def cruise_page(result: CruiseResult, safety: SafetyRows = (), limits: SafetyRows = ()) -> Page:
    page = Page("Cruise control in closed loop", Path(result.dataset.name).resolve().name)
    ours = result.scores[OURS]
    page.headline(
        {
            "gap RMSE": f"{ours.gap_rmse_m:.2f} m",
            "collisions": str(ours.collisions),
            "episodes": str(ours.episodes),
        }
    )
    page.paragraph(result.dataset.protocol)
    for warning in result.warnings:
        page.caution(warning)
    page.table(SCORE_HEADER, score_rows(result), "Each follower weighs the same.")
    page.heading("Each follower")
    if line := personal_line(result):
        page.paragraph(line)
    page.table(
        ("Follower", "Time gap", *TITLES.values()),
        (
            (
                own.follower.name,
                f"{own.time_gap_s:.2f} s",
                *(f"{own.scores[name].gap_rmse_m:.2f} m" for name in TITLES),
            )
            for own in result.followers
        ),
        "The learned time gap at the follower's usual speed, and each controller's gap RMSE.",
        folded=True,
    )
    by_time_gap = sorted(result.followers, key=attrgetter("time_gap_s"))
    shown = by_time_gap[-1:] + by_time_gap[:-1][:1]
    _draw_episodes(page, shown)
    page.heading("The paper's Figure 8")
    _draw_figure_8(page, shown)
    if not safety:
        return page
    page.heading("The safety limits, with hostile weights in the core")
    page.table(SAFETY_HEADER, safety_rows(safety), "Only cases that full braking would survive.")
    page.table(SAFETY_HEADER, safety_rows(limits), f"{LIMITS_CAPTION}.")
    return page


def _draw_episodes(page: Page, shown: Sequence[FollowerResult]) -> None:
    with page.chart("The middle episode of the farthest and of the closest follower.") as figure:
        for place, own in enumerate(shown, 1):
            axes, middle = figure.add_subplot(1, len(shown), place), len(own.follower.episodes) // 2
            recorded = own.follower.episodes[middle].run.gap
            seconds = np.arange(len(recorded)) / RATE_HZ
            for name in (OURS, *BASELINES):
                axes.plot(seconds, own.gaps[name][middle], label=TITLES[name])
            axes.plot(seconds, recorded, "--", color=GREY, label="The driver")
            axes.set(title=own.follower.name, xlabel="time (s)", ylabel="gap (m)")
        figure.legend(handles=list(axes.lines), loc="outside lower center", ncols=3)


def _draw_figure_8(page: Page, shown: Sequence[FollowerResult]) -> None:
    caption = "Acceleration on held-out driving: the driver's (+) and the 2-8-1 network's (o)."
    with page.chart(caption, height=4) as figure:
        for place, own in enumerate(shown, 1):
            axes = figure.add_subplot(1, len(shown), place, projection="3d")
            points = own.paper_points[:: 1 + len(own.paper_points) // _MOST_POINTS]
            headway, inverse_time, driven, predicted = points.T
            axes.plot(inverse_time, headway, driven, "+", color=BLUE, markersize=4)
            axes.plot(inverse_time, headway, predicted, "o", color=ORANGE, mfc="none", markersize=3)
            error = np.sqrt(np.mean(np.diff(own.paper_points[:, 2:]) ** 2))
            axes.set(title=f"{own.follower.name}: RMSE {error:.2f} m/s²", zlabel="m/s²")
            axes.set(xlabel="TTCi (1/s)", ylabel="THW (s)")
            axes.locator_params(nbins=4)
            axes.set_box_aspect(None, zoom=0.85)
