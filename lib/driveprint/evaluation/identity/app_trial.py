"""The identity app on trial: its own learner, its model in fixed point, and its own decider."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from driveprint.apps.base import ConfirmedTrip, Decision, Frame
from driveprint.apps.identity import Identity, IdentityModel
from driveprint.apps.identity.evidence import Scorer, step_evidence
from driveprint.apps.identity.features import STEP_S, WINDOW_STEPS, FeatureReader, step_sums
from driveprint.apps.identity.learner import IdentityLearner, StepCache
from driveprint.apps.identity.novelty import NEURONS
from driveprint.codec import Floats
from driveprint.evaluation.identity.trials import (
    LENGTHS_S,
    Outcome,
    Roles,
    Scores,
    Tester,
    running_totals,
    stretches,
)
from driveprint.evaluation.splits import Fold
from driveprint.features.controls import LOOKBACK_S
from driveprint.pipeline import FeatureBlock, TripDecider, on_model
from driveprint.recordings.datasets import DatasetError, driven_by, driver_of
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip

_CLAIM_EVERY_S = 60


def all_features(app: Identity, trip: Trip) -> Floats:
    return app.extractor(trip.info).push(trip.signals)


def as_confirmed(
    app: Identity, trip: Trip, features: Floats, roles: Roles
) -> ConfirmedTrip[Floats]:
    """As an owner's trip, or as one of the reference population."""
    reference = None if driver_of(trip) in roles.owners else driver_of(trip)
    info = driven_by(trip, None).info if reference else trip.info
    summary = partial(app.training_summary, info, (), Frame(range(len(features)), features))
    return ConfirmedTrip(info, (), driving_seconds(trip.signals), summary, reference)


class AppTrial:
    def __init__(self, signals: Sequence[str], settings: Mapping[str, Any] | None = None) -> None:
        self._signals = signals
        self._app = Identity(settings)
        self._features: dict[str, Floats] = {}
        self._steps: StepCache = {}

    def prepare(self, fold: Fold) -> None:
        trips = (*fold.training, *fold.test)
        self._features = {trip.info.id: all_features(self._app, trip) for trip in trips}

    def model(self, roles: Roles, trips: Sequence[Trip]) -> IdentityModel:
        learner = IdentityLearner(self._signals, self._app.settings, self._steps)
        for trip in trips:
            learner.add(as_confirmed(self._app, trip, self._features[trip.info.id], roles))
        model = learner.model()
        if untaught := sorted(set(roles.owners) - set(model.names if model else ())):
            raise DatasetError(
                f"nothing can be learned from the trips of {untaught[0]}: signals are missing or "
                "stuck, or cruise control drives; check them with `driveprint inspect`"
            )
        assert model
        return model

    def fit(self, roles: Roles, trips: Sequence[Trip]) -> Tester:
        return partial(self._test, self.model(roles, trips))

    def _test(self, model: IdentityModel, trip: Trip) -> tuple[dict[int, Scores], Outcome]:
        name = self._app.name
        block = FeatureBlock(0, trip.signals.until_us, {name: self._features[trip.info.id]})
        decisions = on_model(TripDecider(trip.info, [self._app], {name: model}).push(block))
        return self.scores(model, trip), _outcome(decisions, driver_of(trip))

    def scores(self, model: IdentityModel, trip: Trip) -> dict[int, Scores]:
        """As in a trip of its own, only whole steps count, and nothing from before a stretch."""
        seconds = FeatureReader(trip.info, model.signals).read(self._features[trip.info.id])
        counted = np.flatnonzero(seconds.usable_up_to(model.top_speed))
        activations = model.network.hidden.activate(seconds.inputs[counted].astype(np.int16))
        outputs = (activations.astype(np.float64) @ model.network.output_weights).astype(np.int64)
        totals = running_totals(outputs + model.intercepts)[:, : len(model.drivers)]

        whole = len(counted) - len(counted) % STEP_S
        output_sums = step_sums(outputs[:whole], np.int64)
        sums = step_sums(activations[:whole, :NEURONS], np.int16)
        of_seconds = running_totals(step_evidence(model, output_sums, sums[:0]))
        of_windows = running_totals(step_evidence(model, output_sums, sums)) - of_seconds
        scorer = Scorer(model, range(len(model.drivers)))

        scores = {}
        for length_s in LENGTHS_S:
            starts, ends = stretches(len(seconds.inputs), length_s)
            first, last = counted.searchsorted(starts + LOOKBACK_S), counted.searchsorted(ends)
            length = (last - first) // STEP_S * STEP_S
            owners = np.where(length[:, None] > 0, totals[first + length] - totals[first], np.nan)
            last = last // STEP_S
            first = np.minimum(-(-first // STEP_S), last)
            windowed = np.minimum(first + WINDOW_STEPS - 1, last)
            evidence = (
                of_seconds[last] - of_seconds[first] + of_windows[last] - of_windows[windowed]
            )
            familiarity = scorer.verdicts(evidence).familiarity
            scores[length_s] = Scores(owners, np.where(windowed < last, familiarity, np.nan))
        return scores


def _outcome(decisions: Sequence[Decision], driver: str) -> Outcome:
    first, last = decisions[0], decisions[-1]
    alike = (d for d in decisions if (d["status"], d["driver"]) == (last["status"], last["driver"]))
    return Outcome(
        status=last["status"],
        named=last["driver"],
        ever_unknown=any(decision["status"] == "unknown" for decision in decisions),
        settled_s=None if last["status"] == "undecided" else next(alike)["t"] - first["t"],
        changes=last["driver_changes"],
        claims=[
            (decision["confidence"], decision["best_match"] == driver)
            for decision in decisions[::_CLAIM_EVERY_S]
            if decision["best_match"]
        ],
    )
