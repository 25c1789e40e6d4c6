"""What the car's sensors measure, and how well."""

import math

import numpy as np
from numpy.typing import NDArray

from driveprint.virtual_car.car import Car
from driveprint.virtual_car.route import Route
from driveprint.virtual_car.traffic import Lead

_FULL_PEDAL_PA = 2e5
_FULL_BRAKE_PA = 1.2e7

# In the order of `sense`, each with the deviation of its noise.
_NOISE = {
    "speed": 0.0,
    "engine_speed": 0.5,
    "gear": 0.0,
    "pedal": 0.0,
    "pedal_pressure": 300.0,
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
}
SIGNALS = tuple(_NOISE)
_DEVIATIONS = np.array(list(_NOISE.values()))


def sense(car: Car, route: Route, lead: Lead | None) -> tuple[float, ...]:
    """The true value of each of `SIGNALS`. With no car ahead, the radar's are NaN."""
    pedal, brake, steering_angle = car.controls
    stretch = route.stretch
    return (
        car.speed,
        car.engine_speed,
        car.gear,
        pedal,
        pedal * _FULL_PEDAL_PA,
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
        lead.gap if lead else math.nan,
        car.speed - lead.speed if lead else math.nan,
        car.lane_offset,
        car.lane_heading,
        stretch.road.lane_width,
        stretch.speed_limit,
        stretch.road.road_type,
    )


def measure(truths: list[tuple[float, ...]], chance: np.random.Generator) -> NDArray[np.float64]:
    """A noisy row for each step. Noise is drawn row by row, so it does not depend on batches."""
    rows = np.array(truths, dtype=np.float64).reshape(-1, len(SIGNALS))
    rows += chance.standard_normal(rows.shape) * _DEVIATIONS
    return rows
