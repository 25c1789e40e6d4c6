"""A way of recognising drivers, and the default one."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from driveprint.apps.base import Decider, Extractor, Learner
from driveprint.apps.identity.decider import Abstainer, IdentityDecider, missing_reason
from driveprint.apps.identity.features import IdentityExtractor
from driveprint.apps.identity.learner import IdentityLearner
from driveprint.apps.identity.model import IdentityModel, model_signals
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.features.controls import CONTROLS
from driveprint.recordings.trip import TripInfo


class Preset(Protocol):
    """The parts of an `App` in which the presets differ."""

    signals: Sequence[str]
    model_type: type[Any]

    def lacks(self, signals: Collection[str]) -> list[str]: ...

    def extractor(self, trip: TripInfo) -> Extractor: ...

    def learner(self, signals: tuple[str, ...]) -> Learner[Any]: ...

    def decider(self, trip: TripInfo, model: Any) -> Decider: ...


class DefaultPreset:
    signals: Sequence[str] = tuple(CONTROLS)
    model_type: type[Any] = IdentityModel

    def __init__(self, settings: IdentitySettings) -> None:
        self._settings = settings

    def lacks(self, signals: Collection[str]) -> list[str]:
        """A phone's GPS speed will do for the car's own."""
        return [] if model_signals(signals) else ["speed"]

    def extractor(self, trip: TripInfo) -> IdentityExtractor:
        return IdentityExtractor(trip)

    def learner(self, signals: tuple[str, ...]) -> IdentityLearner:
        chosen = self._settings
        return IdentityLearner(
            model_signals(signals), chosen.neurons or 256, chosen.ridge or 0.4, chosen.seed
        )

    def decider(self, trip: TripInfo, model: IdentityModel) -> Decider:
        if absent := [name for name in model.signals if name not in trip.signals]:
            return Abstainer(missing_reason(absent))
        return IdentityDecider(trip, model)
