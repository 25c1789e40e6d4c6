"""The identity model in integers, and how ready it is to tell a stranger from the drivers."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.novelty import NoveltyModel
from driveprint.apps.identity.training_set import LONG_TRIP_S
from driveprint.learning.network import Network

FULL_WEIGHT = 16
UNTESTED_MARGIN = 0.9
"""Half of what is usual, since a single trip cannot tell habits from that day's traffic."""
_BOUND_CONFIDENCE = 0.95


def false_alarm_bound(alarms: int, trips: int) -> float:
    """The highest share of trips with a false alarm that a count leaves plausible.

    It is the one-sided Clopper-Pearson bound at 95%, rounded up to a whole percent.

    >>> false_alarm_bound(0, 4), false_alarm_bound(0, 16)
    (0.53, 0.18)
    """

    def chance_of_so_few(share: float) -> float:
        return sum(
            comb(trips, k) * share**k * (1 - share) ** (trips - k) for k in range(alarms + 1)
        )

    shares = (percent / 100 for percent in range(100))
    return next((share for share in shares if chance_of_so_few(share) < 1 - _BOUND_CONFIDENCE), 1.0)


class DriverReadiness(msgspec.Struct, frozen=True):
    driver: str
    trips: int
    needs: str | None
    """What this driver must still enrol before their false alarms can be measured."""
    held_out_trips: int = 0
    false_alarms: int = 0
    """How many of the held-out trips would have been called unknown."""
    false_alarm_rate: float | None = None
    false_alarm_bound: float | None = None
    """The share of later trips that may raise a false alarm, at most."""

    def describe(self) -> str:
        if self.needs:
            return f"needs {self.needs}"
        return (
            f"false alarms on {self.false_alarms} of {self.held_out_trips} held-out trips, "
            f"so on at most {self.false_alarm_bound:.0%} of later ones"
        )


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
        alarms, bound = self.false_alarms, false_alarm_bound(self.false_alarms, tested)
        return DriverReadiness(self.name, self.trips, None, tested, alarms, alarms / tested, bound)


class IdentityModel(msgspec.Struct, frozen=True, eq=False):
    drivers: tuple[DriverProfile, ...]
    """The first outputs, in alphabetical order. The rest are the reference population's."""
    periods_s: dict[str, float]
    """Its signals, a speed first, and the sampling period that it expects of each."""
    network: Network
    intercepts: NDArray[np.int64]
    shift: int
    """An output of 2**`shift`, kept up for a window, stands for log odds of 1."""
    band_weights: NDArray[np.int64]
    """How far a step's scores count, by speed band: little where a driver has not been seen."""
    novelty: NoveltyModel
    gears: NDArray[np.int8]
    """See `gearing.fit_gearing`."""
    margin: float = UNTESTED_MARGIN
    """The log odds by which a window of a held-out trip favoured its driver, on average."""

    @property
    def signals(self) -> tuple[str, ...]:
        return tuple(self.periods_s)

    @property
    def names(self) -> list[str]:
        return [driver.name for driver in self.drivers]
