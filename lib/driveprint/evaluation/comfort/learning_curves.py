"""The error of the comfort app against the number of adjustments that it has seen."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.comfort import Comfort, ComfortModel
from driveprint.apps.comfort.model import CONDITIONS, SETTING, columns_of, core_inputs
from driveprint.learning.normal_equations import Matrix
from driveprint.parallel import in_parallel
from driveprint.pipeline import confirmed, fit_model
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import VIRTUAL_VEHICLE, SignalBlock, Trip, TripInfo
from driveprint.virtual_car.air_rules import RULE_SETS, Liking, liked_recirculation

NOTE = "The data are simulated: the drivers are fuzzy rule sets, as in the paper, and not people."
ADJUSTMENTS = (5, 10, 20, 50, 100, 200, 500)
AFTER_CHANGE = (0, 5, 10, 20, 50, 100)
BEFORE_CHANGE = 200
MODELS = {"default": Comfort.Settings().neurons, "paper": 16}
DRIVERS: dict[str, Liking] = {"driver 1": "fresh_air", "driver 2": "steady_temperature"}
CLUMSINESS = 0.02
"""The deviation of an adjustment from what the driver really likes."""

_SEEDS, _TEST_CONDITIONS, _ADJUSTMENT_S = 5, 1000, 5
_DRIVER = "simulated"


class Curve(NamedTuple):
    """The RMSE as a share of the range, by the number of adjustments."""

    driver: str
    model: str
    errors: dict[int, float]


@dataclass(frozen=True)
class ComfortResult:
    curves: list[Curve]
    after_change: dict[int, float]
    """Of the default model, when driver 1 takes on driver 2's preference."""
    seed: int

    def summary(self) -> dict[str, Any]:
        def points(errors: dict[int, float]) -> list[dict[str, float]]:
            return [{"adjustments": n, "rmse": round(error, 4)} for n, error in errors.items()]

        drivers: dict[str, dict[str, Any]] = {driver: {} for driver in DRIVERS}
        for driver, model, errors in self.curves:
            curve = points(errors)
            drivers[driver][model] = {"neurons": MODELS[model], **curve[-1], "curve": curve}
        change = points(self.after_change)
        return {"simulated": True, "note": NOTE, "drivers": drivers, "after_change": change}


def evaluate_comfort(seed: int = 1) -> ComfortResult:
    tasks = [(driver, model, seed) for driver, model in product(DRIVERS, MODELS)]
    curves = list(in_parallel(_curve, tasks, "Learning"))
    old, new = DRIVERS.values()
    after_change = {
        count: _error([old] * BEFORE_CHANGE + [new] * count, new, MODELS["default"], seed)
        for count in AFTER_CHANGE
    }
    return ComfortResult(curves, after_change, seed)


def random_conditions(chance: np.random.Generator, count: int) -> Matrix:
    lows, highs = zip(*CONDITIONS.values(), strict=True)
    return chance.uniform(lows, highs, (count, len(CONDITIONS)))


def liked(liking: Liking, conditions: Matrix) -> Matrix:
    return np.array([liked_recirculation(RULE_SETS[liking], row) for row in conditions.tolist()])


def learn(likings: list[Liking], neurons: int, chance: np.random.Generator) -> ComfortModel:
    """From a trip with an adjustment for each of `likings`, in conditions drawn at random."""
    conditions = random_conditions(chance, len(likings))
    wanted = [liked(liking, row[None])[0] for liking, row in zip(likings, conditions, strict=True)]
    settings = chance.normal(wanted, CLUMSINESS).clip(0, 1)
    # Between adjustments the control returns to automatic, so that equal ones are told apart.
    rows = np.column_stack((conditions, settings)).astype(np.float32).repeat(_ADJUSTMENT_S, axis=0)
    rows[_ADJUSTMENT_S - 1 :: _ADJUSTMENT_S, -1] = np.nan
    times_us, names = np.arange(len(rows)) * MICROSECONDS, (*CONDITIONS, SETTING)
    samples = {name: Samples(times_us, x) for name, x in zip(names, rows.T, strict=True)}
    info = TripInfo("", VIRTUAL_VEHICLE, {n: Origin(n, 1) for n in names}, driver=_DRIVER)
    app = Comfort({"neurons": neurons})
    trip = Trip(info, SignalBlock(0, len(rows) * MICROSECONDS, samples))
    model: ComfortModel | None = fit_model(app, [confirmed(app, trip)], info)
    assert model is not None
    return model


def predicted(model: ComfortModel, conditions: Matrix) -> Matrix:
    preference = model.drivers[_DRIVER]
    outputs = preference.network.evaluate(core_inputs(conditions, columns_of(model.signals)))
    return np.array(preference.recirculation(outputs))


def _curve(task: tuple[str, str, int]) -> Curve:
    driver, model, seed = task
    liking, neurons = DRIVERS[driver], MODELS[model]
    return Curve(
        driver, model, {n: _error([liking] * n, liking, neurons, seed) for n in ADJUSTMENTS}
    )


def _error(likings: list[Liking], present: Liking, neurons: int, seed: int) -> float:
    """In conditions that it has not met, averaged over several histories."""
    unseen = random_conditions(np.random.default_rng([seed, _SEEDS]), _TEST_CONDITIONS)
    histories = (np.random.default_rng([seed, history]) for history in range(_SEEDS))
    answers = np.array([predicted(learn(likings, neurons, h), unseen) for h in histories])
    return float(np.sqrt(np.mean((answers - liked(present, unseen)) ** 2, axis=1)).mean())
