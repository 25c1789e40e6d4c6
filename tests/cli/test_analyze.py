import json

import pytest

import driveprint
from driveprint_cli.main import main


@pytest.fixture
def logs(made_up_log):
    """Ada's enrolled trip, then a new one of hers and one of Ben's."""
    enrolled = made_up_log("ada.csv")
    driveprint.enroll("Ada", enrolled)
    driveprint.enroll("Ben", made_up_log("ben.csv", habit=3))
    return [enrolled, made_up_log("a.csv", trip=1), made_up_log("b.csv", habit=3, trip=1)]


@pytest.fixture
def analyze(capsys):
    def run(*arguments, status=0):
        assert main(["analyze", *map(str, arguments)]) == status
        return capsys.readouterr()

    return run


def test_each_recording_gets_a_line_and_a_bad_one_does_not_stop_the_rest(logs, analyze, tmp_path):
    out, err = analyze(logs[0], tmp_path / "gone.csv", *logs[1:], logs[0], "--json", status=2)
    lines = [json.loads(line) for line in out.splitlines()]
    assert [line["identity"]["best_match"] for line in lines] == ["Ada", "Ada", "Ben", "Ada"]
    assert [line["trips"][0]["trained_on"] for line in lines] == [True, False, False, True]
    assert lines[0]["state"]["seconds"].keys() == {"normal", "drowsy", "aggressive"}
    assert lines[1] == json.loads(json.dumps(driveprint.analyze(logs[1]).summary()))
    assert err.count("\n") == 1
    assert "gone.csv" in err


def test_in_a_vehicle_where_nobody_is_enrolled_the_answer_is_undecided(logs, analyze):
    identity = json.loads(analyze(logs[1], "--vehicle", "van", "--json").out)["identity"]
    assert (identity["status"], identity["best_match"]) == ("undecided", None)


def test_analysing_with_no_profiles_makes_no_home(made_up_log, analyze, home):
    assert "identity" in analyze(made_up_log("a.csv")).out
    assert not home.exists()


def test_an_input_is_never_overwritten(logs, analyze):
    before = logs[1].read_bytes()
    assert "is also an input" in analyze(logs[1], "--decisions", logs[1], status=2).err
    assert logs[1].read_bytes() == before


def test_processes_give_the_decisions_of_one(logs, analyze, tmp_path):
    alone = analyze(*logs, "--jobs", 1, "--decisions", tmp_path / "1")
    assert analyze(*logs, "--jobs", 2, "--decisions", tmp_path / "2") == alone
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
