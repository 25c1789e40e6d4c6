"""Equation 11: NSGA-II over which features are inputs, and the number of hidden neurons."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
from deap import base, tools

from driveprint.progress import progress

_CROSSOVER_RATE = 0.7
_NEURON_SPREAD = 5
"""The index of the polynomial mutation: smaller ones leap further."""
_SIZES_OF_A_CHILD = 8
_TRIES_FOR_A_NEW_SIZE = 2


class Topology(NamedTuple):
    features: tuple[int, ...]
    neurons: int


class Budget(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    most_neurons: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 64
    population: Annotated[int, msgspec.Meta(ge=4, le=2000)] = 100
    generations: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 100
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0


class _Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0, -1.0, -1.0)


class _Individual(NamedTuple):
    topology: Topology
    fitness: _Fitness

    @classmethod
    def of(cls, topology: Topology, error: float) -> "_Individual":
        return cls(topology, _Fitness((len(topology.features), topology.neurons, error)))


def search(
    errors_of: Callable[[Sequence[Topology]], Sequence[float]], features: int, budget: Budget
) -> dict[Topology, float]:
    """The error of every topology that was tried. None is tried twice."""
    errors: dict[Topology, float] = {}
    population: list[_Individual] = []
    with _seeded(budget.seed):
        for _ in progress(range(budget.generations), "Generations", budget.generations):
            children = _children(population, features, budget) if population else None
            new = _untried(children or _founders(features, budget), errors, budget)
            errors.update(zip(new, errors_of(new), strict=True))
            population += [_Individual.of(topology, errors[topology]) for topology in new]
            population = tools.selNSGA2(population, budget.population, nd="log")
    return errors


def pareto_front(errors: Mapping[Topology, float]) -> list[Topology]:
    """Those that no other betters in one objective without a loss in another, least error first."""
    front: list[Topology] = []
    for topology in sorted(errors, key=lambda t: (errors[t], len(t.features), t.neurons, t)):
        inputs, neurons = len(topology.features), topology.neurons
        if not any(len(kept.features) <= inputs and kept.neurons <= neurons for kept in front):
            front.append(topology)
    return front


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """deap draws from the global generator, which is the caller's too."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def _founders(features: int, budget: Budget) -> Iterator[Topology]:
    for _ in range(budget.population):
        chosen = random.sample(range(features), random.randint(1, features))
        yield Topology(tuple(sorted(chosen)), random.randint(1, budget.most_neurons))


def _children(
    population: Sequence[_Individual], features: int, budget: Budget
) -> Iterator[Topology]:
    for _ in range(budget.population):
        parents = [_tournament(population) for _ in range(2)]
        bits, others = ([place in t.features for place in range(features)] for t in parents)
        if random.random() < _CROSSOVER_RATE:
            tools.cxUniform(bits, others, 0.5)
        tools.mutFlipBit(bits, 1 / features)
        if chosen := tuple(place for place, bit in enumerate(bits) if bit):
            yield Topology(chosen, parents[0].neurons)


def _tournament(population: Sequence[_Individual]) -> Topology:
    """The better of two, or else the one in the less crowded place."""
    pair = random.choices(population, k=2)
    first, second = sorted(pair, key=lambda individual: -individual.fitness.crowding_dist)
    return (second if second.fitness.dominates(first.fitness) else first).topology


def _untried(
    children: Iterator[Topology], errors: Mapping[Topology, float], budget: Budget
) -> list[Topology]:
    """A generation. Each child comes in several sizes, since they can share their sums."""
    new: dict[Topology, None] = {}
    for child in children:
        sizes = _sizes_near(child, budget.most_neurons)
        for topology in islice(
            (t for t in sizes if t not in errors and t not in new), _SIZES_OF_A_CHILD
        ):
            new[topology] = None
        if len(new) >= budget.population:
            break
    return list(new)[: budget.population]


def _sizes_near(child: Topology, most_neurons: int) -> Iterator[Topology]:
    yield child
    for _ in range(_SIZES_OF_A_CHILD * _TRIES_FOR_A_NEW_SIZE):
        mutant = tools.mutPolynomialBounded([child.neurons], _NEURON_SPREAD, 0, most_neurons, 1)
        yield Topology(child.features, max(1, round(mutant[0][0])))
