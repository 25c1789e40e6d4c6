from math import nan

import msgspec
import numpy as np
import pytest

from driveprint import OSELMRegressor, conformance
from driveprint.apps.base import App, Decider, Query, newest_first
from driveprint.apps.cruise.model import hidden_layer
from driveprint.apps.registry import app_classes, load_app
from driveprint.learning.network import Network
from driveprint_hdl.limits import check_fits, check_inputs

every_app = pytest.mark.parametrize("name", app_classes())


@every_app
@pytest.mark.parametrize("check", conformance.CHECKS)
def test_every_app_conforms(name, check):
    check(load_app(name))


@every_app
def test_every_apps_networks_fit_the_core(name):
    app = load_app(name)
    queries = conformance.queries_of(app)
    assert queries or app.model_type is None
    for network, inputs in queries:
        check_fits(network)
        check_inputs(network, inputs)


class Deciding(Decider):
    def __init__(self, app, model):
        self.app, self.model, self.next_tick = app, model, 0

    def ask(self, frame):
        return self.app.queries(frame)

    def decide(self, frame, answers):
        decisions = [self.app.say(self, frame, row, answers) for row in range(len(frame.ticks))]
        self.next_tick = frame.ticks.stop
        return decisions


class Mean(msgspec.Struct):
    speed: float


class Learning:
    def __init__(self, app):
        self.app, self.trips = app, []

    def add(self, trip):
        self.trips.append(trip)

    def model(self):
        return self.app.fit(self.trips) if self.trips else None


class Sound(App):
    """It keeps every promise. Each subclass breaks one."""

    name, signals, required, model_type = "sound", ("speed", "pedal"), ("speed",), Mean

    def learner(self, signals):
        return Learning(self)

    def decider(self, trip, model):
        return Deciding(self, model)

    def fit(self, trips):
        return Mean(float(np.nanmean(np.concatenate([t.summary for t in newest_first(trips)]))))

    def queries(self, frame):
        return []

    def say(self, decider, frame, row, answers):
        return {"model_says": decider.model and decider.model.speed}


def breaking(**members):
    return type("Faulty", (Sound,), members)


def saying(speed_of):
    return breaking(
        say=lambda _, decider, frame, row, answers: {"speed": speed_of(decider, frame, row)}
    )


def by_partial_fit(_, trips):
    """For each driver, an estimator that is given one trip after the other."""
    models = {trip.info.driver: OSELMRegressor(4) for trip in trips}
    for trip in trips:
        rows = np.nan_to_num(trip.summary)
        models[trip.info.driver].partial_fit(rows[:, :1], rows[:, 1])
    return Mean(round(sum(sorted(own.predict([[9]])[0] for own in models.values())), 6))


def of_the_first_hour(_, trips):
    rows = np.concatenate([trip.summary[:, 0] for trip in trips])[:3600]
    return Mean(float(np.nansum(np.rint(rows))))


def writes_into_its_summaries(self, trips):
    for trip in trips:
        np.nan_to_num(trip.summary, copy=False)
    return Sound.fit(self, trips)


class Forgetful(Mean, dict=True):
    extra = 0


def fit_forgetful(*_):
    model = Forgetful(1.0)
    model.extra = 1
    return model


NETWORK = Network(hidden_layer(), np.ones((16, 1), np.int32))
BROKEN = [
    ("any_blocks_give_the_same_bytes", saying(lambda _, frame, row: len(frame.ticks))),
    ("it_never_looks_ahead", saying(lambda _, frame, row: frame.ticks[-1])),
    ("it_does_without_any_signal", saying(lambda _, frame, row: frame.features[-1, 1])),
    ("it_does_without_any_signal", breaking(abstention=lambda *_: {"status": "undecided"})),
    ("it_outlasts_signals_that_fail", saying(lambda _, frame, row: frame.features[row, 0])),
    (
        "it_can_join_a_trip_late",
        saying(lambda own, frame, _: 1 / (frame.ticks[0] == own.next_tick)),
    ),
    (
        "it_outlasts_a_silent_core",
        breaking(
            queries=lambda *_: [Query(NETWORK, np.zeros((1, 1), np.int16))],
            say=lambda *given: {"answer": int(given[-1][0][0, 0])},
        ),
    ),
    ("it_outlasts_a_silent_core", breaking(queries=lambda *_: [Query(NETWORK, np.zeros((1, 1)))])),
    ("any_blocks_give_the_same_bytes", saying(lambda *_: np.float32(1))),
    ("any_blocks_give_the_same_bytes", breaking(describe=lambda *_: None)),
    ("any_blocks_give_the_same_bytes", breaking(summarize=lambda *_: {"mean": nan})),
    ("it_learns_a_model", breaking(fit=lambda *_: None)),
    ("its_model_ignores_the_order_of_trips", breaking(fit=by_partial_fit)),
    ("its_model_ignores_the_order_of_trips", breaking(fit=of_the_first_hour)),
    ("its_summaries_survive_encoding", breaking(fit=writes_into_its_summaries)),
    (
        "its_model_survives_encoding",
        breaking(
            model_type=Forgetful,
            fit=fit_forgetful,
            say=lambda _, decider, *rest: {"extra": decider.model.extra},
        ),
    ),
]


def test_a_sound_app_passes_without_being_installed():
    conformance.check_app(Sound)


@pytest.mark.parametrize(("promise", "app"), BROKEN, ids=[promise for promise, _ in BROKEN])
def test_an_app_that_breaks_a_promise_is_caught(promise, app):
    with pytest.raises((AssertionError, ValueError, TypeError, ZeroDivisionError)):
        getattr(conformance, promise)(app())


def test_every_check_has_an_app_that_breaks_it():
    assert {promise for promise, _ in BROKEN} == {check.__name__ for check in conformance.CHECKS}
