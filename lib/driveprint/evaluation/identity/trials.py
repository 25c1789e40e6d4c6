"""Runs each method on every household and fold, and collects what it says of the test trips."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.evaluation.trials import Trial, run_all
from driveprint.recordings.datasets import driver_of
from driveprint.recordings.trip import Trip

WINDOW_S = 128
HOP_S = 4
WHOLE_TRIP = 0
LENGTHS_S = (WINDOW_S, 300, 600, 1200, WHOLE_TRIP)
_LEAST_ROLE_SETS_A_JOB = 6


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


class Case(NamedTuple):
    """One model: the trips that teach it, and those that test it."""

    roles: Roles
    training: list[Trip]
    test: list[Trip]


def cases(split: Split, role_sets: Sequence[Roles]) -> Iterator[Case]:
    for roles in role_sets:
        if tested := _trips_of(split.test, roles.owners + roles.impostors):
            yield Case(roles, _trips_of(split.training, roles.owners + roles.reference), tested)


def _trips_of(trips: Sequence[Trip], drivers: Sequence[str]) -> list[Trip]:
    return [trip for trip in trips if driver_of(trip) in drivers]


Method = Callable[[Sequence[Split], Sequence[Roles], int], Sequence[Trial[list[Result]]]]
"""Divides the cases into jobs that can run at once, given how many cores there are for it."""


def divided(role_sets: Sequence[Roles], most: int) -> list[Sequence[Roles]]:
    """Into at most so many pieces, which are alike in the sizes of their households."""
    pieces = max(min(most, len(role_sets) // _LEAST_ROLE_SETS_A_JOB), 1)
    return [role_sets[start::pieces] for start in range(pieces)]


@dataclass(frozen=True)
class _ContestantJob:
    contestant: Callable[[], Contestant]
    split: Split
    role_sets: Sequence[Roles]

    def run(self) -> list[Result]:
        contestant, results = self.contestant(), list[Result]()
        contestant.prepare(self.split)
        for roles, training, tested in cases(self.split, self.role_sets):
            test = contestant.fit(roles, training)
            results += (Result(roles, t.info.id, driver_of(t), *test(t)) for t in tested)
        return results


def by_split(contestant: Callable[[], Contestant]) -> Method:
    """Each job prepares its split anew, so one is divided only where cores would be idle."""
    return lambda splits, role_sets, cores: [
        _ContestantJob(contestant, split, own)
        for split in splits
        for own in divided(role_sets, cores // len(splits))
    ]


def run_trials(
    methods: Mapping[str, Method],
    splits: Sequence[Split],
    role_sets: Mapping[str, Sequence[Roles]],
) -> dict[str, list[Result]]:
    """Each method on the sets of roles under its name. The results are in the order of `cases`."""
    cores = (os.cpu_count() or 1) // len(methods)
    jobs = {
        name: method(splits, role_sets[name], cores)
        for name, method in methods.items()
        if role_sets[name]
    }
    results = {}
    for name, parts in run_all(jobs, "Fitting and testing").items():
        done = {(result.roles, result.trip): result for part in parts for result in part}
        every = (case for split in splits for case in cases(split, role_sets[name]))
        results[name] = [done[case.roles, trip.info.id] for case in every for trip in case.test]
    return results
