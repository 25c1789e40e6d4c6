from dataclasses import replace

import numpy as np
import pytest
from msgspec import structs

from driveprint.apps.base import ConfirmedTrip, Label
from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.features import LEAD_SPEED, SPEED
from driveprint.apps.cruise.model import core_inputs, styles
from driveprint.codec import encode
from driveprint.pipeline import confirmed, whole_frame

APP = Cruise()


def learned(*trips, labels=(), flag=None):
    """`flag` is the state app's decision from its time on."""
    learner = APP.learner(())
    for trip in trips:
        frame = whole_frame(APP, trip)
        states = [flag if flag and tick >= 10 * flag["t"] else None for tick in frame.ticks]
        summary = APP.training_summary(trip.info, labels, replace(frame, latest={"state": states}))
        learner.add(replace(confirmed(APP, trip, labels), load_summary=lambda made=summary: made))
    return learner.model()


def time_gap_s(model, driver="Ada", speed=20):
    own = model.drivers[driver]
    return styles(own, own.network.evaluate(core_inputs([speed])))[0].time_gap_s


def test_each_driver_gets_their_own_time_gap_at_any_speed(following):
    model = learned(following(time_gap_s=2.4), following(time_gap_s=1.1, driver="Ben"))
    for speed in (0, 20, 100):
        assert time_gap_s(model, "Ada", speed) == pytest.approx(2.4, abs=0.02)
        assert time_gap_s(model, "Ben", speed) == pytest.approx(1.1, abs=0.02)


def test_a_time_gap_may_differ_with_speed(following):
    town = following(600, speed=lambda t, v: v - 12, gap=lambda t, gap: 2 * (gap / 1.4 - 12))
    model = learned(town, following(600, time_gap_s=1.0))
    assert time_gap_s(model, speed=8) > 1.8
    assert time_gap_s(model, speed=20) < 1.2


@pytest.mark.parametrize(
    "spoiled",
    [
        {"cruise_active": lambda t, _: 1 + 0 * t},
        {"gap": lambda t, gap: gap + 15 * (t // 14 % 2)},
        {"lane_offset": lambda t, _: 1.7 * (t % 14 < 1)},
        {"gap": lambda t, gap: np.where(t % 14 < 3, np.inf, gap)},
        {"gap": lambda t, gap: gap + 100},
        {"speed": lambda t, speed: 0 * t},
        {"seconds": 25},
    ],
    ids=["cruising", "new leaders", "lane changes", "dropouts", "far off", "parked", "brief"],
)
def test_only_steady_following_teaches(following, spoiled):
    assert learned(following(**spoiled)) is None


@pytest.mark.parametrize("mood", ["drowsy", "aggressive"])
def test_flagged_or_labelled_driving_teaches_nothing(following, mood):
    trip = following(gap=lambda t, gap: np.where(t < 60, gap, gap / 2))
    flag = {"app": "state", "t": 60, "state": mood, "alert": None}
    assert time_gap_s(learned(trip)) < 1.1
    assert time_gap_s(learned(trip, flag=flag)) == pytest.approx(1.4, abs=0.02)
    label = Label("state", 60, 120, mood)
    assert time_gap_s(learned(trip, labels=[label])) == pytest.approx(1.4, abs=0.02)
    assert time_gap_s(learned(trip, labels=[Label("state", 0, 120, "normal")], flag=flag)) < 1.1


def test_a_summary_is_small_and_a_long_history_is_not_read(following):
    trip, read = following(1800), []
    rows = whole_frame(APP, trip)
    summary = APP.training_summary(trip.info, (), rows)
    assert len(encode(summary)) < 4000
    learner = APP.learner(())
    for day in range(300):
        info = structs.replace(trip.info, id=str(day), started_at=f"2020-{day:03}")
        learner.add(ConfirmedTrip(info, (), 1800, lambda day=day: read.append(day) or summary))
    assert time_gap_s(learner.model()) == pytest.approx(1.4, abs=0.02)
    assert min(read) > 280


def test_an_unconfirmed_trip_teaches_nothing(following):
    assert not APP.learns_from(
        confirmed(APP, following(driver=None), [Label("state", 0, 9, "normal")])
    )


@pytest.mark.parametrize(("noise_m", "most_error"), [(0, 0.1), (1, 0.6)])
def test_the_closing_speed_is_estimated_where_no_signal_gives_it(following, noise_m, most_error):
    noise = np.random.default_rng(0).normal(0, noise_m, 1200)
    trip = following(closing_speed=None, gap=lambda t, gap: gap + 8 * np.sin(t / 8) + noise)
    frame = whole_frame(APP, trip)
    t = np.arange(1200) / 10
    opening = frame.features[:, LEAD_SPEED] - frame.features[:, SPEED]
    errors = opening - np.cos(t / 8) - 1.4 * np.cos(t / 5) / 5
    assert errors[100:].std() < most_error
    assert learned(trip) is not None
