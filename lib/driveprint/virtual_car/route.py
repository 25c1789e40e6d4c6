"""An endless seeded road: stretches with a speed limit, a bend and perhaps a stop."""

import itertools
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import Literal, NamedTuple

from driveprint.virtual_car.motion import STEP_S

RoadName = Literal["town", "secondary", "motorway"]

_AT_THE_LINE_M = 10.0


class Road(NamedTuple):
    road_type: int
    """As the catalogue counts them."""
    limits_kph: tuple[int, ...]
    lane_width: float
    stretches: int
    """How many follow each other before the route turns on to its next road."""
    length_m: tuple[float, float]
    tightest_radius_m: float
    stop_chance: float


ROADS: dict[RoadName, Road] = {
    "town": Road(0, (30, 50, 50, 50), 3.0, 6, (150, 350), 60, 0.55),
    "secondary": Road(1, (70, 80, 90), 3.25, 4, (400, 800), 180, 0.2),
    "motorway": Road(2, (100, 120, 120), 3.6, 3, (800, 1400), 900, 0.0),
}


class Stretch(NamedTuple):
    road: Road
    length_m: float
    speed_limit: float
    peak_curvature: float
    """In 1/m, halfway along. A bend to the left is positive."""
    stop_s: float
    """How long a car waits at the end; 0 where it has right of way."""


def _stretches(chance: Random, roads: Sequence[RoadName]) -> Iterator[Stretch]:
    for road in itertools.cycle(ROADS[name] for name in roads):
        for _ in range(road.stretches):
            yield Stretch(
                road,
                length_m=chance.uniform(*road.length_m),
                speed_limit=chance.choice(road.limits_kph) / 3.6,
                peak_curvature=chance.uniform(-1, 1) / road.tightest_radius_m,
                stop_s=chance.uniform(3, 15) if chance.random() < road.stop_chance else 0.0,
            )


class Route:
    """The road as it looks from the car."""

    def __init__(self, chance: Random, roads: Sequence[RoadName]) -> None:
        self._stretches = _stretches(chance, roads)
        self.stretch, self.next_stretch = next(self._stretches), next(self._stretches)
        self.remaining_m = self.stretch.length_m
        self.curvature = 0.0
        self._waited_s = 0.0

    @property
    def must_stop(self) -> bool:
        """Whether the end of this stretch is closed for now."""
        return self._waited_s < self.stretch.stop_s

    def step(self, speed: float) -> None:
        self.remaining_m -= speed * STEP_S
        if self.remaining_m <= 0:
            self.stretch, self.next_stretch = self.next_stretch, next(self._stretches)
            self.remaining_m += self.stretch.length_m
            self._waited_s = 0.0
        elif speed < 0.2 and self.remaining_m < _AT_THE_LINE_M:
            self._waited_s += STEP_S
        bend = math.sin(math.pi * self.remaining_m / self.stretch.length_m)
        self.curvature = self.stretch.peak_curvature * bend * bend
