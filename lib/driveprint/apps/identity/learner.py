"""Collects the confirmed trips, and fits a model on the controls that worked in all of them."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.identity.features import (
    STEP_S,
    FeatureReader,
    controls_among,
    model_signals,
    step_sums,
    whole_steps,
)
from driveprint.apps.identity.fitting import People, Recipe
from driveprint.apps.identity.hidden import hidden_layer
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.apps.identity.windows import WINDOW_S, TripSteps
from driveprint.codec import Floats
from driveprint.features.controls import INPUTS_PER_CONTROL
from driveprint.recordings.trip import TripInfo

_LEAST_DRIVING_S = 2 * WINDOW_S
_WORKING_SHARE = 0.5
"""A control that is missing or stuck for more of a trip's driving than this counts as absent."""
_CHUNK_S = 8 * STEP_S
"""So many seconds' activations stay in the processor's cache."""


class TaughtTrip:
    """One trip's features. Its sums are exact, so they do not depend on how it was cut."""

    def __init__(self, info: TripInfo, features: Floats) -> None:
        self._info = info
        self._features = features
        self._steps: tuple[tuple[str, ...], TripSteps] | None = None
        controls = controls_among(info.signals)
        seconds = FeatureReader(info, controls).read(features)
        levels = seconds.inputs[seconds.moving & ~seconds.cruising, ::INPUTS_PER_CONTROL]
        working = (~np.isnan(levels)).sum(axis=0) >= _WORKING_SHARE * len(levels)
        self.controls = (
            set(compress(controls, working)) if len(levels) >= _LEAST_DRIVING_S else None
        )

    def steps(self, recipe: Recipe) -> TripSteps:
        if self._steps is None or self._steps[0] != recipe.signals:
            seconds = FeatureReader(self._info, recipe.signals).read(self._features)
            inputs = whole_steps(seconds.telling_inputs())
            chunks = np.split(inputs, range(_CHUNK_S, len(inputs), _CHUNK_S))
            sums = [step_sums(recipe.hidden.activate(chunk), np.int16) for chunk in chunks]
            steps = TripSteps(
                np.concatenate(sums, dtype=np.int16),
                inputs[:, 0].reshape(-1, STEP_S).max(axis=1),
                tuple(float(self._info.signals[name].rate_hz) for name in recipe.signals),
            )
            self._steps = recipe.signals, steps
        return self._steps[1]


Taught = dict[str, list[TaughtTrip]]


class IdentityLearner:
    def __init__(self, signals: Sequence[str], settings: IdentitySettings) -> None:
        self._signals = set(signals)
        self._settings = settings
        self._drivers: Taught = {}
        self._reference: Taught = {}

    def add(self, trip: ConfirmedTrip[Floats]) -> None:
        self.add_taught(TaughtTrip(trip.info, trip.summary), trip.info.driver, trip.reference)

    def add_taught(self, trip: TaughtTrip, driver: str | None, reference: str | None) -> None:
        if (person := driver or reference) and trip.controls is not None:
            (self._drivers if driver else self._reference).setdefault(person, []).append(trip)

    def model(self) -> IdentityModel | None:
        trips = [t for own in (*self._drivers.values(), *self._reference.values()) for t in own]
        signals = model_signals(self._signals.intersection(*(t.controls or () for t in trips)))
        if not signals:
            return None
        chosen = self._settings
        recipe = Recipe(signals, hidden_layer(signals, chosen.neurons, chosen.seed), chosen.ridge)
        drivers = _steps(self._drivers, recipe)
        return recipe.fit(drivers, _steps(self._reference, recipe)) if drivers else None


def _steps(people: Taught, recipe: Recipe) -> People:
    steps = {name: [trip.steps(recipe) for trip in trips] for name, trips in people.items()}
    kept = {
        name: [s for s in own if s.driving_s >= _LEAST_DRIVING_S] for name, own in steps.items()
    }
    return {name: own for name, own in kept.items() if own}
