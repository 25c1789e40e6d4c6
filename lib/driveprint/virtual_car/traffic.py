"""Lead cars: one at a time joins the lane ahead, stays a while and turns off."""

from dataclasses import dataclass
from random import Random
from typing import Literal

from driveprint.virtual_car.motion import STEP_S, Drift
from driveprint.virtual_car.route import Route

Density = Literal["none", "light", "heavy"]

_OUT_OF_SIGHT_M = 150.0
_JOINS_PER_S: dict[Density, float] = {"none": 0, "light": 1 / 35, "heavy": 1 / 5}
_STAYS_S: dict[Density, float] = {"none": 30, "light": 30, "heavy": 70}
_HARDEST_ACCELERATION = 1.5
_HARD_BRAKING, _HARD_BRAKING_S = 6.0, 3.0


@dataclass(slots=True)
class Lead:
    gap: float
    speed: float
    share_of_limit: float
    stays_s: float
    brakes_s: float = 0.0


class Traffic:
    def __init__(self, chance: Random, density: Density) -> None:
        self.lead: Lead | None = None
        self.collisions = 0
        self._chance, self._density = chance, density
        self._flow = Drift(chance, deviation=0.08, time_constant_s=12)

    def step(self, route: Route, own_speed: float) -> None:
        lead = self.lead
        if lead is None:
            if own_speed > 5 and self._chance.random() < STEP_S * _JOINS_PER_S[self._density]:
                self._join(own_speed, 10 + own_speed * self._chance.uniform(2, 3))
            return
        aim = route.stretch.speed_limit * (lead.share_of_limit + self._flow.step())
        usual = max(-_HARDEST_ACCELERATION, min((aim - lead.speed) / 3, _HARDEST_ACCELERATION))
        lead.speed = max(
            0.0, lead.speed + (-_HARD_BRAKING if lead.brakes_s > 0 else usual) * STEP_S
        )
        lead.gap += (lead.speed - own_speed) * STEP_S
        lead.stays_s -= STEP_S
        lead.brakes_s -= STEP_S
        self.collisions += lead.gap <= 0
        if lead.stays_s <= 0 or not 0 < lead.gap < _OUT_OF_SIGHT_M:
            self.lead = None

    def cut_in(self, own_speed: float) -> None:
        self._join(own_speed, 4 + 0.5 * own_speed)

    def brake_hard(self, own_speed: float) -> None:
        """On a clear road, a car first pulls in to do it."""
        lead = self.lead or self._join(own_speed, 10 + 2 * own_speed)
        lead.brakes_s, lead.stays_s = _HARD_BRAKING_S, max(lead.stays_s, 20)

    def _join(self, own_speed: float, gap: float) -> Lead:
        uniform = self._chance.uniform
        self.lead = Lead(
            gap,
            speed=own_speed * uniform(0.85, 1),
            share_of_limit=uniform(0.7, 0.87),
            stays_s=_STAYS_S[self._density] * uniform(1, 3),
        )
        return self.lead
