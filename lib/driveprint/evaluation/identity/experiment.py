"""What both evaluations begin with: the trips, the methods, and what a reader should know."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec

from driveprint.apps.identity import Identity
from driveprint.apps.identity.features import controls_among, model_signals
from driveprint.apps.identity.learner import working_controls
from driveprint.apps.registry import load_app
from driveprint.errors import DriveprintError
from driveprint.evaluation.identity.app_trial import AppTrial, all_features
from driveprint.evaluation.identity.baselines import baselines
from driveprint.evaluation.identity.trials import WHOLE_TRIP, Contestant
from driveprint.evaluation.splits import FOLDS, Fold, comparable, trip_folds
from driveprint.features.controls import CONTROLS
from driveprint.recordings.datasets import Dataset, DatasetError

OURS = "driveprint"
_FEW_TRIPS = 20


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
    folds: list[Fold]
    methods: dict[str, Callable[[], Contestant]]

    @property
    def drivers(self) -> list[str]:
        return list(self.conditions.trips)


def set_up(dataset: Dataset, settings: Mapping[str, Any], *, with_baselines: bool) -> Experiment:
    app = load_app(Identity.name, settings)
    assert isinstance(app, Identity)
    if app.settings.preset != "default" or app.settings.candidates:
        raise DriveprintError("an evaluation chooses the preset and the candidates itself")
    dataset = comparable(dataset)
    controls = _working_controls(dataset, app)
    signals = [name for name in dataset.signals if name in controls or name not in CONTROLS]
    methods: dict[str, Callable[[], Contestant]] = {OURS: partial(AppTrial, controls, settings)}
    notes = list(dataset.warnings)
    recorded = {name for trip in dataset.trips for name in controls_among(trip.info.signals)}
    if unused := [name for name in model_signals(recorded) if name not in controls]:
        notes.append(f"no method uses {', '.join(unused)}, missing or stuck in some trips")
    if with_baselines:
        methods |= baselines(signals, controls)
        if "minirocket" not in methods:
            notes.append("for MiniRocket as a baseline: pip install 'driveprint[minirocket]'")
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
    return Experiment(conditions, trip_folds(dataset), methods)


def _working_controls(dataset: Dataset, app: Identity) -> tuple[str, ...]:
    controls = set(dataset.signals)
    if model_signals(controls):
        for trip in dataset.trips:
            controls &= working_controls(trip.info, all_features(app, trip)) or controls
    if not model_signals(controls):
        raise DatasetError(f"{dataset.name}: not every trip has a working speed; remove those")
    return model_signals(controls)


def length_name(length_s: int) -> str:
    if length_s == WHOLE_TRIP:
        return "whole trip"
    return f"{length_s} s" if length_s % 60 else f"{length_s // 60} min"
