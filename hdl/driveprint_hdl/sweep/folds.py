"""The apps' default models, fitted fold by fold and ready to be tested on any core."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Frame
from driveprint.apps.identity import Identity
from driveprint.apps.identity.features import FeatureReader
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.state import STATES, DrivingState
from driveprint.apps.state.training_set import UNLABELLED
from driveprint.evaluation.splits import trip_folds
from driveprint.evaluation.state.protocols import PROTOCOLS, true_states
from driveprint.pipeline import confirmed, fit_model, whole_frame
from driveprint.progress import progress
from driveprint.recordings.datasets import Dataset, DatasetError, driven_by, driver_of
from driveprint.recordings.trip import Trip
from driveprint.training.labelled_trips import LabelledSet, LabelledTrip
from driveprint_hdl.sweep.word_lengths import Evaluate, FoldTest, Score

_STRETCH_S, _STRETCH_EVERY_S = 128, 4
MEASURES = {
    "identity": f"stretches of {_STRETCH_S} s of driving, from held-out trips",
    "state": "labelled seconds, with each driver left out in turn",
}


def identity_fold_tests(dataset: Dataset) -> Iterator[FoldTest]:
    app, folds = Identity(), trip_folds(dataset)
    for training, test in progress(folds, "Sweeping", len(folds)):
        if model := fit_model(app, [confirmed(app, trip) for trip in training], test[0].info):
            known = (trip for trip in test if driver_of(trip) in model.names)
            tested = [(driver_of(trip), _driving_inputs(app, model, trip)) for trip in known]
            yield partial(_score_identity, model, tested)


def state_fold_tests(labelled: LabelledSet) -> Iterator[FoldTest]:
    app, protocol, items = DrivingState(), PROTOCOLS["new_driver"], labelled.trips
    if not (folds := list(protocol.folds(items))):
        raise DatasetError(f"{labelled.name}: the sweep needs {protocol.needs}")
    trips = [confirmed(app, driven_by(item.trip, None), item.labels) for item in items]
    for training, test in progress(folds, "Sweeping", len(folds)):
        model = fit_model(app, [trips[part.trip] for part in training], trips[0].info)
        tested = [items[part.trip] for part in test]
        yield partial(_score_state, app, model, [(i, [whole_frame(app, i.trip)]) for i in tested])


def _driving_inputs(app: Identity, model: IdentityModel, trip: Trip) -> NDArray[np.int16]:
    features = whole_frame(app, trip).features
    return FeatureReader(trip.info, model.periods_s).read(features).usable_inputs()


def _score_identity(
    model: IdentityModel, tested: Sequence[tuple[str, NDArray[np.int16]]], evaluate: Evaluate
) -> Score:
    right = total = 0
    for driver, inputs in tested:
        totals = (evaluate(model.network, inputs) + model.intercepts).cumsum(axis=0)
        stretches = (totals[_STRETCH_S:] - totals[:-_STRETCH_S])[::_STRETCH_EVERY_S]
        right += int((stretches.argmax(axis=1) == model.names.index(driver)).sum())
        total += len(stretches)
    return Score(right, total)


def _score_state(
    app: DrivingState,
    model: Any,
    tested: Sequence[tuple[LabelledTrip, Sequence[Frame]]],
    evaluate: Evaluate,
) -> Score:
    right = total = 0
    for item, features in tested:
        decider, truth = app.decider(driven_by(item.trip, None).info, model), true_states(item)
        for frame in features:
            decisions = decider.decide(frame, [evaluate(*query) for query in decider.ask(frame)])
            for decision, state in zip(decisions, truth[frame.ticks].tolist(), strict=True):
                total += state != UNLABELLED
                right += state != UNLABELLED and (decision or {}).get("state") == STATES[state]
    return Score(right, total)
