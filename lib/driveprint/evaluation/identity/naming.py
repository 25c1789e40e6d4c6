"""`evaluate identity`: how often the best match is the driver, among people who are enrolled."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations
from math import comb
from typing import Any

import msgspec
import numpy as np

from driveprint.codec import Floats
from driveprint.evaluation.identity.experiment import OURS, Conditions, Methods, Recorder, set_up
from driveprint.evaluation.identity.outcomes import OwnerOutcomes, owner_outcomes
from driveprint.evaluation.identity.trials import (
    LENGTHS_S,
    WHOLE_TRIP,
    Result,
    Roles,
    Scores,
    run_trials,
)
from driveprint.evaluation.intervals import rate_interval, share
from driveprint.recordings.datasets import Dataset

HOUSEHOLD_SIZES = (2, 3, 5)
CONFUSION_S = 600
_MOST_PAIRS, _MOST_HOUSEHOLDS = 45, 12
_CONFIDENCE_EDGES = (0.3, 0.5, 0.7, 0.9, 0.99)


class Accuracy(msgspec.Struct, frozen=True):
    method: str
    drivers: int
    others_learned: bool
    """Whether the rest of the data set's drivers taught the model too."""
    length_s: int
    """0 for whole trips."""
    value: float
    low: float
    high: float


class Calibration(msgspec.Struct, frozen=True):
    confidence: float
    right: float
    decisions: int


class NamingEvaluation(Conditions, frozen=True):
    accuracy: list[Accuracy]
    outcomes: dict[int, OwnerOutcomes]
    """Driveprint's, by the size of the household."""
    calibration: list[Calibration]
    confusion_length_s: int
    confusion: dict[str, dict[str, int]]
    """For each driver, how many stretches Driveprint gave to each."""


def evaluate_identity(
    dataset: Dataset,
    settings: Mapping[str, Any] | None = None,
    *,
    sizes: Sequence[int] = HOUSEHOLD_SIZES,
    with_baselines: bool = True,
    others: Methods | None = None,
    record: Recorder | None = None,
) -> NamingEvaluation:
    """All of the drivers together, and households of `sizes` that are trained alone."""
    experiment = set_up(dataset, settings or {}, with_baselines=with_baselines, others=others)
    everyone = Roles(tuple(experiment.drivers))
    smaller = {
        n: households(experiment.drivers, n) for n in sorted(sizes) if n < len(experiment.drivers)
    }
    role_sets = {**smaller, len(experiment.drivers): [everyone]}
    every_set = [roles for own in role_sets.values() for roles in own]
    results = run_trials(
        experiment.methods, experiment.splits, dict.fromkeys(experiment.methods, every_set)
    )
    if record:
        record(results)
    accuracy: list[Accuracy] = []
    for method, own in results.items():
        for size in role_sets:
            accuracy += _accuracies(method, _of_size(own, size), others_learned=False)
        for chosen in smaller.values():
            narrowed = _narrowed(_of_size(own, len(experiment.drivers)), chosen)
            accuracy += _accuracies(method, list(narrowed), others_learned=True)
    together = _of_size(results[OURS], len(experiment.drivers))
    has_length = all(len(result.scores[CONFUSION_S].owners) for result in together)
    length_s = CONFUSION_S if has_length else WHOLE_TRIP
    return NamingEvaluation(
        **msgspec.structs.asdict(experiment.conditions),
        accuracy=accuracy,
        outcomes={size: owner_outcomes(_of_size(results[OURS], size)) for size in role_sets},
        calibration=_calibration(results[OURS]),
        confusion_length_s=length_s,
        confusion=_confusion(together, experiment.drivers, length_s),
    )


def households(drivers: Sequence[str], size: int) -> list[Roles]:
    """All of them where they are few, and a seeded draw otherwise."""
    most = _MOST_PAIRS if size == 2 else _MOST_HOUSEHOLDS
    if comb(len(drivers), size) <= most:
        return [Roles(owners) for owners in combinations(drivers, size)]
    random, drawn = np.random.default_rng(size), set[Roles]()
    while len(drawn) < most:
        drawn.add(Roles(tuple(drivers[i] for i in sorted(random.permutation(len(drivers))[:size]))))
    return sorted(drawn)


def _of_size(results: Iterable[Result], size: int) -> list[Result]:
    return [result for result in results if len(result.roles.owners) == size]


def _narrowed(results: Iterable[Result], role_sets: Sequence[Roles]) -> Iterator[Result]:
    """As if only the owners could be named, and the others were a reference population."""
    for result in results:
        for roles in (roles for roles in role_sets if result.driver in roles.owners):
            columns = [result.roles.owners.index(name) for name in roles.owners]
            scores = {s: Scores(own[:, columns], rest) for s, (own, rest) in result.scores.items()}
            yield result._replace(roles=roles, scores=scores)


def _best(scores: Floats) -> Any:
    """-1 where there is no evidence, which counts as wrong."""
    return np.where(np.isnan(scores[:, 0]), -1, scores.argmax(axis=1))


def _accuracies(
    method: str, results: Sequence[Result], *, others_learned: bool
) -> Iterator[Accuracy]:
    for length_s in LENGTHS_S:
        counts = defaultdict[str, Any](lambda: np.zeros(2))
        for result in results:
            right = _best(result.scores[length_s].owners) == result.roles.owners.index(
                result.driver
            )
            counts[result.trip] += (right.sum(), len(right))
        hits, totals = np.transpose(list(counts.values()))
        if totals.any():
            estimate = (share if length_s else rate_interval)(hits, totals)
            yield Accuracy(
                method, len(results[0].roles.owners), others_learned, length_s, *estimate
            )


def _confusion(
    results: Iterable[Result], drivers: Sequence[str], length_s: int
) -> dict[str, dict[str, int]]:
    counts = Counter(
        (result.driver, best)
        for result in results
        for best in _best(result.scores[length_s].owners).tolist()
    )
    return {who: {name: counts[who, k] for k, name in enumerate(drivers)} for who in drivers}


def _calibration(results: Iterable[Result]) -> list[Calibration]:
    claims = np.reshape(
        [claim for r in results if r.outcome for claim in r.outcome.claims], (-1, 2)
    )
    bins = np.digitize(claims[:, 0], _CONFIDENCE_EDGES)
    groups = (claims[bins == place] for place in np.unique(bins))
    return [
        Calibration(float(own[:, 0].mean()), float(own[:, 1].mean()), len(own)) for own in groups
    ]
