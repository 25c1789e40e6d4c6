"""A simulated person: the Intelligent Driver Model (Treiber et al., 2000), with steering."""

import math
from random import Random

from driveprint.apps.cruise.safety_limits import FULL_BRAKING
from driveprint.virtual_car.car import Car, Controls
from driveprint.virtual_car.habits import Habits, Mood
from driveprint.virtual_car.motion import STEP_S, Drift, Lag
from driveprint.virtual_car.route import Route, Stretch
from driveprint.virtual_car.traffic import Lead

_STANDING_GAP_M = 3.0
_HOLDING_BRAKE = 0.12
_MEAN_WAKEFUL_S = 8.0
_FIDGET_PERIOD_S = 2.3
_STARTLED_AT_M = 0.8


class SimulatedDriver:
    def __init__(self, chance: Random, habits: Habits) -> None:
        self._chance, self._usual = chance, habits
        self._pedal, self._brake, self._wheel = Lag(1), Lag(0.2), Lag(1)
        self._haste = Drift(chance, deviation=0.03, time_constant_s=40)
        self._rhythm = Drift(chance, deviation=0.25, time_constant_s=5)
        self._wander = Drift(chance, deviation=1, time_constant_s=4)
        self._pumping_phase = self._fidget_phase = self._lapse_s = self._lapse_pull = 0.0
        self.set_mood("normal")

    def set_mood(self, mood: Mood) -> None:
        self.mood, self._habits = mood, self._usual.when(mood)
        self._pedal = Lag(self._habits.pedal_lag_s, self._pedal.value)
        self._wheel = Lag(self._habits.steering_lag_s, self._wheel.value)

    def step(self, car: Car, route: Route, lead: Lead | None, advice: float | None) -> Controls:
        """With `advice` the feet rest, and the car still slows for bends and stop lines."""
        wheel, wanted = self._steer(car, route), self._for_the_road(car.speed, route)
        if advice is not None:
            self._pedal.value = self._brake.value = 0.0
            return Controls(0.0, 0.0, wheel, cruise=min(advice, wanted))
        if lead is not None:
            # The lesser of the two terms, as in IDM+, so that the gap kept is the driver's own.
            wanted = min(wanted, self._behind(car.speed, lead.gap, lead.speed))
        return Controls(*self._press(car, wanted), wheel)

    def _for_the_road(self, speed: float, route: Route) -> float:
        habits = self._habits
        slows_in_time = (
            self._speed_for(route.next_stretch) ** 2 + habits.braking * route.remaining_m
        )
        aim = min(self._speed_for(route.stretch), math.sqrt(slows_in_time))
        free_road = 1 - (speed / (aim * (1 + self._haste.step()))) ** 4
        wanted = max(habits.acceleration * free_road, -habits.braking)
        return min(wanted, self._behind(speed, route.remaining_m, 0)) if route.must_stop else wanted

    def _speed_for(self, stretch: Stretch) -> float:
        in_the_bend = math.sqrt(self._habits.cornering / (abs(stretch.peak_curvature) + 1e-6))
        return min(stretch.speed_limit * self._habits.share_of_limit, in_the_bend)

    def _behind(self, speed: float, gap: float, speed_ahead: float) -> float:
        habits = self._habits
        closing_s = (speed - speed_ahead) / (2 * math.sqrt(habits.acceleration * habits.braking))
        wanted_gap = _STANDING_GAP_M + speed * max(0.0, habits.time_gap_s + closing_s)
        return habits.acceleration * (1 - (wanted_gap / max(gap, 0.1)) ** 2)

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
        line_m = self._habits.lane_position_m + self._habits.lane_wander_m * self._wander.step()
        # A damped spring pulls the car on to the driver's line, within some four seconds.
        sideways = -0.6 * (car.lane_offset - line_m) - 1.3 * car.speed * car.lane_heading
        if self.mood == "drowsy" and self._lapses(car):
            sideways = self._lapse_pull
        self._fidget_phase += math.tau * STEP_S / _FIDGET_PERIOD_S
        sideways += self._habits.steering_fidget * math.sin(self._fidget_phase)
        curvature = route.curvature + sideways / max(car.speed, 6.0) ** 2
        return self._wheel.follow(curvature * car.steering_per_curvature)

    def _lapses(self, car: Car) -> bool:
        """Whether the car drifts unchecked, as it does for a moment until the driver starts."""
        self._lapse_s -= STEP_S
        if abs(car.lane_offset) > _STARTLED_AT_M:
            self._lapse_s = 0.0
        elif self._lapse_s <= 0 and self._chance.random() < STEP_S / _MEAN_WAKEFUL_S:
            self._lapse_s = self._chance.uniform(1.5, 3)
            self._lapse_pull = self._chance.choice((-1, 1)) * self._chance.uniform(0.15, 0.3)
        return self._lapse_s > 0
