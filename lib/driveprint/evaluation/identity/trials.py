"""One method's models on one fold, and what they say of the fold's test trips."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.evaluation.trials import run_all
from driveprint.recordings.datasets import driver_of
from driveprint.recordings.trip import Trip

WINDOW_S = 128
HOP_S = 4
WHOLE_TRIP = 0
LENGTHS_S = (WINDOW_S, 300, 600, 1200, WHOLE_TRIP)
_LEAST_ROLE_SETS_A_JOB = 12


def stretches(ticks: int, length_s: int) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The first second of every stretch of a trip, and the second after its last."""
    length_s = length_s or ticks
    starts = np.arange(0, ticks - length_s + 1, HOP_S)
    return starts, starts + length_s


def running_totals(rows: NDArray[Any]) -> NDArray[Any]:
    """Row k is the sum of the first k."""
    return np.pad(rows.cumsum(axis=0), ((1, 0), (0, 0)))


class Split(NamedTuple):
    """The test trips of one fold that have the same signals, and the trips that teach for them."""

    periods_s: dict[str, float]
    """The controls that a contestant may use, and the sampling period of each."""
    training: list[Trip]
    test: list[Trip]


class Roles(NamedTuple):
    """Who plays which part. Impostors appear nowhere in training."""

    owners: tuple[str, ...]
    reference: tuple[str, ...] = ()
    impostors: tuple[str, ...] = ()


class Scores(NamedTuple):
    """A row for each stretch of one length, which is NaN where a method has no evidence."""

    owners: Floats
    """A column for each owner; the highest names the driver."""
    familiarity: Floats
    """Higher where it is more surely one of the owners."""


class Outcome(NamedTuple):
    """What the app decided over a whole trip."""

    status: str
    named: str | None
    ever_unknown: bool
    settled_s: float | None
    """When it first gave the status that it ended with."""
    changes: int
    claims: list[tuple[float, bool]]
    """Each minute's confidence, and whether the best match was right."""
    first_likely: str | None
    likely_after_s: float
    """The seconds of motion before the first `likely`; infinite if none came."""


class Result(NamedTuple):
    roles: Roles
    trip: str
    driver: str
    scores: dict[int, Scores]
    outcome: Outcome | None = None


Tester = Callable[[Trip], tuple[dict[int, Scores], Outcome | None]]


class Contestant(Protocol):
    def prepare(self, split: Split) -> None:
        """Work out once whatever all of the split's households share."""

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        """`trips` are the owners' and the reference population's."""


@dataclass(frozen=True)
class _Job:
    method: Callable[[], Contestant]
    split: Split
    role_sets: Sequence[Roles]

    def run(self) -> list[Result]:
        method, results = self.method(), list[Result]()
        method.prepare(self.split)
        for roles in self.role_sets:
            tested = _trips_of(self.split.test, roles.owners + roles.impostors)
            if tested:
                test = method.fit(
                    roles, _trips_of(self.split.training, roles.owners + roles.reference)
                )
                results += (Result(roles, t.info.id, driver_of(t), *test(t)) for t in tested)
        return results


def _trips_of(trips: Sequence[Trip], drivers: Sequence[str]) -> list[Trip]:
    return [trip for trip in trips if driver_of(trip) in drivers]


def _divided(role_sets: Sequence[Roles], pieces: int) -> list[Sequence[Roles]]:
    size = max(-(-len(role_sets) // pieces), _LEAST_ROLE_SETS_A_JOB)
    return [role_sets[start : start + size] for start in range(0, len(role_sets), size)]


def run_trials(
    methods: Mapping[str, Callable[[], Contestant]],
    splits: Sequence[Split],
    role_sets: Mapping[str, Sequence[Roles]],
) -> dict[str, list[Result]]:
    """Each method on the sets of roles under its name."""
    # Each job prepares its split anew, so one is divided only where cores would otherwise be idle.
    pieces = max((os.cpu_count() or 1) // (len(methods) * len(splits)), 1)
    jobs = {
        name: [
            _Job(method, split, own)
            for split in splits
            for own in _divided(role_sets[name], pieces)
        ]
        for name, method in methods.items()
        if role_sets[name]
    }
    done = run_all(jobs, "Fitting and testing")
    return {name: list(chain(*parts)) for name, parts in done.items()}
