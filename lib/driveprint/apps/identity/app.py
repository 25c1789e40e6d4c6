"""The identity app's parts, put together."""

from collections.abc import Collection
from typing import Annotated

import msgspec

from driveprint.apps.base import App, Decider, Decision
from driveprint.apps.identity.decider import (
    Abstainer,
    IdentityDecider,
    missing_reason,
    without_evidence,
)
from driveprint.apps.identity.features import RATE_HZ, IdentityExtractor
from driveprint.apps.identity.learner import IdentityLearner
from driveprint.apps.identity.model import IdentityModel, model_signals
from driveprint.features.controls import CONTROLS
from driveprint.recordings.trip import TripInfo


class Identity(App[IdentityModel]):
    """Names the driver, from among those enrolled in the vehicle."""

    name = "identity"
    rate_hz = RATE_HZ
    signals = tuple(CONTROLS)
    required = ("speed",)
    model_type = IdentityModel

    MIN_DRIVING_S = 120
    """The least driving that can be enrolled. Only time in motion teaches anything."""

    class Settings(App.Settings, frozen=True):
        neurons: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 256
        ridge: Annotated[float, msgspec.Meta(gt=0, le=1000)] = 0.4
        """For each example, on standardised features; divided by the number of drivers."""
        seed: Annotated[int, msgspec.Meta(ge=0)] = 0

    settings: Settings

    def lacks(self, signals: Collection[str]) -> list[str]:
        """A phone's GPS speed will do for the car's own."""
        return [] if model_signals(signals) else list(self.required)

    def extractor(self, trip: TripInfo) -> IdentityExtractor:
        return IdentityExtractor(trip)

    def learner(self, signals: tuple[str, ...]) -> IdentityLearner:
        chosen = self.settings
        return IdentityLearner(model_signals(signals), chosen.neurons, chosen.ridge, chosen.seed)

    def decider(self, trip: TripInfo, model: IdentityModel | None) -> Decider:
        if model is None:
            return Abstainer("nobody is enrolled in this vehicle with these signals")
        if absent := [name for name in model.signals if name not in trip.signals]:
            return Abstainer(missing_reason(absent))
        return IdentityDecider(trip, model)

    def abstention(self, reason: str) -> Decision:
        return without_evidence(reason)

    def describe(self, decision: Decision) -> str:
        if decision["driver"] is not None:
            return f"{decision['driver']} is driving"
        return f"not sure who is driving: {decision['reason']}"
