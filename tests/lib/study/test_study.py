import json
import math
import re

import numpy as np
import pytest

from driveprint.evaluation.state.paper_table import paper_table
from driveprint.study import findings, published
from driveprint.study.error_curves import CrossValidation
from driveprint.study.tuning import tune
from driveprint.training.labelled_trips import load_labelled
from driveprint_cli.main import main


def test_the_search_finds_a_minimum_that_its_first_guesses_missed():
    tuning = tune(lambda n, leaf: math.log(n / 120) ** 2 + math.log(leaf / 5) ** 2, 500, 14)
    assert len({attempt[:2] for attempt in tuning.attempts}) == 14
    assert tuning.best.error < 0.1 < min(attempt.error for attempt in tuning.attempts[:4])


def test_cross_validation_reuses_its_trees_and_never_votes_on_its_training_rows():
    random = np.random.default_rng(0)
    folds = CrossValidation(random.normal(size=(600, 7)), random.integers(0, 3, 600))
    few, many = folds.errors(4, 1), folds.errors(9, 1)
    assert many[:4] == few == folds.errors(4, 1)
    assert many[-1] == pytest.approx(2 / 3, abs=0.07)


def test_quick_mode_writes_one_page_with_every_part(small_uah, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(findings, "QUICK", findings.StudySize(12, 2, 5, 200, 800, 100, 100))
    page = tmp_path / "study.html"
    options = ["--quick", "--json", "--jobs", "1", "--report", str(page)]
    assert main(["study", str(small_uah), *options]) == 0
    found, html = json.loads(capsys.readouterr().out), page.read_text()
    assert len(found["classifiers"]) == 21
    assert found["models"]["generic"]["shuffled"]["accuracy"] > 0.7
    assert set(found["similarity"]) == {"D1", "D2"}
    for part in ("Figure 8", "Figure 11", "Table 2", "Table 4", "Figure 13", "Table 7", "91.6%"):
        assert part in html
    assert not re.search(r"""(src|href)=["'](?!data:|#)""", html)


def test_own_recordings_are_sent_to_evaluate(moody, tmp_path, capsys):
    moody.table(tmp_path / "a.csv", moody.signals([("normal", 20)]))
    (tmp_path / "labels.csv").write_text("recording,state\na.csv,normal\n")
    assert main(["study", str(tmp_path), "--report", str(tmp_path / "study.html")]) == 2
    assert "evaluate state" in capsys.readouterr().err


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_the_four_forests_give_the_published_figures_and_the_papers(real_data):
    """Those of docs/study.md, from forests with far fewer trees."""
    labelled = load_labelled(real_data / "uah")
    models = findings.compare_models(labelled, paper_table(labelled), 40, 1, leak_free_trees=15)
    ours = {
        "generic": {"shuffled": 81.0, "blocked": 56.9, "new_driver": 47.8},
        "road_aware": {"shuffled": 83.3, "blocked": 59.3, "new_driver": 49.0},
        "personal": {"shuffled": 89.3, "blocked": 62.1},
        "personal_by_road": {"shuffled": 91.2, "blocked": 65.8},
    }
    for name, row in ours.items():
        measured = {key: 100 * models[name, key, findings.ANY_ROAD].accuracy for key in row}
        assert measured == pytest.approx(row, abs=2), name
        assert measured["shuffled"] == pytest.approx(published.ACCURACY[name][-1], abs=3)
