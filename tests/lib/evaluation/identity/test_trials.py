import numpy as np
import pytest

from driveprint.apps.base import Frame
from driveprint.apps.identity import Identity
from driveprint.evaluation.identity.app_trial import AppTrial
from driveprint.evaluation.identity.baselines import WindowClassifier, ridge
from driveprint.evaluation.identity.experiment import set_up
from driveprint.evaluation.identity.history import evaluate_history
from driveprint.evaluation.identity.impostors import draw_roles, evaluate_impostor
from driveprint.evaluation.identity.naming import evaluate_identity, households
from driveprint.evaluation.identity.trials import HOP_S, Roles, by_split, run_trials
from driveprint.evaluation.splits import with_shuffled_drivers
from driveprint.pipeline import confirmed, fit_model
from driveprint.recordings.datasets import Dataset, driver_of, load_dataset
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, Trip

SMALL = {"neurons": 64}


@pytest.fixture
def made_up_log(made_up_log):
    """With a throttle. A pedal is measured from its lowest reading so far, and these never rest."""

    def write(*arguments):
        path = made_up_log(*arguments)
        path.write_text(path.read_text().replace("Accelerator pedal", "Throttle position"))

    return write


@pytest.fixture
def dataset(made_up_log, tmp_path):
    for habit, name in enumerate("ABCD"):
        for trip in range(3):
            made_up_log(f"set/{name}/{trip}.csv", habit, trip)
    return load_dataset(tmp_path / "set")


def test_no_model_learns_from_a_tested_trip_or_from_an_impostor(dataset):
    seen = []

    class Spy:
        def prepare(self, fold):
            pass

        def fit(self, roles, trips):
            return lambda trip: (seen.append((roles, trips, trip)), None)

    run_trials(
        {"spy": by_split(Spy)},
        set_up(dataset, {}, with_baselines=False).splits,
        {"spy": list(draw_roles("ABCD", 1, 4))},
    )
    assert len(seen) == 4 * 3 * 3
    for roles, taught, tested in seen:
        assert tested.info.id not in {trip.info.id for trip in taught}
        assert set(map(driver_of, taught)) == set("ABCD") - set(roles.impostors)


@pytest.mark.parametrize("start", [0, 100, 204])
def test_a_stretch_scores_as_the_live_decider_does_on_that_stretch_alone(dataset, start):
    split = set_up(dataset, SMALL, with_baselines=False).splits[0]
    trip, roles, app = split.test[0], Roles(tuple("ABC"), impostors=("D",)), Identity(SMALL)
    scores = AppTrial(SMALL, [split], [roles]).run()[0].scores[128]
    taught = [confirmed(app, own) for own in split.training if driver_of(own) != "D"]
    model = fit_model(app, taught, trip.info)

    start_us, length_us = start * MICROSECONDS, 128 * MICROSECONDS
    cut = trip.signals.between(start_us, start_us + length_us).samples
    samples = {name: Samples(own.times_us - start_us, own.values) for name, own in cut.items()}
    alone = Trip(trip.info, SignalBlock(0, length_us, samples))
    features = Identity().extractor(alone.info).push(alone.signals)
    decider, frame = Identity().decider(alone.info, model), Frame(range(128), features)
    decider.decide(frame, [network.evaluate(inputs) for network, inputs in decider.ask(frame)])
    live = decider._changes._verdict
    assert scores.owners[start // HOP_S].argmax() == live.best
    assert scores.familiarity[start // HOP_S] == live.familiarity


def test_sharing_work_between_folds_and_households_changes_no_result(dataset):
    splits = set_up(dataset, SMALL, with_baselines=False).splits
    role_sets = [*households("ABCD", 2)[:2], *draw_roles("ABCD", 1, 2)]
    together = {(r.roles, r.trip): r for r in AppTrial(SMALL, splits, role_sets).run()}
    apart = [r for s in splits for roles in role_sets for r in AppTrial(SMALL, [s], [roles]).run()]
    assert len(apart) == len(together) == 3 * (2 + 2 + 3 + 3)
    for result in apart:
        np.testing.assert_equal(result, together[result.roles, result.trip])


def test_a_sole_owners_alarms_are_counted_over_the_later_trips(made_up_log, tmp_path):
    for number, habit in enumerate([0, 0, 0, 0, 3, 0]):
        made_up_log(f"own/trip{number}.csv", habit, number)
    found = evaluate_history(load_dataset(tmp_path / "own", sole_driver="owner"), SMALL)
    assert [trip.alarm for trip in found.later_trips] == [False, True, False]
    assert (found.enrolled, found.alarms.count, found.unwatched.count) == (3, 1, 0)
    assert found.promised.false_alarm_bound == 0.64


def test_a_baselines_penalty_is_chosen_on_its_training_trips(dataset):
    def learn(penalty, rows, classes):
        seen.append(len(rows))
        score = ridge(0.03, rows, classes)
        return lambda new: score(new) * (1 if penalty == 2 else -1)

    seen, split = [], set_up(dataset, SMALL, with_baselines=False).splits[0]
    baseline = WindowClassifier(lambda _: lambda windows: windows.mean(axis=2), learn, (1, 2, 3))
    baseline.prepare(split)
    scores, _ = baseline.fit(Roles(tuple("ABCD")), split.training)(split.test[0])
    assert scores[0].owners.argmax() == 0
    assert max(seen[:-1]) < seen[-1]


def test_shuffled_drivers_bring_the_score_down_to_chance(dataset):
    def accuracy(trips: Dataset):
        return evaluate_identity(trips, SMALL, sizes=[], with_baselines=False).accuracy[0].value

    assert accuracy(dataset) > 0.9
    assert sum(accuracy(with_shuffled_drivers(dataset, seed)) for seed in range(4)) / 4 < 0.4


def test_a_shuffle_says_how_far_luck_can_lead_from_chance(dataset):
    note = with_shuffled_drivers(dataset).warnings[-1]
    assert note.endswith("about 25%, and on 12 trips luck alone gives 0% to 50%")


def test_the_trade_off_runs_from_missing_everything_to_rejecting_everything(dataset):
    found = evaluate_impostor(dataset, SMALL, sizes=[1], draws=4, with_baselines=False)
    assert {(row.owners, row.reference) for row in found.defaults} == {(1, True), (1, False)}
    for curve in found.trade_offs:
        assert curve.false_alarms == sorted(curve.false_alarms)
        assert (curve.false_alarms[0], curve.misses[0]) == (0, 1)
        assert (curve.false_alarms[-1], curve.misses[-1]) == (1, 0)
        assert curve.low <= curve.equal_error_rate < 0.2


def test_households_are_all_pairs_and_a_steady_draw_of_larger_ones():
    drivers = list("ABCDEFGHIJ")
    assert len(set(households(drivers, 2))) == 45
    assert len(set(households(drivers, 5))) == 12
    assert households(drivers, 5) == households(drivers, 5)
    assert {roles.owners[0] for roles in draw_roles(drivers, 1, 10)} == set(drivers)
