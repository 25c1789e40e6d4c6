"""The identity app as a contestant: its own learner, its model in fixed point, and its decider."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip, Decision, Frame
from driveprint.apps.identity import Identity, IdentityModel
from driveprint.apps.identity.learner import Fitters, IdentityLearner
from driveprint.codec import Floats
from driveprint.evaluation.identity.stretch_scores import ActivatedTrip
from driveprint.evaluation.identity.trials import (
    Method,
    Outcome,
    Result,
    Roles,
    Split,
    cases,
    divided,
)
from driveprint.recordings.datasets import DatasetError, driven_by, driver_of
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip

_CLAIM_EVERY_S = 60


def all_features(app: Identity, trip: Trip) -> Floats:
    return app.extractor(trip.info).push(trip.signals)


def as_confirmed(
    app: Identity, trip: Trip, roles: Roles, features: Floats
) -> ConfirmedTrip[Floats]:
    """As an owner's trip, or as one of the reference population."""
    reference = None if driver_of(trip) in roles.owners else driver_of(trip)
    info = driven_by(trip, None).info if reference else trip.info
    summary = partial(app.training_summary, info, (), Frame(range(len(features)), features))
    return ConfirmedTrip(info, (), driving_seconds(trip.signals), summary, reference)


def app_method(settings: Mapping[str, Any]) -> Method:
    """A job has all folds of its households, because their fits have much in common."""
    return lambda splits, role_sets, cores: [
        AppTrial(settings, splits, own) for own in divided(role_sets, cores)
    ]


class AppTrial(NamedTuple):
    settings: Mapping[str, Any]
    splits: Sequence[Split]
    role_sets: Sequence[Roles]

    def run(self) -> list[Result]:
        app, results = Identity(self.settings), list[Result]()
        trips = {t.info.id: t for split in self.splits for t in split.training + split.test}
        features = {name: all_features(app, trip) for name, trip in trips.items()}
        shared: Fitters = {}
        for split in self.splits:
            tests = defaultdict[tuple[str, tuple[str, ...]], dict[Roles, IdentityModel]](dict)
            for roles, training, tested in cases(split, self.role_sets):
                learner = IdentityLearner(split.periods_s, app.settings, shared)
                for trip in training:
                    learner.add(as_confirmed(app, trip, roles, features[trip.info.id]))
                model = _with_every_owner(learner.model(), roles)
                for trip in tested:
                    tests[trip.info.id, model.signals][roles] = model
            for (name, _), models in tests.items():
                results += _test(app, trips[name], features[name], models)
        return results


def _with_every_owner(model: IdentityModel | None, roles: Roles) -> IdentityModel:
    if untaught := sorted(set(roles.owners) - set(model.names if model else ())):
        raise DatasetError(
            f"nothing can be learned from the trips of {untaught[0]}: signals are missing or "
            "stuck, or cruise control drives; check them with `driveprint inspect`"
        )
    assert model
    return model


def _test(
    app: Identity, trip: Trip, features: Floats, models: Mapping[Roles, IdentityModel]
) -> Iterator[Result]:
    """Models of the same signals share a hidden layer, so one product gives all their outputs."""
    activated = ActivatedTrip(trip.info, features, next(iter(models.values())))
    weights = [model.network.output_weights for model in models.values()]
    every = (activated.activations @ np.hstack(weights, dtype=np.float64)).astype(np.int64)
    each = np.hsplit(every, np.cumsum([own.shape[1] for own in weights[:-1]], dtype=np.intp))
    frame = Frame(range(len(features)), features)
    for (roles, model), outputs in zip(models.items(), each, strict=True):
        decider = app.decider(trip.info, model)
        decisions = decider.decide(frame, [outputs[: len(q.inputs)] for q in decider.ask(frame)])
        outcome = _outcome(list(filter(None, decisions)), activated.seconds.moving, driver_of(trip))
        scores = activated.stretch_scores(model, outputs, with_familiarity=bool(roles.impostors))
        yield Result(roles, trip.info.id, driver_of(trip), scores, outcome)


def _outcome(decisions: Sequence[Decision], moving: NDArray[np.bool_], driver: str) -> Outcome:
    """Each of `decisions` is a second's. A verdict that holds is the same object each second."""
    changes = [next(run) for _, run in groupby(enumerate(decisions), lambda pair: id(pair[1]))]
    last = decisions[-1]
    ending = (last["status"], last["driver"])
    settled_s = next(second for second, d in changes if (d["status"], d["driver"]) == ending)
    likely = next(((second, d["likely"]) for second, d in changes if d["likely"]), None)
    return Outcome(
        status=last["status"],
        named=last["driver"],
        ever_unknown=any(decision["status"] == "unknown" for _, decision in changes),
        settled_s=None if last["status"] == "undecided" else settled_s,
        changes=last["driver_changes"],
        claims=[
            (decision["confidence"], decision["best_match"] == driver)
            for decision in decisions[::_CLAIM_EVERY_S]
            if decision["best_match"]
        ],
        first_likely=likely[1] if likely else None,
        likely_after_s=float(moving[: likely[0]].sum()) if likely else np.inf,
    )
