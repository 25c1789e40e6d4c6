"""The page of `evaluate comfort`."""

import numpy as np

from driveprint.apps.comfort.model import CONDITIONS
from driveprint.evaluation.comfort.learning_curves import (
    ADJUSTMENTS,
    BEFORE_CHANGE,
    DRIVERS,
    IN_DRIVE,
    MODELS,
    NOTE,
    ComfortResult,
    learn,
    liked,
    predicted,
)
from driveprint.reports.page import Page
from driveprint.virtual_car.air_rules import Liking

CURVE_HEADER = ("Driver", "Neurons", f"{ADJUSTMENTS[0]} adjustments", *map(str, ADJUSTMENTS[1:]))
CURVE_CAPTION = "RMSE in unseen conditions as a share of the range, by adjustments seen"
IN_DRIVE_HEADER = ("Within a drive", f"{IN_DRIVE[0]} adjustment", *map(str, IN_DRIVE[1:]))
_GRID = 21


def curve_rows(result: ComfortResult) -> list[tuple[object, ...]]:
    return [
        (driver, MODELS.get(model, model), *(f"{error:.1%}" for error in errors.values()))
        for driver, model, errors in result.curves
    ]


def in_drive_rows(result: ComfortResult) -> list[tuple[object, ...]]:
    return [
        (case.replace("_", " "), *(f"{error:.1%}" for error in errors.values()))
        for case, errors in result.within_drive.items()
    ]


def change_line(result: ComfortResult) -> str:
    errors = ", ".join(f"{error:.1%} after {n}" for n, error in result.after_change.items())
    return f"If driver 1 takes on driver 2's rules after {BEFORE_CHANGE} adjustments: {errors}."


def comfort_page(result: ComfortResult) -> Page:
    page = Page("Learning air recirculation", "Simulated drivers")
    page.caution(NOTE)
    with page.chart(f"{CURVE_CAPTION}.") as figure:
        axes = figure.add_subplot(xscale="log", xlabel="adjustments seen", ylabel="RMSE (%)")
        for driver, model, errors in result.curves:
            percents = [100 * error for error in errors.values()]
            name = f"{MODELS[model]} neurons" if model in MODELS else model
            axes.plot(list(errors), percents, "o-", label=f"{driver}, {name}")
        axes.set_xticks(ADJUSTMENTS, list(map(str, ADJUSTMENTS)))
        axes.set_ylim(bottom=0)
        axes.legend()
    page.table(CURVE_HEADER, curve_rows(result))
    page.paragraph(change_line(result))
    page.table(IN_DRIVE_HEADER, in_drive_rows(result))
    page.heading("The paper's Figure 9")
    for driver, liking in DRIVERS.items():
        _draw_surfaces(page, driver, liking, result.seed)
    return page


def _draw_surfaces(page: Page, driver: str, liking: Liking, seed: int) -> None:
    spans = (np.linspace(*CONDITIONS[n], _GRID) for n in ("humidity", "temperature_difference"))
    humidity, difference = np.meshgrid(*spans)
    conditions = np.tile(np.mean(list(CONDITIONS.values()), axis=1), (_GRID**2, 1))
    conditions[:, 0], conditions[:, 2] = humidity.ravel(), difference.ravel()
    surfaces = {"The rules": liked(liking, conditions)}
    for neurons in sorted(MODELS.values()):
        model = learn([liking] * ADJUSTMENTS[-1], neurons, np.random.default_rng(seed))
        surfaces[f"{neurons} neurons"] = predicted(model, conditions)
    caption = f"Recirculation for {driver}, with the other conditions at the middle of their range."
    with page.chart(caption, height=3) as figure:
        for place, (title, values) in enumerate(surfaces.items(), 1):
            axes = figure.add_subplot(1, len(surfaces), place, projection="3d")
            heights = values.reshape(_GRID, _GRID)
            axes.plot_surface(humidity, difference, heights, cmap="viridis", vmin=0, vmax=1)
            axes.set_title(title, y=0.95)
            axes.set(xlabel="humidity", ylabel="ΔT (K)", zlabel="recirculation", zlim=(0, 1))
            axes.locator_params(nbins=3)
            axes.set_box_aspect(None, zoom=0.8)
