import json
import subprocess
import sys
from importlib.util import find_spec

import pytest

NAMES = ("Ada", "Ben", "Cleo", "<b>Dov")


def evaluate(*arguments):
    command = [sys.executable, "-m", "driveprint_cli", "evaluate", *arguments]
    small = ["--jobs", "1", "--set", "neurons=64"]
    return subprocess.run([*command, *small], capture_output=True, text=True)


@pytest.fixture
def dataset(made_up_log, tmp_path):
    for habit, name in enumerate(NAMES):
        for trip in range(3):
            made_up_log(f"set/{name}/{trip}.csv", habit, trip)
    return tmp_path / "set"


def test_identity_gives_json_and_a_page(dataset, tmp_path, home):
    page = tmp_path / "page.html"
    found = json.loads(evaluate("identity", dataset, "--quick", "--json", "--report", page).stdout)
    assert found["trips"] == dict.fromkeys(NAMES, 3)
    assert {row["drivers"] for row in found["accuracy"]} == {2, 3, 4}
    assert {row["length_s"] for row in found["accuracy"]} == {128, 300, 0}
    assert all(row["low"] <= row["value"] > 0.8 for row in found["accuracy"])
    assert found["confusion"]["Ben"] == {**dict.fromkeys(NAMES, 0), "Ben": 3}
    html = page.read_text()
    assert html.count("data:image/svg") == 4
    assert not home.exists()


def test_impostor_gives_tables_and_a_page(dataset, tmp_path):
    page = tmp_path / "page.html"
    shown = evaluate("impostor", dataset, "--quick", "--draws", "2", "--report", page)
    assert "impostors caught" in shown.stdout
    assert "trips too short" in shown.stdout
    assert "Detection trade-off" in page.read_text()


@pytest.mark.parametrize("evaluation", ["identity", "impostor"])
def test_one_trip_a_driver_is_refused_in_one_line(made_up_log, tmp_path, evaluation):
    for habit in (0, 1):
        made_up_log(f"set/{habit}/trip.csv", habit)
    shown = evaluate(evaluation, tmp_path / "set")
    assert (shown.returncode, shown.stdout) == (2, "")
    assert "cannot be measured honestly" in shown.stderr.splitlines()[-1]


@pytest.mark.slow
def test_the_baselines_run_beside_driveprint(dataset):
    by_least_squares = {"ridge", *["minirocket"][: bool(find_spec("aeon"))]}
    methods = {"driveprint", "paper", "forest", "logistic", *by_least_squares}
    accuracy = json.loads(evaluate("identity", dataset, "--household", "4", "--json").stdout)
    for row in accuracy["accuracy"]:
        # These four habits lie on a line, where least squares masks the middle two. Chance is 0.25.
        assert row["value"] > (0.45 if row["method"] in by_least_squares else 0.7), row
    assert {row["method"] for row in accuracy["accuracy"]} == methods
    found = json.loads(evaluate("impostor", dataset, "--draws", "1", "--json").stdout)
    assert {row["method"] for row in found["trade_offs"]} == methods
