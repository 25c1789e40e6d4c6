"""What a way of recognising drivers must provide, and the default one."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

from driveprint.apps.base import ConfirmedTrip, Decider, Extractor, Learner
from driveprint.apps.identity.decider import Abstainer, IdentityDecider, missing_reason
from driveprint.apps.identity.features import IdentityExtractor, model_signals, trip_controls
from driveprint.apps.identity.learner import IdentityLearner
from driveprint.apps.identity.model import IdentityModel, Readiness
from driveprint.apps.identity.settings import IdentitySettings
from driveprint.apps.identity.training_set import (
    best_periods,
    best_signals,
    driving_rows,
    offers_of,
)
from driveprint.codec import Floats
from driveprint.features.controls import CONTROLS, JITTERS
from driveprint.recordings.trip import TripInfo
from driveprint.signals import STANDSTILL_SPEED


class Preset(Protocol):
    """The parts of an `App` in which the presets differ."""

    signals: Sequence[str]
    model_type: type[Any]

    def lacks(self, signals: Collection[str]) -> list[str]: ...

    def extractor(self, trip: TripInfo) -> Extractor: ...

    def summary(self, trip: TripInfo, features: Floats) -> Floats: ...

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]: ...

    def learner(self, signals: tuple[str, ...]) -> Learner[Any]: ...

    def readiness(self, model: Any) -> Readiness: ...

    def decider(self, trip: TripInfo, model: Any) -> Decider: ...


class DefaultPreset:
    signals: Sequence[str] = (*(name for name in CONTROLS if name not in JITTERS), "cruise_active")
    model_type: type[Any] = IdentityModel

    def __init__(self, settings: IdentitySettings) -> None:
        self._settings = settings

    def lacks(self, signals: Collection[str]) -> list[str]:
        """A phone's GPS speed will do for the car's own."""
        return [] if model_signals(signals) else ["speed"]

    def extractor(self, trip: TripInfo) -> IdentityExtractor:
        return IdentityExtractor(trip)

    def summary(self, trip: TripInfo, features: Floats) -> Floats:
        return driving_rows(features, features[:, 0] >= STANDSTILL_SPEED)

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        """A signal that is sampled more slowly than each second is written as in "pedal@2.5"."""
        own = trip_controls(trip)
        controls = [n for n in own if n in CONTROLS or _is_declared_alike(n, trip, confirmed)]
        offers = offers_of(confirmed, trip_controls)
        signals = best_signals(controls, offers, model_signals)
        periods_s = best_periods(trip, signals, confirmed)
        return tuple(f"{name}@{s}" if s > 1 else name for name, s in periods_s.items())

    def learner(self, signals: tuple[str, ...]) -> IdentityLearner:
        parts = (signal.partition("@") for signal in signals)
        return IdentityLearner({name: float(s or 1) for name, _, s in parts}, self._settings)

    def decider(self, trip: TripInfo, model: IdentityModel) -> Decider:
        if absent := [name for name in model.signals if name not in trip_controls(trip)]:
            return Abstainer(missing_reason(absent))
        armed = self._settings.is_armed_on(trip)
        return IdentityDecider(trip, model, self._candidates(model), armed=armed)

    def readiness(self, model: IdentityModel) -> Readiness:
        drivers = [model.drivers[place].readiness() for place in self._candidates(model)]
        obstacle = None
        if not any(driver.held_out_trips for driver in model.drivers):
            needs = (f"{d.name} needs {d.readiness().needs}" for d in model.drivers)
            obstacle = ", and ".join(needs)
        return Readiness(obstacle, model.signals, model.names, drivers)

    def _candidates(self, model: IdentityModel) -> list[int]:
        return [place for place, name in enumerate(model.names) if self._settings.admits(name)]


def _is_declared_alike(name: str, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]) -> bool:
    """A control of the user's own is scaled by its declared range, so that must not differ."""
    origins = (each.info.signals.get(name) for each in confirmed)
    return all(origin.declared == trip.signals[name].declared for origin in origins if origin)
