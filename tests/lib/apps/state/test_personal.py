import numpy as np
import pytest
from scipy.stats import spearmanr

from driveprint.apps.base import Frame, Label
from driveprint.apps.state import STATES, DrivingState
from driveprint.apps.state.similarity import Population


def swaying(moody, state, seed, driver=None):
    """Someone who sways more than others in any state."""
    signals = moody.signals([(state, 300)], seed)
    for name in ("lane_offset", "yaw_rate"):
        signals[name] *= 4 if state == "normal" else 2
    return moody.trip(signals, driver=driver)


@pytest.fixture(scope="module")
def with_ann(moody, lessons):
    own = [
        (swaying(moody, state, 70 + seed, "Ann"), [Label("state", 0, 300, state)])
        for seed, state in enumerate(STATES)
    ]
    return lessons + own


@pytest.mark.parametrize("settings", [{}, {"model": "forest", "trees": 15}])
def test_the_model_leans_toward_a_named_driver(moody, decide, with_ann, settings):
    stranger = decide(swaying(moody, "normal", 80), **settings)[-1]
    ann = decide(swaying(moody, "normal", 80, "Ann"), with_ann, **settings)[-1]
    assert (ann["personal"], ann["state"], stranger["personal"]) == ("Ann", "normal", None)
    assert ann["scores"]["drowsy"] < stranger["scores"]["drowsy"] - 0.2


def test_a_setting_names_the_driver_in_any_letter_case(moody, decide, with_ann):
    assert decide(swaying(moody, "normal", 81), with_ann, driver="ann")[0]["personal"] == "Ann"


def test_the_identity_app_picks_the_personal_model(moody, fit, with_ann):
    trip, app = swaying(moody, "normal", 82), DrivingState()
    identities = [None, {"driver": None}, {"driver": "Ann"}, {"driver": "Ben"}]
    rows = app.extractor(trip.info).push(trip.signals)[100:104]
    frame = Frame(range(100, 104), rows, {"identity": identities})
    decider = app.decider(trip.info, fit(trip, with_ann))
    queries = decider.ask(frame)
    decisions = decider.decide(frame, [network.evaluate(inputs) for network, inputs in queries])
    assert [decision["personal"] for decision in decisions] == [None, None, "Ann", None]
    generic, personal = queries
    assert (len(generic.inputs), len(personal.inputs)) == (3, 1)
    assert generic.network.id != personal.network.id


def test_a_forest_is_grown_for_each_road_and_recent_speed_stands_in_for_a_map(moody, lessons, fit):
    fast = []
    for seed, state in enumerate(STATES):
        signals = moody.signals([(state, 100)], 90 + seed)
        slow = {**signals, "speed": signals["speed"] - 18}
        labels = [Label("state", 0, 100, state)]
        fast += [
            (moody.trip(slow), labels),
            (moody.trip({**signals, "road_type": np.ones(1000)}), labels),
        ]
    submodels = fit(lessons[0][0], fast, model="forest", trees=3).classifier.submodels
    assert set(submodels[""]) == {-1, 0, 1}


def test_similarity_is_the_mean_spearman_distance_of_all_pairs():
    rows = np.random.default_rng(0).integers(0, 9, (60, 7)) + np.arange(7)
    distances = 1 - spearmanr(rows, axis=1).statistic
    everyone, own = distances.mean(), distances[:20].mean()
    likeness = Population(rows, draw_size=60).compare(rows[:20])
    assert likeness.similarity == pytest.approx(1 - abs(everyone - own) / everyone)


def test_only_a_driver_who_differs_wants_a_model():
    rows = np.random.default_rng(1).normal(np.arange(7), 1, (3000, 7))
    rows[:500, 0] += 3
    everyone = Population(rows, draw_size=500)
    assert everyone.compare(rows[:500]).wants_own_model
    assert not everyone.compare(rows).wants_own_model
