"""A mid-size automatic: what the pedals and the wheel do to it."""

from bisect import bisect
from typing import NamedTuple

from driveprint.apps.cruise.safety_limits import FULL_BRAKING
from driveprint.virtual_car.motion import STEP_S, Lag

_WHEELBASE_M = 2.7
_STEERING_RATIO = 15.0
_UNDERSTEER = 0.0015
_FULL_TRACTION = 4.5
_WATTS_PER_KG = 75.0
_IDLE = 80.0
_ENGINE_RAD_PER_M = (44.0, 26.0, 17.5, 13.0, 10.3, 8.3)
_UPSHIFT_SPEEDS = (4.5, 8.0, 12.0, 16.0, 20.5)
# A body leans and dives in proportion to acceleration, in rad for each m/s².
_ROLL_GAIN, _PITCH_GAIN = 0.009, -0.005


class Controls(NamedTuple):
    pedal: float
    brake: float
    """Both pedals travel from 0 to 1."""
    steering_angle: float
    cruise: float | None = None
    """The acceleration that cruise control asks for, while it is in charge."""


class Car:
    """Its state is in the catalogue's names and units."""

    def __init__(self) -> None:
        self.controls = Controls(0.0, 0.0, 0.0)
        self.speed = self.acceleration_x = self.acceleration_y = 0.0
        self.steering_rate = self.roll_rate = self.pitch_rate = self.yaw_rate = 0.0
        self.lane_offset = self.lane_heading = 0.0
        self.gear, self.engine_speed = 1, _IDLE
        self._drive = Lag(0.25)
        self._kickdown = Lag(1.5)

    @property
    def drag(self) -> float:
        """How fast it slows with both pedals up, in m/s²."""
        return 0.2 + 0.0004 * self.speed * self.speed

    @property
    def traction(self) -> float:
        """What the pedal adds when it is floored, in m/s²."""
        return min(_FULL_TRACTION, _WATTS_PER_KG / (self.speed + 1))

    @property
    def steering_per_curvature(self) -> float:
        """The wheel's angle for a path that curves by 1/m, by the bicycle model."""
        return _STEERING_RATIO * _WHEELBASE_M * (1 + _UNDERSTEER * self.speed * self.speed)

    def step(self, controls: Controls, road_curvature: float) -> None:
        self.steering_rate = (controls.steering_angle - self.controls.steering_angle) / STEP_S
        self.controls = controls
        self._move_along()
        self._move_across(road_curvature)
        self._change_gear()

    def _move_along(self) -> None:
        pedal, brake, _, cruise = self.controls
        if cruise is None:
            push = self._drive.follow(pedal * self.traction) - self.drag - brake * FULL_BRAKING
        else:
            push = max(-FULL_BRAKING, min(cruise, self.traction - self.drag))
            self._drive.value = max(0.0, push + self.drag)
        speed = max(0.0, self.speed + push * STEP_S)
        acceleration = (speed - self.speed) / STEP_S
        self.pitch_rate = _PITCH_GAIN * (acceleration - self.acceleration_x) / STEP_S
        self.speed, self.acceleration_x = speed, acceleration

    def _move_across(self, road_curvature: float) -> None:
        self.yaw_rate = self.speed * self.controls.steering_angle / self.steering_per_curvature
        acceleration = self.speed * self.yaw_rate
        self.roll_rate = _ROLL_GAIN * (acceleration - self.acceleration_y) / STEP_S
        self.acceleration_y = acceleration
        self.lane_heading += (self.yaw_rate - self.speed * road_curvature) * STEP_S
        self.lane_offset += self.speed * self.lane_heading * STEP_S

    def _change_gear(self) -> None:
        # A pressed pedal holds each gear for longer.
        held = 1 + self._kickdown.follow(self.controls.pedal)
        wanted = 1 + bisect(_UPSHIFT_SPEEDS, self.speed / held)
        if wanted > self.gear or self.speed < 0.85 * held * (0, *_UPSHIFT_SPEEDS)[self.gear - 1]:
            self.gear = wanted
        self.engine_speed = max(_IDLE, self.speed * _ENGINE_RAD_PER_M[self.gear - 1])
