"""What a scenario says of one drive."""

from typing import Annotated, Literal, get_args

import msgspec
from msgspec import Meta

from driveprint.apps.base import Label
from driveprint.virtual_car.habits import Mood
from driveprint.virtual_car.route import RoadName
from driveprint.virtual_car.traffic import Density

Action = Literal[Mood, "cruise_on", "cruise_off", "lead_brakes", "cut_in", "radar_dropout"]
MOODS: tuple[Mood, ...] = get_args(Mood)


class Event(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    at_s: Annotated[float, Meta(ge=0, le=86_400)]
    action: Action


class DrivePlan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One of a scenario's `[[drives]]`."""

    driver: str
    duration_s: Annotated[float, Meta(ge=1, le=86_400)] = 600.0
    enroll: bool = False
    label: bool = False
    """Whether the driver's moods are confirmed, for the state app to learn from."""
    roads: Annotated[tuple[RoadName, ...], Meta(min_length=1)] = ("town", "secondary", "motorway")
    traffic: Density = "light"
    events: tuple[Event, ...] = ()
    pace: Annotated[float, Meta(gt=0)] | None = None
    caption: str | None = None

    def __post_init__(self) -> None:
        for event in self.events:
            if event.at_s >= self.duration_s:
                raise ValueError(f"{event.action} at {event.at_s:g} s comes after the drive's end")

    @property
    def labels(self) -> tuple[Label, ...]:
        if not self.label:
            return ()
        changes = {0.0: "normal"} | {e.at_s: e.action for e in self.events if e.action in MOODS}
        starts = sorted(changes)
        stretches = zip(starts, [*starts[1:], self.duration_s], strict=True)
        return tuple(Label("state", start, end, changes[start]) for start, end in stretches)
