import pytest

from driveprint.apps.base import Label
from driveprint.apps.state import STATES, DrivingState, StateModel
from driveprint.codec import decode, encode
from driveprint.pipeline import confirmed, decide_trip, fit_model


@pytest.fixture(scope="session")
def lessons(moody):
    return [
        (moody.trip(moody.signals([(state, 300)], seed)), [Label("state", 0, 300, state)])
        for seed, state in enumerate(STATES * 2)
    ]


@pytest.fixture(scope="session")
def fit(lessons):
    def model_for(trip, taught=lessons, **settings):
        app = DrivingState(settings)
        model = fit_model(app, [confirmed(app, *each) for each in taught], trip.info)
        return model and decode(encode(model), StateModel)

    return model_for


@pytest.fixture(scope="session")
def decide(fit, lessons):
    def decisions(trip, taught=lessons, **settings):
        return decide_trip(trip, [DrivingState(settings)], {"state": fit(trip, taught, **settings)})

    return decisions
