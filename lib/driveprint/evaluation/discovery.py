"""How well `discover` groups trips whose drivers are known, but hidden from it."""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import combinations
from statistics import fmean

import msgspec
import numpy as np
from scipy.optimize import linear_sum_assignment

from driveprint.parallel import in_parallel
from driveprint.recordings.datasets import Dataset
from driveprint.training.discovery import Discovery, TripFeatures, group_trips

HOUSEHOLD_SIZES = (1, 2, 3, 4)
DRAWS = 30
PROTOCOL = (
    "Each household's trips are pooled without their names. Groups are matched one to one with "
    "drivers, and a trip that is left in doubt counts as not grouped rightly."
)
HEADER = ("drivers", "households", "grouped rightly, given N", "in doubt", "N found", "said sure")


class HouseholdScore(msgspec.Struct):
    """Means over the households of one size."""

    drivers: int
    households: int
    grouped_rightly: float
    """The share of trips, given the number of drivers."""
    in_doubt: float
    count_found: float
    """The share of households whose number of drivers was estimated exactly."""
    count_confidence: float
    """How sure the estimates claimed to be. It should be close to `count_found`."""

    def row(self) -> tuple[object, ...]:
        shares = self.grouped_rightly, self.in_doubt, self.count_found, self.count_confidence
        return self.drivers, self.households, *(f"{share:.1%}" for share in shares)


def evaluate_discovery(
    dataset: Dataset, sizes: Sequence[int] = HOUSEHOLD_SIZES, draws: int = DRAWS
) -> list[HouseholdScore]:
    """A score for each of `sizes` and for all drivers together, from at most `draws` households."""
    people = [[TripFeatures.of(trip) for trip in own] for own in dataset.drivers.values()]
    scores = []
    for size in sorted({*(size for size in sizes if size < len(people)), len(people)}):
        households = [[people[n] for n in chosen] for chosen in _draw(len(people), size, draws)]
        results = list(in_parallel(_score, households, f"Households of {size}"))
        scores.append(HouseholdScore(size, len(results), *map(fmean, zip(*results, strict=True))))
    return scores


def share_grouped_rightly(found: Discovery, drivers: Sequence[int]) -> float:
    """`drivers` numbers the true driver of each of the trips, from 0."""
    counts = np.zeros((max(drivers) + 1, found.drivers + 1))
    np.add.at(counts, (drivers, [trip.group or 0 for trip in found.trips]), 1)
    grouped = counts[:, 1:]
    return float(grouped[linear_sum_assignment(grouped, maximize=True)].sum() / len(drivers))


def _draw(people: int, size: int, draws: int) -> Iterator[Sequence[int]]:
    if math.comb(people, size) <= draws:
        yield from combinations(range(people), size)
        return
    chance, drawn = random.Random(size), set[tuple[int, ...]]()
    while len(drawn) < draws:
        drawn.add(tuple(sorted(chance.sample(range(people), size))))
    yield from sorted(drawn)


def _score(household: list[list[TripFeatures]]) -> tuple[float, float, float, float]:
    trips = [trip for own in household for trip in own]
    drivers = [number for number, own in enumerate(household) for _ in own]
    found = group_trips(trips, len(household))
    estimate = found.estimated_drivers
    confidence = found.driver_probabilities[estimate]
    in_doubt = fmean(trip.group is None for trip in found.trips)
    return share_grouped_rightly(found, drivers), in_doubt, estimate == len(household), confidence
