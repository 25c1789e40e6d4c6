"""A way of recognising drivers, and the default one."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from driveprint.apps.base import Decider, Extractor, Learner
from driveprint.apps.identity.decider import Abstainer, IdentityDecider, missing_reason
from driveprint.apps.identity.features import IdentityExtractor, model_signals
from driveprint.apps.identity.learner import IdentityLearner
from driveprint.apps.identity.model import IdentityModel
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
    signals: Sequence[str] = (*CONTROLS, "cruise_active")
    model_type: type[Any] = IdentityModel

    def __init__(self, settings: IdentitySettings) -> None:
        self._settings = settings

    def lacks(self, signals: Collection[str]) -> list[str]:
        """A phone's GPS speed will do for the car's own."""
        return [] if model_signals(signals) else ["speed"]

    def extractor(self, trip: TripInfo) -> IdentityExtractor:
        return IdentityExtractor(trip)

    def learner(self, signals: tuple[str, ...]) -> IdentityLearner:
        return IdentityLearner(signals, self._settings)

    def decider(self, trip: TripInfo, model: IdentityModel) -> Decider:
        if absent := [name for name in model.signals if name not in trip.signals]:
            return Abstainer(missing_reason(absent))
        listed = {name.casefold() for name in self._settings.candidates or model.names}
        candidates = [place for place, name in enumerate(model.names) if name.casefold() in listed]
        if not candidates:
            return Abstainer("none of this vehicle's candidate drivers is enrolled")
        return IdentityDecider(trip, model, candidates, armed=self._settings.is_armed_on(trip))
