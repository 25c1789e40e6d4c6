"""A simulated person: the Intelligent Driver Model (Treiber et al., 2000) with feet and hands."""

import math
from random import Random
from typing import Annotated

import msgspec
from msgspec import Meta

from driveprint.virtual_car.car import FULL_BRAKING, Car, Controls
from driveprint.virtual_car.motion import STEP_S, Drift, Lag
from driveprint.virtual_car.route import Route, Stretch
from driveprint.virtual_car.traffic import Lead

_STANDING_GAP_M = 3.0
_HOLDING_BRAKE = 0.12


class Habits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What sets drivers apart. Within these bounds each keeps the lane and stops in time."""

    share_of_limit: Annotated[float, Meta(ge=0.6, le=1.3)] = 1.0
    time_gap_s: Annotated[float, Meta(ge=0.6, le=4)] = 1.6
    acceleration: Annotated[float, Meta(ge=0.6, le=3.5)] = 1.6
    braking: Annotated[float, Meta(ge=1, le=4)] = 2.0
    cornering: Annotated[float, Meta(ge=1, le=4)] = 2.2
    coasting: Annotated[float, Meta(ge=0, le=0.8)] = 0.3
    pedal_lag_s: Annotated[float, Meta(ge=0.1, le=1.5)] = 0.6
    pedal_pumping: Annotated[float, Meta(ge=0, le=0.8)] = 0.1
    pumping_period_s: Annotated[float, Meta(ge=1, le=20)] = 6.0
    steering_lag_s: Annotated[float, Meta(ge=0.1, le=0.5)] = 0.25
    lane_position_m: Annotated[float, Meta(ge=-0.5, le=0.5)] = 0.0
    lane_wander_m: Annotated[float, Meta(ge=0, le=0.4)] = 0.15


class Driver:
    def __init__(self, chance: Random, habits: Habits) -> None:
        self._habits = habits
        self._pedal = Lag(habits.pedal_lag_s)
        self._brake = Lag(0.2)
        self._wheel = Lag(habits.steering_lag_s)
        self._haste = Drift(chance, deviation=0.03, time_constant_s=40)
        self._rhythm = Drift(chance, deviation=0.25, time_constant_s=5)
        self._wander = Drift(chance, habits.lane_wander_m, time_constant_s=4)
        self._pumping_phase = 0.0

    def step(self, car: Car, route: Route, lead: Lead | None) -> Controls:
        pedal, brake = self._press(car, self._wanted_acceleration(car.speed, route, lead))
        return Controls(pedal, brake, self._steer(car, route))

    def _wanted_acceleration(self, speed: float, route: Route, lead: Lead | None) -> float:
        habits = self._habits
        slows_in_time = (
            self._speed_for(route.next_stretch) ** 2 + habits.braking * route.remaining_m
        )
        aim = min(self._speed_for(route.stretch), math.sqrt(slows_in_time))
        free_road = 1 - (speed / (aim * (1 + self._haste.step()))) ** 4
        crowding = self._crowding(speed, route.remaining_m, 0.0) if route.must_stop else 0.0
        if lead is not None:
            crowding = max(crowding, self._crowding(speed, lead.gap, lead.speed))
        # The lesser of the two terms, as in IDM+, so that the gap kept is the driver's own.
        return min(
            max(habits.acceleration * free_road, -habits.braking),
            habits.acceleration * (1 - crowding * crowding),
        )

    def _speed_for(self, stretch: Stretch) -> float:
        in_the_bend = math.sqrt(self._habits.cornering / (abs(stretch.peak_curvature) + 1e-6))
        return min(stretch.speed_limit * self._habits.share_of_limit, in_the_bend)

    def _crowding(self, speed: float, gap: float, speed_ahead: float) -> float:
        """The gap that the driver wants, over the one that there is."""
        habits = self._habits
        closing_s = (speed - speed_ahead) / (2 * math.sqrt(habits.acceleration * habits.braking))
        return (_STANDING_GAP_M + speed * max(0.0, habits.time_gap_s + closing_s)) / max(gap, 0.1)

    def _press(self, car: Car, acceleration: float) -> tuple[float, float]:
        habits = self._habits
        self._pumping_phase += (
            math.tau * STEP_S / habits.pumping_period_s * (1 + self._rhythm.step())
        )
        push = acceleration + car.drag
        if car.speed < 1 and acceleration < habits.acceleration / 2:
            braking = max(_HOLDING_BRAKE, -push / FULL_BRAKING)
        else:
            braking = max(0.0, -push - habits.coasting) / FULL_BRAKING
        brake = self._brake.follow(min(braking, 1.0))
        if braking > 0:
            self._pedal.value = 0.0
            return 0.0, brake
        pedal = self._pedal.follow(max(0.0, push) / car.traction)
        pumping = 1 + habits.pedal_pumping * math.sin(self._pumping_phase)
        return min(pedal * pumping, 1.0), 0.0

    def _steer(self, car: Car, route: Route) -> float:
        off_line_m = car.lane_offset - self._habits.lane_position_m - self._wander.step()
        # A damped spring pulls the car on to the driver's line, within some four seconds.
        sideways = -0.6 * off_line_m - 1.3 * car.speed * car.lane_heading
        curvature = route.curvature + sideways / max(car.speed, 6.0) ** 2
        return self._wheel.follow(curvature * car.steering_per_curvature)
