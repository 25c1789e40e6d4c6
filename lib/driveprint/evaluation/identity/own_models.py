"""The user's estimators as contestants, and what every method said of each trip."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.evaluation.estimators import (
    LEAK_MARK,
    Estimators,
    Row,
    class_scores,
    fitted_copy,
    takes_series,
)
from driveprint.evaluation.identity.baselines import (
    TRAINING_HOP_S,
    Transform,
    WindowClassifier,
    WindowScorer,
    window_statistics,
)
from driveprint.evaluation.identity.trials import (
    HOP_S,
    WHOLE_TRIP,
    Contestant,
    Result,
    Roles,
    Split,
    Tester,
)
from driveprint.evaluation.splits import FOLDS
from driveprint.recordings.datasets import driver_of
from driveprint.recordings.trip import Trip


def contestants(estimators: Estimators, *, leaky_too: bool) -> dict[str, Callable[[], Contestant]]:
    """Each gets the baselines' windows: as series if it is aeon's, and otherwise as statistics."""
    methods: dict[str, Callable[[], Contestant]] = {}
    for name, estimator in estimators.items():
        features = _as_series if takes_series(estimator) else window_statistics
        methods[name] = partial(WindowClassifier, features, partial(_learn, estimator))
        if leaky_too:
            methods[name + LEAK_MARK] = partial(
                ShuffledWindows, features, partial(_learn, estimator)
            )
    return methods


def _as_series(_: Floats) -> Transform:
    return np.ascontiguousarray


def _learn(estimator: Any, _: float, rows: Floats, classes: NDArray[np.intp]) -> WindowScorer:
    return partial(class_scores, fitted_copy(estimator, rows, classes), classes=classes.max() + 1)


class ShuffledWindows(WindowClassifier):
    """The leak: it learns from a random two thirds of the windows of all trips, tested ones too.

    No window is on both sides, but neighbours share most of their seconds.
    """

    def prepare(self, split: Split) -> None:
        super().prepare(split)
        self._test_trips = split.test
        chance = np.random.default_rng(0)
        for trip in split.test:
            # These start between the windows that are tested.
            windows = self._windows(trip, split, HOP_S // 2)[0][1 :: TRAINING_HOP_S // (HOP_S // 2)]
            self._features[trip.info.id] = (
                self._transform(windows) if len(windows) else self._tested[trip.info.id][0]
            )
        for trip_id, rows in self._features.items():
            kept = chance.permutation(len(rows))[: -(-len(rows) * (FOLDS - 1) // FOLDS)]
            self._features[trip_id] = rows[kept]

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        people = roles.owners + roles.reference
        leaked = [trip for trip in self._test_trips if driver_of(trip) in people]
        return super().fit(roles, [*trips, *leaked])


def trip_predictions(results: Mapping[str, Sequence[Result]]) -> Iterator[Row]:
    """For each method, household and tested trip, the best match over the whole trip."""
    for method, own in results.items():
        for result in own:
            owners, ((scores,), (familiarity,)) = result.roles.owners, result.scores[WHOLE_TRIP]
            predicted = None if np.isnan(scores[0]) else owners[scores.argmax()]
            yield {
                "method": method,
                "trip": result.trip,
                "driver": result.driver,
                "predicted": predicted,
                "right": predicted == result.driver if result.driver in owners else None,
                "familiarity": None if np.isnan(familiarity) else float(familiarity),
                "drivers": len(owners),
                "household": list(owners),
                "reference": bool(result.roles.reference),
                "impostor": result.driver not in owners,
            }
