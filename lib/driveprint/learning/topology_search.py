"""Equation 11: NSGA-II over which features are inputs, and the number of hidden neurons."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Annotated, NamedTuple

import msgspec
from deap import base, tools

from driveprint.progress import progress

_CROSSOVER_RATE = 0.7
_NEURON_SPREAD = 0.15
"""The deviation of a mutation, as a share of the largest hidden layer."""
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
    breeder = _Breeder(features, budget)
    for _ in progress(range(budget.generations), "Generations", budget.generations):
        new = breeder.generation(population, errors)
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


class _Breeder:
    """deap's own variation draws from the global generator, as do other threads, such as Dask's."""

    def __init__(self, features: int, budget: Budget) -> None:
        self._features = range(features)
        self._budget = budget
        self._chance = random.Random(budget.seed)

    def generation(
        self, population: Sequence[_Individual], tried: Collection[Topology]
    ) -> list[Topology]:
        """All untried. Each child comes in several sizes, since they can share their sums."""
        new: dict[Topology, None] = {}
        for _ in range(self._budget.population):
            child = self._child(population) if population else self._founder()
            sizes = (t for t in self._sizes_near(child) if t not in tried and t not in new)
            for topology in islice(sizes, _SIZES_OF_A_CHILD if child.features else 0):
                new[topology] = None
                if len(new) == self._budget.population:
                    return list(new)
        return list(new)

    def _founder(self) -> Topology:
        chosen = self._chance.sample(self._features, self._chance.choice(self._features) + 1)
        return Topology(tuple(sorted(chosen)), self._chance.randint(1, self._budget.most_neurons))

    def _child(self, population: Sequence[_Individual]) -> Topology:
        """By uniform crossover, and then about one flipped feature."""
        parents = [self._tournament(population)]
        if self._chance.random() < _CROSSOVER_RATE:
            parents.append(self._tournament(population))
        inherited = {p for p in self._features if p in self._chance.choice(parents).features}
        flipped = {p for p in self._features if self._chance.random() * len(self._features) < 1}
        return Topology(tuple(sorted(inherited ^ flipped)), parents[0].neurons)

    def _tournament(self, population: Sequence[_Individual]) -> Topology:
        """The better of two, or else the one in the less crowded place."""
        pair = self._chance.choices(population, k=2)
        first, second = sorted(pair, key=lambda individual: -individual.fitness.crowding_dist)
        return (second if second.fitness.dominates(first.fitness) else first).topology

    def _sizes_near(self, child: Topology) -> Iterator[Topology]:
        yield child
        most = self._budget.most_neurons
        for _ in range(_SIZES_OF_A_CHILD * _TRIES_FOR_A_NEW_SIZE):
            neurons = round(self._chance.gauss(child.neurons, _NEURON_SPREAD * most + 0.5))
            yield Topology(child.features, min(max(neurons, 1), most))
