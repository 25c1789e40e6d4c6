"""`optimize`: from a data set to a Pareto front, checked on trips that the search never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from driveprint.apps.identity import paper_inputs, paper_model
from driveprint.apps.identity.paper_inputs import InputScales, WindowReader, complete
from driveprint.codec import Floats
from driveprint.errors import DriveprintError
from driveprint.evaluation.intervals import Estimate, share
from driveprint.evaluation.splits import FOLDS, Fold, comparable, trip_folds
from driveprint.evaluation.topology.scoring import DriverWindows, Scorer
from driveprint.features.paper import WINDOW_S, PaperExtractor
from driveprint.learning.topology_search import Budget, Topology, pareto_front, search
from driveprint.parallel import in_parallel
from driveprint.progress import progress
from driveprint.recordings.datasets import Dataset, DatasetError, driver_of, load_dataset
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
)
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip

STRIDE_S = 4
"""The search takes a window this often; closer ones are near copies."""
_CLEAR_GAIN = 1 / 7
"""Of the span of errors on the front."""


@dataclass(frozen=True)
class Point:
    features: tuple[str, ...]
    neurons: int
    error: float
    """The mean share of a driver's windows named wrongly in the search, which flatters it."""
    unseen_error: Estimate | None
    """The same on the trips that were kept from the search; None if none could be spared."""
    settings: dict[str, Any]
    """The identity app's settings that make it this network."""


@dataclass(frozen=True)
class Optimization:
    dataset: str
    drivers: int
    search_trips: int
    unseen_trips: int
    features: tuple[str, ...]
    budget: Budget
    front: list[Point]
    """Least error first."""
    tried: dict[Topology, float]
    warnings: tuple[str, ...]

    def number(self, point: Point) -> int:
        return self.front.index(point) + 1

    @property
    def compromise(self) -> Point:
        """The nearest to the best of each objective, scaled to its span. Error counts double."""
        costs = np.array([(len(p.features), p.neurons, p.error) for p in self.front])
        spans = np.ptp(costs, axis=0)
        excess = (costs - costs.min(axis=0)) / np.where(spans, spans, 1) * (1, 1, 2)
        return self.front[int(np.square(excess).sum(axis=1).argmin())]

    @property
    def highlights(self) -> list[Point]:
        """The best, the compromise, and each point with clearly less error than smaller ones."""
        margin = _CLEAR_GAIN * (self.front[-1].error - self.front[0].error)
        clear: list[Point] = []
        for point in sorted(self.front, key=lambda p: (len(p.features), p.neurons)):
            if all(point.error < p.error - margin for p in clear if p.neurons <= point.neurons):
                clear.append(point)
        clear += [self.front[0], self.compromise]
        return [point for point in self.front if point in clear]


@dataclass(frozen=True)
class Problem:
    """A data set as the search sees it."""

    dataset: Dataset
    features: tuple[str, ...]
    windows: Mapping[str, Floats]
    """By trip id: a row each second, with NaN where a feature is missing."""
    split: Fold
    """The trips of the search, and those that are kept from it."""

    @classmethod
    def of(cls, dataset: Dataset) -> "Problem":
        dataset = comparable(dataset)
        offered = paper_inputs.features_among(dataset.signals)
        rows = list(in_parallel(partial(_windows, offered), dataset.trips, "Features"))
        columns = paper_inputs.mostly_present(rows)
        windows = {t.info.id: own[:, columns] for t, own in zip(dataset.trips, rows, strict=True)}
        usable = [t for t in dataset.trips if complete(windows[t.info.id]).any()]
        if not usable or not len(columns):
            raise DatasetError(
                f"{dataset.name}: no trip has {WINDOW_S} s of unbroken driving; record longer ones"
            )
        left_out = [
            f"left out a trip of {t.info.recording}: it has no {WINDOW_S} s of unbroken driving"
            for t in dataset.trips
            if not complete(windows[t.info.id]).any()
        ]
        dataset = comparable(
            replace(dataset, trips=usable, warnings=(*dataset.warnings, *left_out))
        )
        folds = trip_folds(dataset)
        split = folds[-1] if len(folds) == FOLDS else Fold(dataset.trips, [])
        return cls(dataset, tuple(offered[column] for column in columns), windows, split)

    def parts(self) -> list[DriverWindows]:
        """The search's folds. They share the scales of the inputs, which know of no driver."""
        trips, every = self.split.training, range(len(self.features))
        scales = InputScales.spanning(np.concatenate([self._rows(t, every) for t in trips]))
        drivers = list(self.dataset.drivers)
        return [
            DriverWindows(drivers.index(name), number, scales.inputs(rows[::STRIDE_S]))
            for number, fold in enumerate(trip_folds(replace(self.dataset, trips=trips)))
            for name, rows in self._by_driver(fold.test, every).items()
        ]

    def unseen_error(self, seed: int, topology: Topology) -> Estimate | None:
        """The error on the held-out trips, of the model that the search's trips give."""
        if not self.split.test:
            return None
        columns, neurons = topology
        training = self._by_driver(self.split.training, columns).items()
        model = paper_model.fit(dict(training), self.names(topology), neurons, seed)
        wrong = [
            model.scores(self._rows(trip, columns)).argmax(axis=1)
            != model.drivers.index(driver_of(trip))
            for trip in self.split.test
        ]
        drivers = np.unique([driver_of(trip) for trip in self.split.test], return_inverse=True)[1]
        misses, totals = np.array([(own.sum(), len(own)) for own in wrong]).T
        weights = 1 / np.bincount(drivers, totals)[drivers]
        return share(misses * weights, totals * weights)

    def names(self, topology: Topology) -> tuple[str, ...]:
        return tuple(self.features[place] for place in topology.features)

    def _rows(self, trip: Trip, columns: Sequence[int]) -> Floats:
        rows = self.windows[trip.info.id][:, columns]
        return rows[complete(rows)]

    def _by_driver(self, trips: list[Trip], columns: Sequence[int]) -> dict[str, Floats]:
        drivers = replace(self.dataset, trips=trips).drivers
        return {
            name: np.concatenate([self._rows(trip, columns) for trip in own])
            for name, own in drivers.items()
        }


def optimize(
    dataset: RecordingInputs | Dataset,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    **budget: int,
) -> Optimization:
    """Search for the paper's networks that best trade inputs, neurons and held-out error.

    `budget` takes `most_neurons`, `population`, `generations` and `seed`.

    Args:
        dataset: A folder for each driver, a table with a `driver` column, or a dict of each
            driver's recordings.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        budget: The limits of the search.

    Examples:
        >>> found = driveprint.optimize("drivers", population=4, generations=1)
        >>> found.drivers, len(found.front) > 0
        (3, True)
    """
    try:
        chosen = msgspec.convert(budget, Budget)
    except msgspec.ValidationError as error:
        raise DriveprintError(f"the search's options are not valid: {error}") from None
    if not isinstance(dataset, Dataset):
        dataset = load_dataset(dataset, vehicle=vehicle, dbc=dbc, mapping=mapping)
    problem = Problem.of(dataset)
    scorer = Scorer(problem.parts(), problem.features, chosen.seed)
    tried = search(scorer, len(problem.features), chosen)
    best = pareto_front(tried)
    front = [_point(problem, t, tried[t], chosen.seed) for t in progress(best, "Checks", len(best))]
    return Optimization(
        dataset=dataset.name,
        drivers=len(problem.dataset.drivers),
        search_trips=len(problem.split.training),
        unseen_trips=len(problem.split.test),
        features=problem.features,
        budget=chosen,
        front=front,
        tried=tried,
        warnings=problem.dataset.warnings,
    )


def _point(problem: Problem, topology: Topology, error: float, seed: int) -> Point:
    features, neurons = problem.names(topology), topology.neurons
    settings = {"preset": "paper", "features": features, "paper_neurons": neurons, "seed": seed}
    return Point(features, neurons, error, problem.unseen_error(seed, topology), settings)


def _windows(features: Sequence[str], trip: Trip) -> Floats:
    signals = paper_inputs.signals_for(features)
    extractor = PaperExtractor(signals)
    rows = np.concatenate([extractor.push(block) for block in trip.blocks()])
    return WindowReader(signals, features).read(rows)
