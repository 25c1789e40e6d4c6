"""What both evaluations begin with: the trips, the methods, and what a reader should know."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from driveprint.apps.identity import Identity
from driveprint.apps.identity.features import model_signals, trip_controls
from driveprint.apps.identity.learner import working_controls
from driveprint.apps.identity.training_set import best_periods, can_teach
from driveprint.apps.registry import load_app
from driveprint.errors import DriveprintError
from driveprint.evaluation.estimators import check_names
from driveprint.evaluation.identity.app_trial import all_features, app_method
from driveprint.evaluation.identity.trials import (
    WHOLE_TRIP,
    Contestant,
    Method,
    Result,
    Split,
    by_split,
)
from driveprint.evaluation.splits import FOLDS, Fold, comparable, trip_folds
from driveprint.pipeline import confirmed
from driveprint.recordings.datasets import Dataset, DatasetError, driver_of

OURS = "driveprint"
Methods = Mapping[str, Callable[[], Contestant]]
Recorder = Callable[[Mapping[str, Sequence[Result]]], None]
"""Is given what each method said of each trip."""
_FEW_TRIPS = 20
_MOST_TRIPS = 0.8


class Conditions(msgspec.Struct, frozen=True):
    """What was measured on."""

    dataset: str
    trips: dict[str, int]
    """Of each driver."""
    signals: tuple[str, ...]
    protocol: str
    notes: list[str]


@dataclass(frozen=True)
class Experiment:
    conditions: Conditions
    splits: list[Split]
    methods: dict[str, Method]

    @property
    def drivers(self) -> list[str]:
        return list(self.conditions.trips)


def evaluated_app(settings: Mapping[str, Any]) -> Identity:
    app = load_app(Identity.name, settings)
    assert isinstance(app, Identity)
    if app.settings.preset != "default" or app.settings.candidates:
        raise DriveprintError("an evaluation chooses the preset and the candidates itself")
    return app


def set_up(
    dataset: Dataset,
    settings: Mapping[str, Any],
    *,
    with_baselines: bool,
    others: Methods | None = None,
) -> Experiment:
    app, dataset = evaluated_app(settings), comparable(dataset)
    controls = _working_controls(dataset, app)
    contestants: dict[str, Callable[[], Contestant]] = {}
    notes = list(dataset.warnings)
    recorded = {name for trip in dataset.trips for name in trip_controls(trip.info)}
    if unused := [name for name in model_signals(recorded) if name not in controls]:
        notes.append(f"no method uses {', '.join(unused)}, missing or stuck in many trips")
    if with_baselines:
        # The paper's method needs scipy's FFT, which is slow to import.
        from driveprint.evaluation.identity.baselines import baselines

        contestants |= baselines()
        if "minirocket" not in contestants:
            notes.append("for MiniRocket as a baseline: pip install 'driveprint[minirocket]'")
    check_names(others or (), [OURS, *contestants])
    contestants |= others or {}
    methods = {OURS: app_method(settings)} | {n: by_split(c) for n, c in contestants.items()}
    if len(dataset.trips) < _FEW_TRIPS:
        notes.append(f"{len(dataset.trips)} trips are few, so even the intervals are rough")
    notes.append("the figures hold only if all drove one car, and nobody had a route to themselves")
    protocol = (
        f"Held-out trips: a driver's trip i is tested in fold (i - 1) mod {FOLDS}. Stretches start "
        "every 4 s, standstill included. Driveprint runs in fixed point. Intervals are 95%, by "
        "resampling trips."
    )
    trips = {name: len(own) for name, own in dataset.drivers.items()}
    conditions = Conditions(dataset.name, trips, controls, protocol, notes)
    splits = [split for fold in trip_folds(dataset) for split in _splits(app, fold, controls)]
    return Experiment(conditions, splits, methods)


def _working_controls(dataset: Dataset, app: Identity) -> tuple[str, ...]:
    """Those that work in most trips, and in two of each driver's, so that every fold has one."""
    if not all(model_signals(trip.info.signals) for trip in dataset.trips):
        raise DatasetError(f"{dataset.name}: not every trip has a speed; remove those")
    drivers = [
        Counter(
            name for trip in own for name in working_controls(trip.info, all_features(app, trip))
        )
        for own in dataset.drivers.values()
    ]
    controls = model_signals([
        name
        for name, trips in sum(drivers, Counter()).items()
        if trips >= _MOST_TRIPS * len(dataset.trips) and all(own[name] > 1 for own in drivers)
    ])  # fmt: skip
    if not controls or any(controls[0] not in trip.info.signals for trip in dataset.trips):
        raise DatasetError(f"{dataset.name}: not every trip has a working speed; remove those")
    return controls


def _splits(app: Identity, fold: Fold, controls: Sequence[str]) -> list[Split]:
    """As in use, a test trip is judged on the controls that it has, at the rates that it has."""
    taught = [confirmed(app, trip) for trip in fold.training]
    splits: dict[tuple[object, ...], Split] = {}
    for trip in fold.test:
        own = [name for name in controls if name in trip_controls(trip.info)]
        periods_s = best_periods(trip.info, own, taught)
        training = [each for each in fold.training if can_teach(each.info, periods_s)]
        if set(map(driver_of, training)) != set(map(driver_of, fold.training)):
            training = fold.training
            every = [trip_controls(each.info) for each in (trip, *training)]
            shared = (name for name in own if all(name in has for has in every))
            periods_s = {name: max(has[name] for has in every) for name in shared}
        split = splits.setdefault(tuple(periods_s.items()), Split(periods_s, training, []))
        split.test.append(trip)
    return list(splits.values())


def length_name(length_s: int) -> str:
    if length_s == WHOLE_TRIP:
        return "whole trip"
    return f"{length_s} s" if length_s % 60 else f"{length_s // 60} min"
