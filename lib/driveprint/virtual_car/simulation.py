"""A driver, a car, its cabin, a route and its traffic, stepped together."""

from random import Random

import numpy as np
from numpy.typing import NDArray

from driveprint.virtual_car.cabin import Cabin
from driveprint.virtual_car.car import Car
from driveprint.virtual_car.drive_plan import Action, DrivePlan
from driveprint.virtual_car.habits import Habits
from driveprint.virtual_car.motion import RATE_HZ
from driveprint.virtual_car.route import Route
from driveprint.virtual_car.sensors import Sensors
from driveprint.virtual_car.simulated_driver import SimulatedDriver
from driveprint.virtual_car.traffic import Traffic


class Simulation:
    """Each part has its own random numbers, so that another driver meets the same road."""

    def __init__(self, seed: str, habits: Habits, plan: DrivePlan) -> None:
        self.car = Car()
        self.cabin = Cabin(Random(f"{seed}/cabin"), habits.air_rules)
        self.traffic = Traffic(Random(f"{seed}/traffic"), plan.traffic)
        self.driver = SimulatedDriver(Random(f"{seed}/driver"), habits)
        self.cruise_on = False
        self._route = Route(Random(f"{seed}/route"), plan.roads)
        self._sensors = Sensors(Random(f"{seed}/sensors"))
        self._steps = 0

    def act(self, action: Action) -> None:
        match action:
            case "cruise_on" | "cruise_off":
                self.cruise_on = action == "cruise_on"
            case "lead_brakes":
                self.traffic.brake_hard(self.car.speed)
            case "cut_in":
                self.traffic.cut_in(self.car.speed)
            case "radar_dropout":
                self._sensors.silence_radar()
            case _:
                self.driver.set_mood(action)

    def run(self, steps: int, advice: float | None = None) -> NDArray[np.float64]:
        """What the sensors read after each step. `advice` is cruise control's acceleration."""
        car, route, traffic, cabin = self.car, self._route, self.traffic, self.cabin
        if advice is not None and car.controls.cruise is None:
            # The app has yet to see that it is in charge, so the car goes on as it is for a step.
            advice = car.acceleration_x
        truths = []
        for step in range(self._steps, self._steps + steps):
            car.step(self.driver.step(car, route, traffic.lead, advice), route.curvature)
            route.step(car.speed)
            traffic.step(route, car.speed)
            if new_second := not step % RATE_HZ:
                cabin.step(car.speed, route.stretch.road.road_type)
            truths.append(
                self._sensors.sense(car, route, traffic.lead, cabin if new_second else None)
            )
        self._steps += steps
        return self._sensors.measure(truths)
