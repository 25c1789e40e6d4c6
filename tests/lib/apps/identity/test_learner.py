import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from driveprint.apps.identity import Identity
from driveprint.apps.identity.limits import USUAL_LIMIT, calibrated
from driveprint.apps.identity.model import Driver
from driveprint.apps.identity.output_layer import fit_softmax, softmax
from driveprint.apps.identity.readiness import readiness
from driveprint.codec import encode
from driveprint.pipeline import confirmed


@settings(max_examples=5)
@given(order=st.permutations(range(4)))
def test_a_model_does_not_depend_on_the_order_of_its_trips(town, order):
    trips = [town.trip(name, seed, enrolled=True) for name in ("Ada", "Ben") for seed in (0, 1)]
    app = Identity({"neurons": 256})
    learner = app.learner(tuple(trips[0].info.signals))
    for trip in (trips[place] for place in order):
        learner.add(confirmed(app, trip))
        learner.model()
    assert encode(learner.model()) == encode(town.model("Ada", "Ben"))


def test_a_reference_population_alone_makes_no_model(town):
    assert town.fitted([], [("Ben", town.trip("Ben", 0))]) is None


def test_a_pedal_that_is_dead_in_one_trip_is_used_in_none(town):
    dead = town.signals("Ben", 0)
    dead["pedal"][:] = 0
    model = town.fitted([town.trip("Ada", 0, enrolled=True), town.trip_of(dead, driver="Ben")])
    assert model.signals == ("speed", "brake", "acceleration_x", "engine_speed")


def test_parking_teaches_nothing(town):
    signals = town.signals("Ada", 0)
    parked = town.joined(signals, town.standing(500, signals))
    models = [town.fitted([town.trip_of(own, driver="Ada")]) for own in (signals, parked)]
    assert encode(models[0]) == encode(models[1])


def test_readiness_says_what_each_driver_still_needs(town):
    trips = [town.trip("Ada", seed, enrolled=True) for seed in range(3)]
    trips += [town.trip("Ben", 0, enrolled=True), town.trip("Cleo", 0, enrolled=True, seconds=150)]
    ada, ben, cleo = readiness(town.fitted(trips))
    assert (ada.needs, ada.false_alarm_rate) == (None, 0)
    assert ada.describe() == "false alarms on 0 of 3 held-out trips"
    assert ben.describe() == "needs 1 more trip with at least 4 minutes on the move"
    assert (cleo.needs[:7], cleo.false_alarm_rate) == ("2 trips", None)


def test_an_owner_whose_trips_differ_gets_a_wider_limit_and_is_told_of_false_alarms(town):
    trips = [town.trip("Ada", seed, enrolled=True) for seed in range(3)]
    (steady,) = town.fitted(trips).drivers
    (moody,) = town.fitted([*trips, town.trip_of(town.signals("Rex", 0), driver="Ada")]).drivers
    assert steady.limit < moody.limit
    assert (steady.false_alarms, moody.false_alarms > 0) == (0, True)


def test_a_trip_is_not_judged_by_a_limit_that_it_helped_to_set():
    driver = calibrated(Driver("Ada", 2, 2, 1000, USUAL_LIMIT), [0.2, USUAL_LIMIT + 0.05])
    assert driver.limit > USUAL_LIMIT + 0.05
    assert driver.false_alarms == 1


def test_the_output_layer_gives_the_true_odds_whoever_drove_more():
    random = np.random.default_rng(0)
    people = [random.normal(mean, 1, (size, 1)) for mean, size in ((-0.5, 9000), (0.5, 3000))]
    fitted = fit_softmax([own.astype(np.float32) for own in people], ridge=1e-6)
    chances = softmax(fitted.predict([[-1], [0], [1]]).T)[1]
    np.testing.assert_allclose(chances, 0.05 + 0.9 / (1 + np.exp([1, 0, -1])), atol=0.02)


def test_readiness_tells_of_trips_from_unlike_loggers(town):
    slow = town.trip_of(town.signals("Ada", 1), driver="Ada", rates_hz={"pedal": 0.5})
    (ada,) = readiness(town.fitted([town.trip("Ada", 0, enrolled=True), slow]))
    assert ada.needs == "everybody's trips from one logger: the rates of pedal differ"
