"""The cabin's air, the weather outside, and the driver's hand on the recirculation control."""

import math
from collections.abc import Sequence
from random import Random

from driveprint.virtual_car.air_rules import Rule, liked_recirculation
from driveprint.virtual_car.motion import Drift

FACTORY_RECIRCULATION = 0.5

_AIR_CHANGE_S = 60
_BREATHED_HUMIDITY, _BREATHED_QUALITY = 0.8, 0.3
_OUTSIDE_QUALITY = (0.7, 1.0, 0.85)
"""By road type."""
_MEAN_VENT_CHANGE_S, _MEAN_NOTICING_S = 150, 20
_TOLERANCE, _CLUMSINESS, _KNOB_STEP = 0.1, 0.02, 0.01
_MANUAL_FOR_S = 15


class Cabin:
    """Steps once a second. The weather turns within minutes, so that a short drive meets much."""

    def __init__(self, chance: Random, rules: Sequence[Rule]) -> None:
        self.humidity, self.air_quality = 0.5, 0.8
        self.temperature_difference = 0.0
        self.airflow_direction = chance.random()
        self.setting = math.nan
        """The driver's own, until the car takes over again."""
        self.automatic = FACTORY_RECIRCULATION
        self._chance, self._rules = chance, rules
        self._climate = chance.uniform(-8, 8)
        self._warmth = Drift(chance, deviation=8, time_constant_s=300, step_s=1)
        self._damp = Drift(chance, deviation=0.35, time_constant_s=200, step_s=1)
        self._manual_s = 0

    @property
    def recirculation(self) -> float:
        return self.setting if self._manual_s else self.automatic

    def step(self, speed: float, road_type: int) -> None:
        outside_humidity = min(max(0.35 + self._damp.step(), 0.0), 1.0)
        humidity = self._mixed(outside_humidity, _BREATHED_HUMIDITY)
        quality = self._mixed(_OUTSIDE_QUALITY[road_type], _BREATHED_QUALITY)
        self.humidity += (humidity - self.humidity) / _AIR_CHANGE_S
        self.air_quality += (quality - self.air_quality) / _AIR_CHANGE_S
        self.temperature_difference = self._climate + self._warmth.step()
        if self._chance.random() < 1 / _MEAN_VENT_CHANGE_S:
            self.airflow_direction = self._chance.random()
        self._manual_s = max(0, self._manual_s - 1)
        if not self._manual_s:
            self.setting = math.nan
        # Both are drawn each second, so that what the car does changes none of the weather.
        notices, slip = self._chance.random(), self._chance.gauss(0, _CLUMSINESS)
        if notices < 1 / _MEAN_NOTICING_S and not self._manual_s:
            self._adjust(speed, slip)

    def _mixed(self, outside: float, breathed: float) -> float:
        return outside + (breathed - outside) * self.recirculation**2

    def _adjust(self, speed: float, slip: float) -> None:
        air = (self.humidity, self.air_quality, self.temperature_difference)
        liked = liked_recirculation(self._rules, (*air, self.airflow_direction, speed))
        if abs(liked - self.recirculation) > _TOLERANCE:
            self.setting = round(min(max(liked + slip, 0.0), 1.0) / _KNOB_STEP) * _KNOB_STEP
            self._manual_s = _MANUAL_FOR_S
