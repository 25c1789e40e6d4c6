"""`evaluate impostor`: how well owners are told from people whom no model has seen."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from driveprint.codec import Floats
from driveprint.evaluation.identity.experiment import OURS, Conditions, Methods, Recorder, set_up
from driveprint.evaluation.identity.outcomes import (
    ImpostorOutcomes,
    OwnerOutcomes,
    impostor_outcomes,
    owner_outcomes,
)
from driveprint.evaluation.identity.trials import LENGTHS_S, Result, Roles, run_trials
from driveprint.evaluation.intervals import bootstrap
from driveprint.recordings.datasets import Dataset, DatasetError

HOUSEHOLD_SIZES = (1, 3)
DRAWS = 14
_IMPOSTORS = 2
_THRESHOLDS = 200


class TradeOff(msgspec.Struct, frozen=True):
    method: str
    owners: int
    reference: bool
    length_s: int
    """0 for whole trips."""
    equal_error_rate: float
    low: float
    high: float
    false_alarms: list[float]
    misses: list[float]
    """The curve, as shares of stretches, from the lowest threshold to the highest."""


class Defaults(msgspec.Struct, frozen=True):
    """Driveprint over whole trips, with the limits that it set for itself."""

    owners: int
    reference: bool
    owner_trips: OwnerOutcomes
    impostor_trips: ImpostorOutcomes


class ImpostorEvaluation(Conditions, frozen=True):
    trade_offs: list[TradeOff]
    defaults: list[Defaults]


def evaluate_impostor(
    dataset: Dataset,
    settings: Mapping[str, Any] | None = None,
    *,
    sizes: Sequence[int] = HOUSEHOLD_SIZES,
    draws: int = DRAWS,
    with_baselines: bool = True,
    others: Methods | None = None,
    record: Recorder | None = None,
) -> ImpostorEvaluation:
    """The baselines are classifiers, so they take part only with a reference population."""
    experiment = set_up(dataset, settings or {}, with_baselines=with_baselines, others=others)
    sizes = [size for size in sorted(set(sizes)) if size < len(experiment.drivers)] or [1]
    drawn = [roles for size in sizes for roles in draw_roles(experiment.drivers, size, draws)]
    with_reference = list(dict.fromkeys(roles for roles in drawn if roles.reference))
    alone = list(
        dict.fromkeys(Roles(c.owners, (), _without(experiment.drivers, c.owners)) for c in drawn)
    )
    role_sets = {**dict.fromkeys(experiment.methods, with_reference), OURS: with_reference + alone}
    trade_offs: list[TradeOff] = []
    defaults = []
    by_method = run_trials(experiment.methods, experiment.splits, role_sets)
    if record:
        record(by_method)
    for method, results in by_method.items():
        for kind in dict.fromkeys(_kind(result.roles) for result in results):
            own = [result for result in results if _kind(result.roles) == kind]
            trade_offs += _trade_offs(method, own)
            if method == OURS:
                defaults.append(Defaults(*kind, owner_outcomes(own), impostor_outcomes(own)))
    if others and not with_reference:
        raise DatasetError(
            f"{dataset.name}: a classifier needs a reference population, and so 4 drivers"
        )
    if with_baselines and not with_reference:
        experiment.conditions.notes.append(
            "the baselines need a reference population, and so 4 drivers"
        )
    return ImpostorEvaluation(
        **msgspec.structs.asdict(experiment.conditions), trade_offs=trade_offs, defaults=defaults
    )


def draw_roles(drivers: Sequence[str], size: int, draws: int) -> Iterator[Roles]:
    """Each driver in turn heads a household. Two others are impostors, the rest the reference."""
    random = np.random.default_rng(size)
    heads = random.permutation(len(drivers))
    for draw in range(draws):
        head = drivers[heads[draw % len(drivers)]]
        rest = _without(drivers, [head])
        order = [head, *(rest[place] for place in random.permutation(len(rest)))]
        parts = (order[:size], order[size + _IMPOSTORS :], order[size : size + _IMPOSTORS])
        yield Roles(*(tuple(sorted(part)) for part in parts))


def _without(drivers: Sequence[str], others: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in drivers if name not in others)


def _kind(roles: Roles) -> tuple[int, bool]:
    return len(roles.owners), bool(roles.reference)


def _trade_offs(method: str, results: Sequence[Result]) -> Iterator[TradeOff]:
    """One threshold serves every household. A stretch without evidence raises no alarm."""
    trips = list(dict.fromkeys(result.trip for result in results))
    for length_s in LENGTHS_S:
        scores = [np.nan_to_num(r.scores[length_s].familiarity, nan=np.inf) for r in results]
        if not len(pooled := np.concatenate(scores)):
            continue
        levels = np.linspace(0, 1, _THRESHOLDS)
        thresholds = np.quantile(pooled, levels, method="nearest")
        # By trip, part (impostor, owner) and threshold: the stretches below it, and then all.
        counts = np.zeros((len(trips), 2, _THRESHOLDS + 1))
        for result, own in zip(results, scores, strict=True):
            place = trips.index(result.trip), int(result.driver in result.roles.owners)
            counts[place] += (*np.sort(own).searchsorted(thresholds), len(own))
        if counts[..., -1].any(axis=0).all():
            yield _trade_off(method, results[0].roles, length_s, counts)


def _trade_off(method: str, roles: Roles, length_s: int, counts: Floats) -> TradeOff:
    def curves(weights: Floats) -> tuple[Floats, Floats]:
        """A row of each for every row of weights."""
        summed = np.tensordot(weights, counts, axes=1).swapaxes(0, 1)
        caught, false_alarms = summed / np.where(summed[..., -1:] > 0, summed[..., -1:], np.nan)
        return false_alarms, 1 - caught

    def equal_error_rates(weights: Floats) -> list[float]:
        pairs = zip(*curves(weights), strict=True)
        return [np.interp(0, alarms - misses, alarms) for alarms, misses in pairs]

    value, low, high = bootstrap(equal_error_rates, len(counts))
    false_alarms, misses = (own[0].round(4).tolist() for own in curves(np.ones((1, len(counts)))))
    return TradeOff(method, *_kind(roles), length_s, value, low, high, false_alarms, misses)
