"""What the car's sensors measure, and how well."""

import math
from operator import attrgetter
from random import Random

import numpy as np
from numpy.typing import NDArray

from driveprint.virtual_car.cabin import Cabin
from driveprint.virtual_car.car import Car
from driveprint.virtual_car.motion import STEP_S
from driveprint.virtual_car.route import Route
from driveprint.virtual_car.traffic import Lead

SILENT = math.inf
"""Stands for a sensor that sends nothing in this step."""

_LONG_DROPOUT_S = 2.0
_FULL_PEDAL_PA = 2e5
_FULL_BRAKE_PA = 1.2e7

# In the order of `sense`, each with the deviation of its noise.
_NOISE = {
    "speed": 0.0,
    "engine_speed": 0.5,
    "gear": 0.0,
    "pedal": 0.0,
    "pedal_pressure": 300.0,
    "cruise_active": 0.0,
    "brake": 0.0,
    "brake_pressure": 0.0,
    "steering_angle": 0.001,
    "steering_rate": 0.005,
    "acceleration_x": 0.04,
    "acceleration_y": 0.04,
    "acceleration_z": 0.12,
    "roll_rate": 0.003,
    "pitch_rate": 0.003,
    "yaw_rate": 0.002,
    "gap": 0.15,
    "closing_speed": 0.08,
    "lane_offset": 0.02,
    "lane_heading": 0.002,
    "lane_width": 0.02,
    "speed_limit": 0.0,
    "road_type": 0.0,
    "humidity": 0.005,
    "air_quality": 0.005,
    "temperature_difference": 0.1,
    "airflow_direction": 0.0,
    "recirculation_setting": 0.0,
}
SIGNALS = tuple(_NOISE)
_DEVIATIONS = np.array(list(_NOISE.values()))
_climate = attrgetter(
    "humidity", "air_quality", "temperature_difference", "airflow_direction", "setting"
)


class _Dropouts:
    def __init__(self, chance: Random, every_s: float, longest_s: float) -> None:
        self.steps_left = 0
        self._chance, self._likelihood, self._longest_s = chance, STEP_S / every_s, longest_s

    def silent(self) -> bool:
        if self.steps_left:
            self.steps_left -= 1
            return True
        if self._chance.random() < self._likelihood:
            self.steps_left = self._chance.randint(1, round(self._longest_s / STEP_S))
        return False


class Sensors:
    def __init__(self, chance: Random) -> None:
        self._noise = np.random.default_rng(chance.getrandbits(64))
        self._radar = _Dropouts(chance, every_s=60, longest_s=0.4)
        self._camera = _Dropouts(chance, every_s=120, longest_s=2)

    def silence_radar(self) -> None:
        self._radar.steps_left = round(_LONG_DROPOUT_S / STEP_S)

    def sense(
        self, car: Car, route: Route, lead: Lead | None, cabin: Cabin | None
    ) -> tuple[float, ...]:
        """The true value of each of `SIGNALS`. With no car ahead, the radar's are NaN."""
        pedal, brake, steering_angle, cruise = car.controls
        stretch, road = route.stretch, route.stretch.road
        radar = (lead.gap, car.speed - lead.speed) if lead else (math.nan, math.nan)
        camera = (car.lane_offset, car.lane_heading, road.lane_width, stretch.speed_limit)
        return (
            car.speed,
            car.engine_speed,
            car.gear,
            pedal,
            pedal * _FULL_PEDAL_PA,
            cruise is not None,
            brake > 0,
            brake * _FULL_BRAKE_PA,
            steering_angle,
            car.steering_rate,
            car.acceleration_x,
            car.acceleration_y,
            0.0,  # The road is flat: this sensor feels only vibration.
            car.roll_rate,
            car.pitch_rate,
            car.yaw_rate,
            *((SILENT,) * 2 if self._radar.silent() else radar),
            *((SILENT,) * 5 if self._camera.silent() else (*camera, road.road_type)),
            *((SILENT,) * 5 if cabin is None else _climate(cabin)),
        )

    def measure(self, truths: list[tuple[float, ...]]) -> NDArray[np.float64]:
        """A noisy row for each step. Noise is drawn row by row, so batches do not change it."""
        rows = np.array(truths, dtype=np.float64).reshape(-1, len(SIGNALS))
        rows += self._noise.standard_normal(rows.shape) * _DEVIATIONS
        return rows
