"""What sets simulated drivers apart, and how a mood changes it."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from driveprint.virtual_car.air_rules import RULE_SETS, Liking, Rule

Mood = Literal["normal", "drowsy", "aggressive"]


class Habits(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Within these bounds a driver keeps the lane and stops in time."""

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
    steering_fidget: Annotated[float, Meta(ge=0, le=1)] = 0.0
    lane_position_m: Annotated[float, Meta(ge=-0.5, le=0.5)] = 0.0
    lane_wander_m: Annotated[float, Meta(ge=0, le=0.4)] = 0.15
    air: Liking | tuple[Rule, ...] = "fresh_air"

    @property
    def air_rules(self) -> tuple[Rule, ...]:
        return RULE_SETS[self.air] if isinstance(self.air, str) else self.air

    def when(self, mood: Mood) -> "Habits":
        """The habits in a mood. Drowsiness changes the steering alone."""
        if mood == "drowsy":
            return replace(self, lane_wander_m=self.lane_wander_m + 0.25)
        if mood == "aggressive":
            return replace(
                self,
                share_of_limit=self.share_of_limit + 0.2,
                time_gap_s=max(0.5, 0.45 * self.time_gap_s),
                acceleration=self.acceleration + 1.4,
                braking=self.braking + 1.4,
                cornering=self.cornering + 1.2,
                coasting=0.0,
                pedal_lag_s=self.pedal_lag_s / 2,
                steering_lag_s=0.1,
            )
        return self
