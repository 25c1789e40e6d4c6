import json

import numpy as np
import pytest

from driveprint.evaluation.state.accuracy import UNDECIDED, score_seconds
from driveprint.evaluation.state.alert_scores import score_alerts
from driveprint.evaluation.state.app_trials import TripAnswers
from driveprint.evaluation.state.evaluation import evaluate_state
from driveprint.evaluation.state.ordinary import ALL, score_ordinary
from driveprint.evaluation.state.protocols import GUARD_S, PROTOCOLS
from driveprint.recordings.reading import read_trips, recordings_in
from driveprint.training.labelled_trips import load_labelled
from driveprint_cli.main import main


@pytest.fixture(scope="module")
def trips(small_uah):
    return load_labelled(small_uah).trips


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_second_is_tested_once_and_never_by_a_model_that_learned_it(trips, protocol):
    tested = np.zeros((len(trips), 200), int)
    for fold in PROTOCOLS[protocol].folds(trips):
        for part in fold.test:
            tested[part.trip] += part.chosen
            own = (other for other in fold.training if other.trip == part.trip)
            assert not any((other.chosen & part.chosen).any() for other in own)
    assert (tested == 1).all()


def test_blocked_sides_share_no_sample_and_keep_the_guard(trips):
    for fold in PROTOCOLS["blocked"].folds(trips[:1]):
        (test,) = fold.test
        for part in fold.training:
            assert part.stop_s <= test.start_s or test.stop_s <= part.start_s
            apart = np.abs(np.flatnonzero(part.chosen)[:, None] - np.flatnonzero(test.chosen))
            assert apart.min() > GUARD_S


@pytest.mark.parametrize(("protocol", "key"), [("new_driver", "person"), ("other_road", "road")])
def test_what_is_left_out_is_absent_from_training(trips, protocol, key):
    for fold in PROTOCOLS[protocol].folds(trips):
        taught, tested = ({getattr(trips[part.trip], key) for part in side} for side in fold)
        assert taught
        assert not taught & tested


def test_an_unjudged_second_counts_as_wrong():
    truth, answers = np.array([0, 0, 1, 1]), np.array([0, 1, 1, UNDECIDED])
    found = score_seconds(truth, answers, np.array([0, 0, 1, 1]), ["a", "a", "a", "b"])
    assert (found.accuracy, found.drowsy_missed, found.drowsy_false) == (0.5, 0.5, 0.5)
    assert found.by_driver == {"a": 0.6667, "b": 0}
    assert found.confusion == [[1, 1, 0, 0], [0, 1, 0, 1], [0, 0, 0, 0]]


def test_alerts_are_counted_where_they_begin():
    truth = np.repeat([0, 1, 0, 1], [1800, 300, 1800, 300])
    states, alerts = np.zeros_like(truth), np.full_like(truth, UNDECIDED)
    alerts[100:200] = alerts[1890:2200] = 1
    states[140:160] = alerts[140:160] = UNDECIDED
    found = score_alerts("drowsy", [TripAnswers(0, truth, states, alerts)], [])
    assert (found.false_alerts, found.false_alerts_per_hour) == (1, 1.0)
    assert found.first_alert.each_s == [90, None]


def test_the_command_runs_all_four_protocols_beside_the_baselines(small_uah, tmp_path, capsys):
    page = tmp_path / "state.html"
    options = ["--json", "--trees", "3", "--jobs", "1", "--report", str(page)]
    options += ["--ordinary", str(small_uah)]
    assert main(["evaluate", "state", str(small_uah), *options]) == 0
    found = json.loads(capsys.readouterr().out)
    assert list(found["protocols"]) == list(PROTOCOLS)
    new = found["protocols"]["new_driver"]
    assert new["all_signals"]["accuracy"] > 0.9
    assert min(new[name]["accuracy"] for name in ("rule", "cue_logistic", "cue_forest")) > 0.8
    ordinary = found["ordinary"][str(small_uah)]
    assert (ordinary["trips"], ordinary["alerts"]) == (12, {"drowsy": 4, "aggressive": 4})
    assert ordinary["alerts_per_hour"]["drowsy"] == pytest.approx(6, abs=0.1)
    assert new["always_normal"]["accuracy"] == pytest.approx(1 / 3, abs=1e-3)
    assert new["paper_forest"]["seconds"] == new["gps_imu"]["seconds"] == 2400
    assert {"personal", "paper_forest_personal"} <= found["protocols"]["blocked"].keys()
    assert (
        found["alerts"]["all_signals"]["drowsy"]["first_alert_after_normal_driving"]["alerted"] == 4
    )
    assert "were acted" in page.read_text()


def test_protocols_that_own_recordings_cannot_support_are_left_out(moody, tmp_path, capsys):
    for seed, state in enumerate(("normal", "drowsy")):
        moody.table(tmp_path / f"{state}.csv", moody.signals([(state, 400)], seed))
    (tmp_path / "labels.csv").write_text("recording,state\nnormal.csv,normal\ndrowsy.csv,drowsy\n")
    command = ["evaluate", "state", str(tmp_path), "--jobs", "1", "--trees", "2"]
    assert main(command) == 0
    shown = capsys.readouterr().out
    assert "Blocked" in shown
    assert "new_driver was left out: it needs at least two drivers" in shown
    assert main([*command, "--protocol", "new_driver"]) == 2
    assert main([*command, "--set", "model=oracle"]) == 2


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_uah_driveset_gives_the_published_figures(real_data):
    """Those of docs/state.md, but for the forest, which would take minutes."""
    found = evaluate_state(load_labelled(real_data / "uah"), baseline_trees=0)
    accuracies = {
        "all_signals": [89.1, 83.9, 86.8, 93.6],
        "personal": [82.8, 87.8, 94.7],
        "gps_imu": [83.4, 72.8, 80.7, 88.6],
        "rule": [86.8, 86.8, 85.5, 86.8],
        "rule_gps_imu": [78.0, 78.0, 74.4, 78.0],
        "cue_logistic": [88.4, 86.2, 86.8, 93.2],
    }
    columns = [
        found.protocols[name] for name in ("new_driver", "other_road", "blocked", "shuffled")
    ]
    for model, published in accuracies.items():
        measured = [100 * column[model].accuracy for column in columns if model in column]
        assert measured == pytest.approx(published, abs=2), model
    blocked = found.protocols["blocked"]
    assert blocked["personal"].accuracy >= blocked["all_signals"].accuracy

    # False alerts and alerted trips, for drowsy and then for aggressive driving.
    alerts = {
        "all_signals": [(1, 10), (1, 10)],
        "gps_imu": [(2, 7), (1, 9)],
        "rule": [(1, 10), (1, 10)],
        "rule_gps_imu": [(2, 10), (2, 9)],
    }
    for model, published in alerts.items():
        scores = found.alerts[model].values()
        assert [(own.false_alerts, own.first_alert.alerted) for own in scores] == published, model


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_rule_seldom_alerts_in_ordinary_driving(real_data):
    folders = [real_data / "kia", *real_data.glob("drivers/*/"), *real_data.glob("owners/*/")]
    sets = {str(path): read_trips(recordings_in([path])) for path in folders}
    found = score_ordinary(sets, {})[ALL]
    assert 100 * found.judged["aggressive"] == pytest.approx(97.8, abs=2)
    assert found.alerts_per_hour["aggressive"] == pytest.approx(0.05, abs=0.02)
    assert found.alerts["drowsy"] == 0
