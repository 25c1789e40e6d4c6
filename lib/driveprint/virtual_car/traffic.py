"""Lead cars: one at a time joins the lane ahead, stays a while and turns off."""

from dataclasses import dataclass
from random import Random

from driveprint.virtual_car.motion import STEP_S, Drift
from driveprint.virtual_car.route import Route

_OUT_OF_SIGHT_M = 150.0
_MEAN_CLEAR_ROAD_S = 35.0
_HARDEST_ACCELERATION = 1.5


@dataclass(slots=True)
class Lead:
    gap: float
    speed: float
    share_of_limit: float
    stays_s: float


class Traffic:
    def __init__(self, chance: Random) -> None:
        self.lead: Lead | None = None
        self._chance = chance
        self._flow = Drift(chance, deviation=0.08, time_constant_s=12)

    def step(self, route: Route, own_speed: float) -> None:
        lead = self.lead
        if lead is None:
            if own_speed > 5 and self._chance.random() < STEP_S / _MEAN_CLEAR_ROAD_S:
                self.lead = self._join(own_speed)
            return
        aim = route.stretch.speed_limit * (lead.share_of_limit + self._flow.step())
        acceleration = (aim - lead.speed) / 3
        lead.speed += max(-_HARDEST_ACCELERATION, min(acceleration, _HARDEST_ACCELERATION)) * STEP_S
        lead.gap += (lead.speed - own_speed) * STEP_S
        lead.stays_s -= STEP_S
        if lead.stays_s <= 0 or lead.gap > _OUT_OF_SIGHT_M:
            self.lead = None

    def _join(self, own_speed: float) -> Lead:
        uniform = self._chance.uniform
        return Lead(
            gap=10 + own_speed * uniform(2, 3),
            speed=own_speed * uniform(0.85, 1),
            share_of_limit=uniform(0.75, 0.92),
            stays_s=uniform(30, 90),
        )
