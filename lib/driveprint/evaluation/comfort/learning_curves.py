"""The error of the comfort app against the number of adjustments that it has seen."""

from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from driveprint.apps.comfort import Comfort, ComfortModel
from driveprint.apps.comfort.adaptation import ComfortAdaptation
from driveprint.apps.comfort.model import (
    CONDITIONS,
    INPUT_FRACTION_BITS,
    SETTING,
    Preference,
    core_inputs,
)
from driveprint.codec import Floats
from driveprint.evaluation.estimators import Estimators, check_names, fitted_copy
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
IN_DRIVE = (1, 2, 5, 10, 20)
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
    within_drive: dict[str, dict[int, float]]
    """By the adjustments of one drive: for a guest, a known driver, and one who has changed."""
    seed: int

    def summary(self) -> dict[str, Any]:
        def points(errors: dict[int, float]) -> list[dict[str, float]]:
            return [{"adjustments": n, "rmse": round(error, 4)} for n, error in errors.items()]

        drivers: dict[str, dict[str, Any]] = {driver: {} for driver in DRIVERS}
        for driver, model, errors in self.curves:
            curve = points(errors)
            drivers[driver][model] = {"neurons": MODELS.get(model), **curve[-1], "curve": curve}
        return {
            "simulated": True,
            "note": NOTE,
            "drivers": drivers,
            "after_change": points(self.after_change),
            "within_drive": {case: points(errors) for case, errors in self.within_drive.items()},
        }


def evaluate_comfort(seed: int = 1, others: Estimators | None = None) -> ComfortResult:
    """`others` are regressors, which learn from the very same adjustments."""
    check_names(others or (), MODELS)
    tasks = [(driver, model, seed) for driver, model in product(DRIVERS, MODELS)]
    curves = list(in_parallel(_curve, tasks, "Learning"))
    curves += [
        Curve(driver, name, {n: _error([liking] * n, liking, estimator, seed) for n in ADJUSTMENTS})
        for driver, liking in DRIVERS.items()
        for name, estimator in (others or {}).items()
    ]
    old, new = DRIVERS.values()
    after_change = {
        count: _error([old] * BEFORE_CHANGE + [new] * count, new, MODELS["default"], seed)
        for count in AFTER_CHANGE
    }
    cases: dict[str, Liking | None] = {"guest": None, "same_liking": new, "changed_liking": old}
    within_drive = {case: _within_a_drive(before, new, seed) for case, before in cases.items()}
    return ComfortResult(curves, after_change, within_drive, seed)


def random_conditions(chance: np.random.Generator, count: int) -> Matrix:
    lows, highs = zip(*CONDITIONS.values(), strict=True)
    return chance.uniform(lows, highs, (count, len(CONDITIONS)))


def liked(liking: Liking, conditions: Matrix) -> Matrix:
    return np.array([liked_recirculation(RULE_SETS[liking], row) for row in conditions.tolist()])


def _adjustments(likings: list[Liking], chance: np.random.Generator) -> Floats:
    """Feature rows with an adjustment for each of `likings`, in conditions drawn at random."""
    conditions = random_conditions(chance, len(likings))
    wanted = [liked(liking, row[None])[0] for liking, row in zip(likings, conditions, strict=True)]
    settings = chance.normal(wanted, CLUMSINESS).clip(0, 1)
    # Between adjustments the control returns to automatic, so that equal ones are told apart.
    rows = np.column_stack((conditions, settings)).astype(np.float32).repeat(_ADJUSTMENT_S, axis=0)
    rows[_ADJUSTMENT_S - 1 :: _ADJUSTMENT_S, -1] = np.nan
    return rows


def learn(likings: list[Liking], neurons: int, chance: np.random.Generator) -> ComfortModel:
    """The model of one confirmed trip with an adjustment for each of `likings`."""
    rows = _adjustments(likings, chance)
    times_us, names = np.arange(len(rows)) * MICROSECONDS, (*CONDITIONS, SETTING)
    samples = {name: Samples(times_us, x) for name, x in zip(names, rows.T, strict=True)}
    info = TripInfo("", VIRTUAL_VEHICLE, {n: Origin(n, 1) for n in names}, driver=_DRIVER)
    app = Comfort({"neurons": neurons})
    trip = Trip(info, SignalBlock(0, len(rows) * MICROSECONDS, samples))
    model: ComfortModel | None = fit_model(app, [confirmed(app, trip)], info)
    assert model is not None
    return model


def predicted(model: ComfortModel, conditions: Matrix) -> Matrix:
    return _answers(model.drivers[_DRIVER], conditions)


def _answers(preference: Preference, conditions: Matrix) -> Matrix:
    answer = preference.model.network.evaluate(preference.inputs(conditions))
    return np.array(preference.recirculation(answer))


def _within_a_drive(before: Liking | None, present: Liking, seed: int) -> dict[int, float]:
    """The error by this drive's adjustments, for a guest or a driver who once liked `before`."""
    unseen, neurons = _unseen_conditions(seed), MODELS["default"]
    wanted, errors = liked(present, unseen), dict.fromkeys(IN_DRIVE, 0.0)
    for history in range(_SEEDS):
        chance = np.random.default_rng([seed, history])
        stored = learn([before] * BEFORE_CHANGE, neurons, chance).drivers if before else {}
        adaptation = ComfortAdaptation(stored.get(_DRIVER), neurons)
        seconds = _adjustments([present] * max(IN_DRIVE), chance).tolist()
        for second, row in enumerate(seconds, 1):
            adaptation.observe(row)
            if (count := second / _ADJUSTMENT_S) in errors and adaptation.preference:
                misses = _answers(adaptation.preference, unseen) - wanted
                errors[int(count)] += float(np.sqrt(np.mean(misses**2))) / _SEEDS
    return errors


def _unseen_conditions(seed: int) -> Matrix:
    return random_conditions(np.random.default_rng([seed, _SEEDS]), _TEST_CONDITIONS)


def _curve(task: tuple[str, str, int]) -> Curve:
    driver, model, seed = task
    liking, neurons = DRIVERS[driver], MODELS[model]
    return Curve(
        driver, model, {n: _error([liking] * n, liking, neurons, seed) for n in ADJUSTMENTS}
    )


def _error(likings: list[Liking], present: Liking, model: Any, seed: int) -> float:
    """Of so many neurons, or of an estimator: in new conditions, over several histories."""
    unseen = _unseen_conditions(seed)
    histories = (np.random.default_rng([seed, history]) for history in range(_SEEDS))
    answers = np.array([_guesses(model, likings, chance, unseen) for chance in histories])
    return float(np.sqrt(np.mean((answers - liked(present, unseen)) ** 2, axis=1)).mean())


def _guesses(model: Any, likings: list[Liking], chance: np.random.Generator, unseen: Matrix) -> Any:
    if isinstance(model, int):
        return predicted(learn(likings, model, chance), unseen)
    rows = _adjustments(likings, chance)[::_ADJUSTMENT_S]
    columns = list(range(len(CONDITIONS)))
    taught, asked = (core_inputs(x, columns) / 2**INPUT_FRACTION_BITS for x in (rows, unseen))
    return np.ravel(fitted_copy(model, taught, rows[:, -1]).predict(asked)).clip(0, 1)
