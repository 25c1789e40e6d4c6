"""Scenarios: TOML files that say who the virtual drivers are, and which drives they make."""

import tomllib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from driveprint.apps.registry import load_app
from driveprint.codec import content_id, encode
from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint.recordings.trip import VIRTUAL_VEHICLE, TripInfo
from driveprint.virtual_car.can_bus import can_bus
from driveprint.virtual_car.drive import Drive
from driveprint.virtual_car.drive_plan import DrivePlan
from driveprint.virtual_car.habits import Habits
from driveprint.virtual_car.route import RoadName
from driveprint.words import fault

DEFAULT_SCENARIO = Path(__file__).with_name("default.toml")
SHORT_SCENARIO = Path(__file__).with_name("short.toml")

_FREE_DRIVE_S, _FREE_PACE = 3600, 4
_FREE_ROADS: tuple[RoadName, ...] = ("secondary", "motorway", "motorway", "town")


class ScenarioError(DriveprintError):
    """A scenario cannot be read."""


class Scenario(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    drivers: dict[str, Habits]
    plans: Annotated[tuple[DrivePlan, ...], Meta(min_length=1)] = msgspec.field(name="drives")
    seed: int = 0
    settings: dict[str, dict[str, Any]] = {}
    """By app, for the virtual vehicle."""

    def __post_init__(self) -> None:
        for name in self.drivers:
            checked_name(name, of="driver")
        for plan in self.plans:
            if plan.driver not in self.drivers:
                raise ValueError(f"{plan.driver!r} has a drive but is not among the `drivers`")
        for app, settings in self.settings.items():
            load_app(app, settings)

    @property
    def strangers(self) -> list[str]:
        """The drivers who never enrol."""
        enrolled = {plan.driver for plan in self.plans if plan.enroll}
        return [name for name in self.drivers if name not in enrolled]

    def drives(self) -> list[Drive]:
        """Each at its start, and independent of the others."""
        return [self.drive(place) for place in range(len(self.plans))]

    def drive(self, place: int) -> Drive:
        plan = self.plans[place]
        return self._drive(f"{self.seed}/{place}", plan, plan.caption or self._caption(place))

    def free_drive(self, number: int, driver: str) -> Drive:
        """An hour that is not in the story. `number` seeds it, and is its start in Unix ms."""
        if driver not in self.drivers:
            raise ScenarioError(f"there is no {driver!r}; choose from {', '.join(self.drivers)}")
        plan = DrivePlan(driver, _FREE_DRIVE_S, roads=_FREE_ROADS, traffic="heavy", pace=_FREE_PACE)
        started_at = datetime.fromtimestamp(number // 1000, UTC).isoformat()
        seed = f"{self.seed}/free/{number}"
        return self._drive(seed, plan, f"{driver} drives, unannounced", started_at)

    def _drive(
        self, seed: str, plan: DrivePlan, caption: str, started_at: str | None = None
    ) -> Drive:
        habits = self.drivers[plan.driver]
        # A trip is the same trip at any speed, and under any caption.
        content = (seed, habits, msgspec.structs.replace(plan, pace=None, caption=None))
        info = TripInfo(
            id=content_id(encode(content)),
            vehicle=VIRTUAL_VEHICLE,
            signals=can_bus().decoder().origins,
            recording=caption,
            started_at=started_at,
            driver=plan.driver if plan.enroll else None,
        )
        return Drive(info, plan, seed, habits)

    def _caption(self, place: int) -> str:
        plan = self.plans[place]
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
    except (ValueError, RecursionError, msgspec.ValidationError, DriveprintError) as error:
        remedy = f"see {DEFAULT_SCENARIO} for an example"
        raise ScenarioError(f"{path}: {fault(error)}; {remedy}") from None
