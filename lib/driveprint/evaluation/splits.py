"""Which trips teach and which test. A trip is never cut in two: its halves are near copies."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from driveprint.recordings.datasets import Dataset, DatasetError, driven_by, driver_of
from driveprint.recordings.trip import Trip

FOLDS = 3


class Fold(NamedTuple):
    training: list[Trip]
    test: list[Trip]


def fold_numbers(drivers: Iterable[Hashable], folds: int = FOLDS) -> list[int]:
    """Given each trip's driver, the fold that tests it: each driver's trips go round the folds."""
    counters = defaultdict[Hashable, Iterator[int]](count)
    return [next(counters[driver]) % folds for driver in drivers]


def trip_folds(dataset: Dataset) -> list[Fold]:
    """A driver's trip number i is tested in fold (i - 1) mod 3, and teaches in the others."""
    numbered = list(zip(fold_numbers(map(driver_of, dataset.trips)), dataset.trips, strict=True))
    folds = [
        Fold(
            [trip for number, trip in numbered if number != fold],
            [trip for number, trip in numbered if number == fold],
        )
        for fold in range(FOLDS)
    ]
    return [fold for fold in folds if fold.test]


def comparable(dataset: Dataset) -> Dataset:
    """The drivers who can be told apart honestly, or a `DatasetError` that says why none can."""
    refusal = f"{dataset.name}: driver recognition cannot be measured honestly here"
    if "uah" in dataset.formats or _each_has_own_logger(dataset):
        raise DatasetError(
            f"{refusal}: each driver has a different car or logger, and a model would learn "
            "that; record them all in one car"
        )
    lone = [name for name, trips in dataset.drivers.items() if len(trips) < 2]
    trips = [trip for trip in dataset.trips if driver_of(trip) not in lone]
    if len(dataset.drivers) < 2:
        raise DatasetError(f"{refusal}: there is only one driver; add another's trips")
    if len(dataset.drivers) - len(lone) < 2:
        raise DatasetError(
            f"{refusal}: with one trip a driver, a model would learn the trip and not the "
            "person; record at least two trips of each"
        )
    left_out = (f"left out {name}, who has only one trip" for name in lone)
    return Dataset(dataset.name, trips, dataset.formats, (*dataset.warnings, *left_out))


def _each_has_own_logger(dataset: Dataset) -> bool:
    """Whether the names and rates of the signals alone tell every driver from the others."""
    users: dict[frozenset[tuple[str, int]], set[str]] = {}
    for trip in dataset.trips:
        origins = trip.info.signals.values()
        logger = frozenset((o.source.casefold(), round(math.log2(o.rate_hz or 1))) for o in origins)
        users.setdefault(logger, set()).add(driver_of(trip))
    shared_by_trips = len(users) < len(dataset.trips)
    return len(users) > 1 and shared_by_trips and all(len(own) == 1 for own in users.values())


def with_shuffled_drivers(dataset: Dataset, seed: int = 0) -> Dataset:
    """A control: with the names dealt out anew, any method must fall to chance.

    It does so on average over seeds. One shuffle of a few trips may keep much of the truth, so the
    note says how far from chance that can lead.
    """
    order = np.random.default_rng(seed).permutation(len(dataset.trips))
    pairs = zip(order, dataset.trips, strict=True)
    trips = [driven_by(dataset.trips[place], driver_of(named)) for place, named in pairs]
    # A guess agrees with a trip's name this often, if each name is guessed as often as it occurs.
    chance = sum((len(own) / len(trips)) ** 2 for own in dataset.drivers.values())
    reach = 2 * math.sqrt(chance * (1 - chance) / len(trips))
    note = (
        "the drivers' names were shuffled between the trips, so expect chance: among all drivers "
        f"that is about {chance:.0%}, and on {len(trips)} trips luck alone gives "
        f"{max(chance - reach, 0):.0%} to {min(chance + reach, 1):.0%}"
    )
    return replace(dataset, trips=trips, warnings=(*dataset.warnings, note))
