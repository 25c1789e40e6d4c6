"""Scenarios: TOML files that say who the virtual drivers are, and which drives they make."""

import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from driveprint.codec import content_id, encode
from driveprint.errors import DriveprintError
from driveprint.recordings.trip import VIRTUAL_VEHICLE, TripInfo
from driveprint.virtual_car.can_bus import can_bus
from driveprint.virtual_car.drive import Drive
from driveprint.virtual_car.driver import Habits
from driveprint.virtual_car.route import RoadName
from driveprint.virtual_car.simulation import Simulation

DEFAULT_SCENARIO = Path(__file__).with_name("default.toml")


class ScenarioError(DriveprintError):
    """A scenario cannot be read."""


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One of a scenario's `[[drives]]`."""

    driver: str
    duration_s: Annotated[float, Meta(ge=1, le=86_400)] = 600.0
    enroll: bool = False
    roads: Annotated[tuple[RoadName, ...], Meta(min_length=1)] = ("town", "secondary", "motorway")
    pace: Annotated[float, Meta(gt=0)] | None = None


class Scenario(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    drivers: dict[str, Habits]
    plans: Annotated[tuple[Plan, ...], Meta(min_length=1)] = msgspec.field(name="drives")
    seed: int = 0

    def __post_init__(self) -> None:
        for plan in self.plans:
            if plan.driver not in self.drivers:
                raise ValueError(f"{plan.driver!r} has a drive but is not among the `drivers`")

    def drives(self) -> list[Drive]:
        """Each at its start, and independent of the others."""
        return [self._drive(place, plan) for place, plan in enumerate(self.plans)]

    def _drive(self, place: int, plan: Plan) -> Drive:
        seed, habits = f"{self.seed}/{place}", self.drivers[plan.driver]
        # The pace is left out: a trip is the same trip at any speed.
        content = (seed, habits, msgspec.structs.replace(plan, pace=None))
        info = TripInfo(
            id=content_id(encode(content)),
            vehicle=VIRTUAL_VEHICLE,
            signals=can_bus().decoder().origins,
            recording=self._caption(place, plan),
            driver=plan.driver if plan.enroll else None,
        )
        return Drive(info, Simulation(seed, habits, plan.roads), plan.duration_s, plan.pace)

    def _caption(self, place: int, plan: Plan) -> str:
        if not plan.enroll:
            return f"{plan.driver} drives, unannounced"
        alike = [other.enroll and other.driver == plan.driver for other in self.plans]
        return f"{plan.driver} enrols, {sum(alike[: place + 1])} of {sum(alike)}"


def load_scenario(path: Path | None = None) -> Scenario:
    """The scenario in a TOML file, or the built-in one."""
    path = path or DEFAULT_SCENARIO
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8-sig")), Scenario)
    except OSError as error:
        raise ScenarioError(f"{path}: {error.strerror}; check the path of the scenario") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise ScenarioError(f"{path}: {error}; see {DEFAULT_SCENARIO} for an example") from None
