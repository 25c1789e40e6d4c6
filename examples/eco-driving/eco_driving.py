"""An eco-driving score: 100 for a steady speed, and less the more energy goes into speeding up."""

from collections.abc import Sequence
from math import isnan, nan

from driveprint.apps.base import Answer, App, Decider, Decision, Frame
from driveprint.recordings.trip import TripInfo


class EcoDecider(Decider):
    def __init__(self) -> None:
        self._speed, self._energy, self._distance_m = nan, 0.0, 0.0

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        return [self._second(speed) for (speed,) in frame.features.tolist()]

    def _second(self, speed: float) -> Decision:
        if not isnan(gained := speed**2 - self._speed**2):
            self._energy += max(gained, 0)
            self._distance_m += speed
        self._speed = speed
        if self._distance_m < 500:
            return {"status": "undecided", "score": None}
        score = round(100 / (1 + self._energy / self._distance_m))
        return {"status": "thrifty" if score >= 70 else "wasteful", "score": score}


class EcoDriving(App[None]):
    name = "eco"
    rate_hz = 1
    signals = required = ("speed",)

    def decider(self, trip: TripInfo, model: None) -> EcoDecider:
        return EcoDecider()
