import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from scipy.stats import binomtest

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.identity import Identity
from driveprint.apps.identity.model import false_alarm_bound
from driveprint.apps.identity.network import fit_softmax, softmax
from driveprint.apps.identity.novelty import false_alarms, limit
from driveprint.codec import encode
from driveprint.pipeline import confirmed, fit_model


@settings(max_examples=5)
@given(order=st.permutations(range(4)))
def test_a_model_does_not_depend_on_the_order_of_its_trips(town, order):
    trips = [town.trip(name, seed, enrolled=True) for name in ("Ada", "Ben") for seed in (0, 1)]
    app = Identity({"neurons": 256})
    learner = app.learner(town.model("Ada", "Ben").signals)
    for trip in (trips[place] for place in order):
        learner.add(confirmed(app, trip))
        learner.model()
    assert encode(learner.model()) == encode(town.model("Ada", "Ben"))


def test_a_reference_population_alone_makes_no_model(town):
    assert town.fitted([], [("Ben", town.trip("Ben", 0))]) is None


def test_a_control_is_given_up_if_that_lets_another_driver_in(town):
    dead = town.signals("Ben", 0)
    dead["pedal"][:] = 0
    model = town.fitted([town.trip("Ada", 0, enrolled=True), town.trip_of(dead, driver="Ben")])
    assert model.signals[:4] == ("speed", "brake", "acceleration_x", "engine_speed")


def test_parking_teaches_nothing(town):
    signals = town.signals("Ada", 0)
    parked = town.joined(signals, town.standing(500, signals))
    models = [town.fitted([town.trip_of(own, driver="Ada")]) for own in (signals, parked)]
    assert encode(models[0]) == encode(models[1])


def test_readiness_says_what_each_driver_still_needs(town):
    trips = [town.trip("Ada", seed, enrolled=True) for seed in range(3)]
    trips += [town.trip("Ben", 0, enrolled=True), town.trip("Cleo", 0, enrolled=True, seconds=150)]
    ada, ben, cleo = Identity().readiness(town.fitted(trips)).drivers
    assert (ada.needs, ada.false_alarm_rate) == (None, 0)
    assert (
        ada.describe() == "false alarms on 0 of 3 held-out trips, so on at most 64% of later ones"
    )
    assert ben.describe() == "needs 1 more trip with at least 4 minutes on the move"
    assert (cleo.needs[:7], cleo.false_alarm_rate) == ("2 trips", None)


def test_an_owner_whose_trips_differ_gets_a_wider_limit_and_is_told_of_false_alarms(town):
    trips = [town.trip("Ada", seed, enrolled=True) for seed in range(3)]
    (steady,) = town.fitted(trips).drivers
    (moody,) = town.fitted([*trips, town.trip_of(town.signals("Rex", 0), driver="Ada")]).drivers
    assert steady.limit < moody.limit
    assert (steady.false_alarms, moody.false_alarms > 0) == (0, True)


def test_a_trip_is_not_judged_by_a_limit_that_it_helped_to_set():
    peaks = [0.2, limit([]) + 0.05]
    assert limit(peaks) > peaks[1]
    assert false_alarms(peaks) == 1


def test_the_output_layer_gives_the_true_odds_whoever_drove_more():
    random = np.random.default_rng(0)
    people = [random.normal(mean, 1, (size, 1)) for mean, size in ((-0.5, 9000), (0.5, 3000))]
    fitted = fit_softmax([own.astype(np.float32) for own in people], ridge=1e-6)
    chances = softmax(fitted.predict([[-1], [0], [1]]).T)[1]
    np.testing.assert_allclose(chances, 0.05 + 0.9 / (1 + np.exp([1, 0, -1])), atol=0.02)


def test_a_poor_trip_leaves_the_model_of_better_ones_as_it_was(town):
    trips = [town.trip(name, seed, enrolled=True) for name in ("Ada", "Ben") for seed in (0, 1)]
    stuck = town.signals("Ben", 5)
    stuck["pedal"][500:] = 0.2
    for poor in (stuck, {"speed": stuck["speed"]}):
        model = town.fitted([*trips, town.trip_of(poor, driver="Ben")])
        assert encode(model) == encode(town.model("Ada", "Ben"))


def test_a_driver_with_only_poor_trips_is_known_on_poor_trips(town):
    def track(seed, driver=None):
        return town.trip_of({"speed": town.signals("Rex", seed)["speed"]}, driver=driver)

    rich = [town.trip(name, seed, enrolled=True) for name in ("Ada", "Ben") for seed in (0, 1)]
    poor = [track(seed, "Rex") for seed in (0, 1)]
    assert encode(town.fitted(rich + poor)) == encode(town.model("Ada", "Ben"))
    assert town.decided(track(9), town.fitted(poor + rich))[-1]["best_match"] == "Rex"


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_fit_reads_a_bounded_sample_with_the_latest_trip(town, preset):
    app, read = Identity({"neurons": 32, "preset": preset}), []
    one = confirmed(app, town.trip("Ada", 0, enrolled=True, seconds=300))

    def copy(number):
        info = replace(one.info, id=str(number), recording=f"{number:03}.csv")
        return ConfirmedTrip(info, (), one.driving_s, lambda: (read.append(number), one.summary)[1])

    assert fit_model(app, [copy(number) for number in range(600)], one.info)
    assert len(read) == 16
    assert {0, 599} <= set(read)


def test_a_slow_trip_leaves_the_model_of_faster_ones_as_it_was(town):
    trips = [town.trip(name, seed, enrolled=True) for name in ("Ada", "Ben") for seed in (0, 1)]
    slow = town.trip_of(town.signals("Ben", 5), driver="Ben", rates_hz={"pedal": 0.3})
    assert encode(town.fitted([*trips, slow])) == encode(town.model("Ada", "Ben"))


def test_a_diesels_throttle_is_not_taken_for_the_drivers_foot(town):
    signals = town.signals("Ada", 0)
    for rest, used in ((0.05, True), (0.8, False)):
        trip = town.trip_of({**signals, "throttle": rest + signals["pedal"] / 5}, driver="Ada")
        assert ("throttle" in town.fitted([trip]).signals) == used


@pytest.mark.parametrize(("alarms", "trips"), [(0, 2), (0, 10), (1, 8), (3, 16), (2, 2)])
def test_the_promised_bound_is_clopper_and_pearsons(alarms, trips):
    exact = binomtest(alarms, trips, alternative="less").proportion_ci().high
    assert exact <= false_alarm_bound(alarms, trips) <= exact + 0.01
