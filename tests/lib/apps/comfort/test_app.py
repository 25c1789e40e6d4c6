import numpy as np
import pytest
from msgspec.structs import replace

from driveprint.apps.base import Label
from driveprint.apps.comfort import Comfort
from driveprint.pipeline import confirmed, decide_trip, whole_frame
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo

APP = Comfort()


def cabin(setting=lambda humidity: np.nan * humidity, driver="Ada", day=1, count=40):
    """The humidity jumps every 5 s, and `setting` is the driver's answer to it."""
    humidity = np.random.default_rng(day).random(count).repeat(5)
    signals = {
        "humidity": humidity,
        "temperature_difference": 0 * humidity,
        "recirculation_setting": setting(humidity),
    }
    times_us = np.arange(len(humidity)) * 1_000_000
    samples = {name: Samples(times_us, x.astype(np.float32)) for name, x in signals.items()}
    origins = {name: Origin(name, 1) for name in signals}
    info = TripInfo(f"{99 - day}", "car", origins, started_at=f"2020-01-{day:02}", driver=driver)
    return Trip(info, SignalBlock(0, len(humidity) * 1_000_000, samples))


def learned(*trips, labels=()):
    learner = APP.learner(APP.choose_signals(trips[0].info, []))
    for trip in trips:
        learner.add(confirmed(APP, trip, labels))
    return learner.model()


def decided(model, trip):
    return decide_trip(trip, [APP], {"comfort": model})


def error(model, liking, driver="Ada"):
    trip = cabin(driver=driver, day=30)
    answers = [decision["recirculation"] for decision in decided(model, trip)]
    return np.abs(answers - liking(trip.signals.samples["humidity"].values)).mean()


def dry(humidity):
    return 1 - humidity


def test_each_driver_gets_what_they_chose():
    model = learned(cabin(dry), cabin(np.square, driver="Ben"))
    assert error(model, dry) < 0.02
    assert error(model, np.square, "Ben") < 0.02


def test_a_manual_setting_always_wins():
    for model, driver in ((learned(cabin(dry)), "Ada"), (None, None)):
        decisions = decided(model, cabin(lambda humidity: 0 * humidity + 0.25, driver))
        assert {(d["status"], d["recirculation"]) for d in decisions} == {("manual", 0.25)}


def test_a_changed_preference_is_followed_by_the_calendar():
    before, after = cabin(dry, count=200), cabin(np.square, day=2, count=15)
    assert error(learned(after, before), np.square) < 0.05


def test_a_steady_preference_forgets_nothing():
    slips = np.random.default_rng(0).normal(0, 0.03, 200).repeat(5)
    model = learned(cabin(lambda humidity: dry(humidity) + slips, count=200))
    assert model.drivers["Ada"].adjustments == 200


def test_a_knob_on_its_way_teaches_nothing():
    assert learned(cabin(lambda humidity: np.arange(len(humidity)) // 2 % 10 / 10)) is None


def test_labels_are_adjustments_too():
    labels = [Label("comfort", start, start + 5, 0.8) for start in range(0, 100, 10)]
    assert error(learned(cabin(), labels=labels), lambda humidity: 0 * humidity + 0.8) < 0.01


@pytest.mark.parametrize(
    ("driver", "status", "reason"),
    [(None, "undecided", "not recognised"), ("Ben", "learning", "fewer than 5")],
)
def test_it_leaves_the_air_alone_for_others(driver, status, reason):
    last = decided(learned(cabin(dry)), cabin(driver=driver))[-1]
    assert (last["status"], last["recirculation"]) == (status, None)
    assert reason in last["reason"]


def test_it_names_a_lost_signal_and_a_late_core():
    model, trip = learned(cabin(dry)), cabin()
    samples = trip.signals.samples | {"humidity": trip.signals.samples["humidity"].between(0, 1)}
    lost = Trip(trip.info, replace(trip.signals, samples=samples))
    assert decided(model, lost)[-1]["reason"] == "lacks humidity"
    decider, (frame,) = APP.decider(trip.info, model), [whole_frame(APP, trip)]
    late = decider.decide(frame, [None] * len(decider.ask(frame)))
    assert {decision["reason"] for decision in late} == {"the core did not answer in time"}
