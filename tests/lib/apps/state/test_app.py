import subprocess
import sys
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.apps.base import Frame, Label
from driveprint.apps.state import STATES, DrivingState
from driveprint.codec import encode
from driveprint.extraction import TripExtractor
from driveprint.pipeline import TripDecider, decide_trip, on_model
from driveprint.recordings.trip import SignalBlock, Trip

FOREST = {"model": "forest", "trees": 15}


def said(decisions, key):
    return {decision[key] for decision in decisions}


@pytest.mark.parametrize("settings", [{}, FOREST])
@pytest.mark.parametrize("state", STATES)
def test_each_state_is_named_and_only_the_bad_ones_alert(moody, decide, state, settings):
    decisions = decide(moody.trip(moody.signals([(state, 200)], 50)), **settings)
    assert said(decisions[30:], "state") == {state}
    assert said(decisions[:89], "alert") == {None}
    assert said(decisions[120:], "alert") == {None if state == "normal" else state}
    assert all(0 <= score <= 1 for d in decisions for score in d["scores"].values())


def test_an_alert_follows_a_change_of_state_and_ends_after_it(moody, decide):
    trip = moody.trip(moody.signals([("normal", 200), ("drowsy", 240), ("normal", 300)], 51))
    app, decisions = DrivingState(), decide(trip)
    told = [words for words, _ in groupby(filter(None, map(app.describe, decisions)))]
    assert told == ["driving looks normal", "alert: drowsy driving", "driving looks normal"]
    assert app.describe(decisions[30]) == ""
    (alert,) = app.summarize(decisions)["alerts"]
    assert alert["alert"] == "drowsy"
    assert 200 < alert["start_s"] < 380
    assert 440 < alert["end_s"] < 680


def test_sensitivity_brings_the_drowsy_alert_forward(moody, decide):
    trip = moody.trip(moody.signals([("normal", 100), ("drowsy", 300)], 52))
    summaries = (DrivingState().summarize(decide(trip, drowsy_sensitivity=s)) for s in (1, 0.5, 0))
    early, usual, late = (summary["alerts"][0]["start_s"] for summary in summaries)
    assert early < usual < late


def test_a_standing_car_has_no_state_and_no_alert(moody, decide):
    signals = moody.signals([("drowsy", 300)], 53)
    signals["speed"][1500:2000] = 0
    decisions = decide(moody.trip(signals))
    assert decisions[149]["alert"] == decisions[201]["alert"] == "drowsy"
    assert said(decisions[150:200], "alert") == said(decisions[150:200], "state") == {None}
    summary = DrivingState().summarize(decisions)
    assert len(summary["alerts"]) == 1
    assert summary["unjudged_s"] == {"standing still": 50}


def test_driving_slower_than_any_that_was_labelled_is_left_to_the_rule(moody, decide):
    signals = moody.signals([("normal", 100)], 54)
    assert said(decide(moody.trip(signals)), "judged_by") == {"model"}
    signals["speed"] -= 17
    assert said(decide(moody.trip(signals)), "judged_by") == {"rule"}


def test_what_cruise_control_does_is_not_held_against_the_driver(moody, decide):
    signals = moody.signals([("aggressive", 200)], 55)
    signals["speed"] -= 5
    assert decide(moody.trip(signals))[-1]["alert"] == "aggressive"
    cruising = moody.trip({**signals, "cruise_active": np.ones(2000)})
    assert said(decide(cruising), "alert") == {None}


@pytest.mark.parametrize(
    "kept",
    [
        ("speed", "yaw_rate", "acceleration_x"),
        ("speed", "acceleration_y"),
        ("speed", "lane_offset"),
        ("acceleration_x", "acceleration_y", "yaw_rate"),
    ],
)
def test_whatever_signals_exist_are_used(moody, decide, kept):
    for state in STATES:
        signals = moody.signals([(state, 150)], 56)
        decisions = decide(moody.trip({name: signals[name] for name in kept}))
        assert decisions[-1]["state"] == state
        assert "speed" in kept or said(decisions, "alert") == {None}


def test_drowsiness_is_still_seen_after_the_camera_fails(moody, decide):
    signals = moody.signals([("normal", 200), ("drowsy", 250)], 57)
    signals["lane_offset"][500:] = np.nan
    assert decide(moody.trip(signals))[-1]["alert"] == "drowsy"


def test_nothing_is_judged_while_every_signal_is_missing(moody, decide):
    signals = moody.signals([("drowsy", 200)], 58)
    for values in signals.values():
        values[1000:] = np.nan
    assert said(decide(moody.trip(signals))[101:], "reason") == {"the signals are missing"}


def test_speed_alone_is_judged_only_by_a_model_of_such_logs(moody, decide):
    def speed_only(state, seed):
        return moody.trip({"speed": moody.signals([(state, 150)], seed)["speed"]})

    trip = speed_only("aggressive", 62)
    assert said(decide(trip), "judged_by") == {"rule"}
    alike = [(speed_only(state, 63), [Label("state", 0, 150, state)]) for state in STATES[::2]]
    last = decide(trip, alike)[-1]
    assert (last["state"], last["judged_by"]) == ("aggressive", "model")


def test_a_slow_logger_is_not_taken_for_a_jerky_driver(moody, decide, fit):
    signals = moody.signals([("normal", 200)], 59)
    trip = moody.trip(signals, rates_hz={"speed": 0.2, "acceleration_x": 1})
    assert not {"quick_speed", "acceleration_x"} & set(fit(trip).classifier.sources)
    assert decide(trip)[-1]["state"] == "normal"


@pytest.fixture(scope="module")
def mixed(moody, fit):
    signals = moody.signals([("normal", 30), ("drowsy", 70), ("aggressive", 40)], 61)
    signals["gap"][:400] = signals["lane_offset"][700:750] = np.nan
    signals["acceleration_x"][900:930] = -5
    trip = moody.trip(signals, rates_hz={"speed": 1, "gap": 5})
    models = {"state": fit(trip)}
    return trip, models, decide_trip(trip, [DrivingState()], models)


def in_blocks(trip, models, edges):
    apps = [DrivingState()]
    extractor, decider = TripExtractor(trip.info, apps), TripDecider(trip.info, apps, models)
    blocks = (trip.signals.between(*span) for span in pairwise(edges))
    return [d for block in blocks for d in on_model(decider.push(extractor.push(block)))]


@given(st.lists(st.integers(0, 139_000_000), max_size=12))
def test_how_a_trip_is_cut_changes_no_decision(mixed, cuts):
    trip, models, whole = mixed
    assert in_blocks(trip, models, [0, *sorted(cuts), trip.signals.until_us]) == whole


def test_live_blocks_give_the_same_decisions(mixed):
    trip, models, whole = mixed
    assert in_blocks(trip, models, range(0, 140_000_001, 100_000)) == whole


def test_a_live_trip_may_start_late(mixed):
    trip, models, _ = mixed
    decisions = in_blocks(trip, models, range(20_350_000, 100_000_000, 700_000))
    assert (decisions[0]["t"], decisions[-1]["state"]) == (21, "drowsy")


@pytest.mark.parametrize("seconds", [1, 35, 91])
def test_cutting_off_the_rest_of_a_trip_changes_nothing_before(mixed, seconds):
    trip, models, whole = mixed
    until_us = (seconds - 1) * 1_000_000 + 1
    head = Trip(trip.info, SignalBlock(0, until_us, trip.signals.between(0, until_us).samples))
    assert decide_trip(head, [DrivingState()], models) == whole[:seconds]


def test_a_late_core_leaves_the_second_unjudged(mixed):
    trip, models, _ = mixed
    app = DrivingState()
    frame = Frame(range(140), app.extractor(trip.info).push(trip.signals))
    decider = app.decider(trip.info, models["state"])
    decisions = decider.decide(frame, [None for _ in decider.ask(frame)])
    assert said(decisions, "reason") == {"the core did not answer in time"}
    assert decisions[91]["events"] == ["harsh_braking"]
    later = Frame(range(140, 280), frame.features)
    answers = [network.evaluate(inputs) for network, inputs in decider.ask(later)]
    assert said(decider.decide(later, answers), "judged_by") == {"model"}


@pytest.mark.parametrize("settings", [{}, FOREST])
def test_the_order_of_the_lessons_changes_no_byte(lessons, fit, settings):
    models = (fit(lessons[0][0], taught, **settings) for taught in (lessons, lessons[::-1]))
    assert len(set(map(encode, models))) == 1


def test_two_states_are_enough_but_one_is_not(lessons, fit, decide):
    normal, drowsy, _ = lessons[:3]
    assert fit(normal[0], [normal]) is None
    last = decide(drowsy[0], [normal, drowsy])[-1]
    assert last["scores"]["aggressive"] is None
    assert last["not_measured"]["aggressive"] == "no aggressive driving has been labelled"


def test_serving_imports_no_training_library():
    code = "import sys, driveprint.apps.state; print({'sklearn', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
