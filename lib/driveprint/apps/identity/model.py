"""The identity model in integers, and how ready it is to tell a stranger from the drivers."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.novelty import NoveltyModel
from driveprint.apps.identity.training_set import LONG_TRIP_S
from driveprint.learning.network import Network


class DriverReadiness(msgspec.Struct, frozen=True):
    driver: str
    trips: int
    needs: str | None
    """What this driver must still enrol before their false alarms can be measured."""
    held_out_trips: int = 0
    false_alarms: int = 0
    """How many of the held-out trips would have been called unknown."""
    false_alarm_rate: float | None = None

    def describe(self) -> str:
        if self.needs:
            return f"needs {self.needs}"
        return f"false alarms on {self.false_alarms} of {self.held_out_trips} held-out trips"


class Readiness(NamedTuple):
    obstacle: str | None
    """Why nobody can be called unknown."""
    signals: Sequence[str]
    learned: Sequence[str]
    """The drivers whom the model knows."""
    drivers: list[DriverReadiness]
    """Of those who may be named."""


class DriverProfile(msgspec.Struct, frozen=True):
    name: str
    trips: int
    """Those that the model was fitted on."""
    long_trips: int
    """Those that are long enough to hold out."""
    driving_s: int
    limit: float
    """The novelty score at which the driving is no longer taken for this driver's."""
    held_out_trips: int = 0
    """How many trips set `limit`, each under a model that had not learned from it."""
    false_alarms: int = 0
    """How many of them passed the limit that the others set."""

    def readiness(self) -> DriverReadiness:
        if not (tested := self.held_out_trips):
            trips = "1 more trip" if self.long_trips else "2 trips"
            needs = f"{trips} with at least {LONG_TRIP_S // 60} minutes on the move"
            return DriverReadiness(self.name, self.trips, needs)
        alarms = self.false_alarms
        return DriverReadiness(self.name, self.trips, None, tested, alarms, alarms / tested)


class IdentityModel(msgspec.Struct, frozen=True, eq=False):
    drivers: tuple[DriverProfile, ...]
    """The first outputs, in alphabetical order. The rest are the reference population's."""
    signals: tuple[str, ...]
    rates_hz: dict[str, tuple[float, float]]
    """Each signal's slowest and fastest rate over the trips that taught it."""
    top_speed: int
    """The highest speed level at which it knows how every driver drives."""
    network: Network
    intercepts: NDArray[np.int64]
    shift: int
    """An output of 2**`shift`, kept up for a window, stands for log odds of 1."""
    novelty: NoveltyModel

    @property
    def names(self) -> list[str]:
        return [driver.name for driver in self.drivers]
