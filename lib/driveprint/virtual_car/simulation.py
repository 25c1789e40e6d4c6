"""A driver, a car, a route and its traffic, stepped together."""

from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray

from driveprint.virtual_car.car import Car
from driveprint.virtual_car.driver import Driver, Habits
from driveprint.virtual_car.route import RoadName, Route
from driveprint.virtual_car.sensors import measure, sense
from driveprint.virtual_car.traffic import Traffic


class Simulation:
    """Each part has its own random numbers, so that another driver meets the same road."""

    def __init__(self, seed: str, habits: Habits, roads: Sequence[RoadName]) -> None:
        self._car = Car()
        self._route = Route(Random(f"{seed}/route"), roads)
        self._traffic = Traffic(Random(f"{seed}/traffic"))
        self._driver = Driver(Random(f"{seed}/driver"), habits)
        self._noise = np.random.default_rng(Random(f"{seed}/sensors").getrandbits(64))

    def run(self, steps: int) -> NDArray[np.float64]:
        """What the sensors read before each of the next steps."""
        car, route, traffic, driver = self._car, self._route, self._traffic, self._driver
        truths = []
        for _ in range(steps):
            truths.append(sense(car, route, traffic.lead))
            car.step(driver.step(car, route, traffic.lead), route.curvature)
            route.step(car.speed)
            traffic.step(route, car.speed)
        return measure(truths, self._noise)
