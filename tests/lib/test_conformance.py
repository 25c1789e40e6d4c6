from math import nan

import pytest

from driveprint import conformance
from driveprint.apps.base import App, Decider
from driveprint.apps.registry import app_classes, load_app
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


@pytest.mark.parametrize(
    ("check", "speed_of"),
    [
        (conformance.any_blocks_give_the_same_bytes, lambda speeds, row: speeds[0]),
        (conformance.it_never_looks_ahead, lambda speeds, row: speeds[-1]),
        (conformance.it_outlasts_signals_that_fail, lambda speeds, row: speeds[row]),
        (conformance.it_can_join_a_trip_late, lambda speeds, row: nan),
    ],
)
def test_a_faulty_app_is_caught(monkeypatch, check, speed_of):
    class Careless(Decider):
        def decide(self, frame, answers):
            speeds = frame.features[:, 0].tolist()
            return [{"speed": speed_of(speeds, row)} for row in range(len(speeds))]

    class Faulty(App):
        name, signals = "faulty", ("speed",)

        def decider(self, trip, model):
            return Careless()

    monkeypatch.setitem(app_classes(), "faulty", Faulty)
    with pytest.raises((AssertionError, ValueError)):
        check(Faulty())
