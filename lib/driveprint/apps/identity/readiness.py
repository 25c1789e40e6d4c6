"""Whether a stranger can be told from the drivers yet, and at what cost in false alarms."""

from collections.abc import Sequence

import msgspec

from driveprint.apps.identity.limits import LEAST_TRIP_S
from driveprint.apps.identity.model import Driver, IdentityModel
from driveprint.apps.identity.rates import from_other_loggers


class Readiness(msgspec.Struct, frozen=True):
    driver: str
    trips: int
    needs: str | None
    """What this driver must still enrol before anybody can be called unknown."""
    held_out_trips: int
    false_alarms: int
    """How many of the held-out trips would have been called unknown."""
    false_alarm_rate: float | None

    def describe(self) -> str:
        if self.needs:
            return f"needs {self.needs}"
        return f"false alarms on {self.false_alarms} of {self.held_out_trips} held-out trips"


def readiness(model: object) -> list[Readiness]:
    """One for each enrolled driver. The paper's preset holds no trips out, and has none."""
    if not isinstance(model, IdentityModel):
        return []
    return [_of(driver, from_other_loggers(model.rates_hz)) for driver in model.drivers]


def _of(driver: Driver, unlike: Sequence[str]) -> Readiness:
    tested, alarms, needs = driver.held_out_trips, driver.false_alarms, None
    if unlike:
        needs = f"everybody's trips from one logger: the rates of {', '.join(unlike)} differ"
    elif not tested:
        trips = "1 more trip" if driver.long_trips else "2 trips"
        needs = f"{trips} with at least {LEAST_TRIP_S // 60} minutes on the move"
    rate = alarms / tested if tested else None
    return Readiness(driver.name, driver.trips, needs, tested, alarms, rate)
