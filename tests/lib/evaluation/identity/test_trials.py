import pytest

from driveprint.evaluation.identity.app_trial import AppTrial
from driveprint.evaluation.identity.impostors import draw_roles, evaluate_impostor
from driveprint.evaluation.identity.naming import evaluate_identity, households
from driveprint.evaluation.identity.trials import HOP_S, Roles, run_trials
from driveprint.evaluation.splits import trip_folds, with_shuffled_drivers
from driveprint.recordings.datasets import Dataset, driver_of, load_dataset

SMALL = {"neurons": 64}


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

    run_trials({"spy": Spy}, trip_folds(dataset), {"spy": list(draw_roles("ABCD", 1, 4))})
    assert len(seen) == 4 * 3 * 3
    for roles, taught, tested in seen:
        assert tested.info.id not in {trip.info.id for trip in taught}
        assert set(map(driver_of, taught)) == set("ABCD") - set(roles.impostors)


def test_a_stretch_scores_the_same_whatever_happens_outside_it(dataset):
    fold, start = trip_folds(dataset)[0], 100
    trial, trip = AppTrial(dataset.signals, SMALL), fold.test[0]

    def scores():
        trial.prepare(fold)
        own = trial.scores(trial.model(Roles(tuple("ABCD")), fold.training), trip)[128]
        return [(own.owners[i].tolist(), own.familiarity[i]) for i in (start // HOP_S, 0)]

    before = scores()
    revs = trip.signals.samples["engine_speed"].values
    revs[:start] *= 2
    revs[start + 128 :] *= 2
    after = scores()
    assert after[0] == before[0]
    assert after[1] != before[1]


def test_shuffled_drivers_bring_the_score_down_to_chance(dataset):
    def accuracy(trips: Dataset):
        return evaluate_identity(trips, SMALL, sizes=[], with_baselines=False).accuracy[0].value

    assert accuracy(dataset) > 0.9
    assert sum(accuracy(with_shuffled_drivers(dataset, seed)) for seed in range(4)) / 4 < 0.4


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
