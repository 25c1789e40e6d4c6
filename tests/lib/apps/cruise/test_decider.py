from dataclasses import replace

import numpy as np
import pytest

from driveprint.apps.base import Frame
from driveprint.apps.cruise import Cruise, CruiseModel
from driveprint.pipeline import whole_frame

ADA = {"status": "known", "driver": "Ada"}


@pytest.fixture(scope="module")
def decide(following, stored_model):
    trips = following(time_gap_s=1.4), following(time_gap_s=0.5, driver="Ben")
    model = CruiseModel({trip.info.driver: stored_model(trip) for trip in trips})

    def decide(identity=ADA, state=None, answered=True, settings=None, **changes):
        app, trip = Cruise(settings), following(29, driver=None, **changes)
        whole = whole_frame(app, trip)
        frame = replace(whole, latest={"identity": [identity] * 290, "state": [state] * 290})
        decider = app.decider(trip.info, model)
        queries = decider.ask(frame)
        return decider.decide(frame, [n.evaluate(x) if answered else None for n, x in queries])

    return decide


def test_a_known_driver_gets_their_own_time_gap(decide):
    last = decide()[-1]
    assert (last["status"], last["driver"], last["time_gap_s"]) == ("personal", "Ada", 1.4)
    far, near = (decide(time_gap_s=kept)[140]["acceleration"] for kept in (2, 1))
    assert far > near + 0.25


@pytest.mark.parametrize(
    ("situation", "reason"),
    [
        ({"identity": None}, "the driver is not recognised"),
        ({"identity": {"status": "unknown", "driver": None}}, "the driver is not recognised"),
        ({"identity": {"driver": "Cleo"}}, "too little of this driver's steady following is known"),
        ({"answered": False}, "the core did not answer in time"),
        ({"gap": lambda t, gap: np.where(t < 27, gap, np.inf)}, "the gap is stale"),
    ],
)
def test_it_falls_back_to_a_cautious_default_and_says_why(decide, situation, reason):
    last = decide(**situation)[-1]
    assert (last["status"], last["time_gap_s"], last["reason"]) == ("default", 2.0, reason)


def test_the_core_is_asked_about_once_a_second_and_its_failure_shows_within_one(
    following, stored_model
):
    trip = following(40, speed=lambda t, speed: speed + 3 * np.sin(t / 5))
    model = CruiseModel({"Ada": stored_model(following(time_gap_s=1.4))})
    decider, rows = Cruise().decider(trip.info, model), whole_frame(Cruise(), trip).features
    questions, statuses = 0, []
    for tick in range(400):
        frame = Frame(range(tick, tick + 1), rows[tick : tick + 1])
        queries, is_down = decider.ask(frame), 200 <= tick < 300
        questions += len(queries) * (tick < 200)
        answers = [None if is_down else network.evaluate(inputs) for network, inputs in queries]
        statuses.append(decider.decide(frame, answers)[0]["status"])
    assert 20 <= questions <= 40
    assert set(statuses[:200] + statuses[310:]) == {"personal"}
    assert set(statuses[210:300]) == {"default"}


def test_it_never_speeds_up_while_the_gap_is_stale(decide):
    decisions = decide(time_gap_s=3, gap=lambda t, gap: np.where(t < 5, gap, np.inf))
    assert decisions[49]["acceleration"] > 0
    assert all(d["acceleration"] < 0 and not d["warning"] for d in decisions[65:])


def test_no_habit_goes_below_the_minimum_time_gap(decide):
    assert decide({"driver": "Ben"})[140]["time_gap_s"] == 0.8
    assert decide(settings={"min_time_gap_s": 1.8})[-1]["time_gap_s"] == 1.8


def test_a_drowsy_driver_gets_a_wider_gap_and_an_earlier_warning(decide):
    approach = {
        "gap": lambda t, _: np.maximum(200 - 10 * t, 1),
        "closing_speed": lambda t, _: 10 + 0 * t,
    }
    awake, drowsy = decide(**approach), decide(state={"alert": "drowsy"}, **approach)
    assert drowsy[0]["time_gap_s"] == pytest.approx(awake[0]["time_gap_s"] + 1)
    first_awake, first_drowsy = ([d["warning"] for d in run].index(True) for run in (awake, drowsy))
    assert first_drowsy <= first_awake - 8 < 180
    assert not any(decision["warning"] for decision in decide())


def test_on_a_clear_road_it_holds_the_speed_or_makes_for_the_limit(decide):
    clear = {"gap": lambda t, _: np.nan * t}
    assert decide(**clear)[-1]["acceleration"] == 0
    assert decide(**clear, speed_limit=lambda t, _: 30 + 0 * t)[-1]["acceleration"] > 1
    assert decide(**clear, speed_limit=lambda t, _: 10 + 0 * t)[-1]["acceleration"] == -1


def test_switching_on_goes_on_from_the_cars_own_acceleration(decide):
    decisions = decide(
        speed=lambda t, _: 30 - t / 2,
        gap=lambda t, gap: gap + 60,
        cruise_active=lambda t, _: 1.0 * (t >= 20),
    )
    assert decisions[199]["acceleration"] > 0 > decisions[200]["acceleration"]


def test_a_leader_that_vanishes_while_braking_hard_is_braked_for_unless_the_car_changes_lane(
    decide,
):
    vanishing = {
        "gap": lambda t, _: np.where(t < 21, 60 - 3 * np.maximum(t - 20, 0) ** 2, np.nan),
        "closing_speed": lambda t, _: 6 * np.maximum(t - 20, 0),
    }
    lost = decide(**vanishing)[235]
    assert lost["warning"]
    assert lost["reason"] == "the car ahead vanished as it was stopping"
    assert lost["acceleration"] < -3
    swerved = decide(**vanishing, lane_offset=lambda t, _: 1.5 * (t > 21))
    assert swerved[235]["reason"] is None
    assert swerved[260]["acceleration"] > -0.5


@pytest.mark.parametrize("closing_speed", [None, lambda t, v: np.where(t % 37 < 35, v, np.inf)])
def test_a_noisy_gap_that_comes_and_goes_is_tracked_alike_in_any_blocks(following, closing_speed):
    def gap(t, steady):
        noisy = steady + np.random.default_rng(0).normal(0, 0.5, len(t)) + 9 * (t // 29 % 2)
        return np.select([t % 23 > 21, t % 17 > 16.5], [np.nan, np.inf], noisy)

    trip = following(
        200,
        gap=gap,
        closing_speed=closing_speed,
        lane_offset=lambda t, _: 1.5 * (t % 41 > 40) + np.sin(t) / 10,
        cruise_active=lambda t, _: 1.0 * (t % 60 > 53),
        speed_limit=lambda t, _: 20 + t // 13,
    )

    def features(length_s):
        extractor = Cruise().extractor(trip.info)
        return b"".join(extractor.push(block).tobytes() for block in trip.blocks(length_s))

    assert features(0.1) == features(0.37) == features(7.35) == features(200)
