import numpy as np
import pytest
from msgspec.structs import replace

from driveprint.apps.base import Frame, Label
from driveprint.apps.comfort import Comfort
from driveprint.pipeline import confirmed, decide_trip, whole_frame
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo

APP = Comfort()


def cabin(setting=lambda humidity: np.nan * humidity, driver="Ada", day=1, count=40, **more):
    """The humidity jumps every 5 s, and `setting` is the driver's answer to it."""
    humidity = np.random.default_rng(day).random(count).repeat(5)
    signals = {
        "humidity": humidity,
        "temperature_difference": 0 * humidity,
        "recirculation_setting": setting(humidity),
        **{name: signal(humidity) for name, signal in more.items()},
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
    decider, frame = APP.decider(trip.info, model), whole_frame(APP, trip)
    late = decider.decide(frame, [None] * len(decider.ask(frame)))
    assert {decision["reason"] for decision in late} == {"the core did not answer in time"}


def test_a_trip_without_a_signal_takes_it_from_nobodys_model():
    def fresh(humidity):
        return np.roll(humidity, 5)

    rich, poor = cabin(fresh, air_quality=fresh), cabin(dry, day=2, count=60)
    model = learned(rich, poor, cabin(dry, driver="Ben", day=3))
    trip = cabin(day=30, air_quality=fresh)
    answers = [decision["recirculation"] for decision in decided(model, trip)]
    assert np.abs(answers - trip.signals.samples["air_quality"].values).mean() < 0.03
    assert error(model, dry, "Ben") < 0.02


def then_automatic(liking, seconds=100):
    return lambda humidity: np.where(np.arange(len(humidity)) < seconds, liking(humidity), np.nan)


def error_after_adjusting(decisions, trip, liking):
    answers = [decision["recirculation"] for decision in decisions[100:]]
    return np.abs(answers - liking(trip.signals.samples["humidity"].values[100:])).mean()


def test_a_guest_gets_what_they_chose_earlier_in_the_drive():
    trip = cabin(then_automatic(dry), driver=None)
    decisions = decided(None, trip)
    assert {(d["status"], d["driver"]) for d in decisions[100:]} == {("personal", None)}
    assert error_after_adjusting(decisions, trip, dry) < 0.03


def test_a_changed_liking_is_followed_in_the_same_trip_and_not_kept():
    model, trip = learned(cabin(dry, count=200)), cabin(then_automatic(np.square), day=2)
    assert error_after_adjusting(decided(model, trip), trip, np.square) < 0.05
    assert error(model, dry) < 0.02


@pytest.mark.parametrize(
    ("later", "status"),
    [({"driver": "Cleo"}, "learned"), ({"driver": None, "driver_changes": 1}, "undecided")],
    ids=["named", "replaced"],
)
def test_adjustments_stay_with_the_person_who_made_them(later, status):
    trip = cabin(then_automatic(dry), driver=None)
    whole, decider = whole_frame(APP, trip), APP.decider(trip.info, None)
    frame = Frame(whole.ticks, whole.features, {"identity": [None] * 150 + [later] * 50})
    decisions = decider.decide(frame, [net.evaluate(rows) for net, rows in decider.ask(frame)])
    assert (decisions[149]["status"], decisions[150]["status"]) == ("personal", status)
