"""`drivers` and `trips`, as people type them."""

import json

import pytest

from driveprint_cli.main import main


@pytest.fixture
def run(capsys):
    def command(*arguments, status=0):
        assert main(list(map(str, arguments))) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out if status == 0 else err

    return command


def test_an_empty_home_says_what_to_do(run, home):
    assert "driveprint enroll" in run("drivers", "list")
    assert "driveprint enroll" in run("trips", "list")
    assert run("drivers", "list", "--json")["drivers"] == []
    assert "drivers list" in run("drivers", "forget", "Anna", status=2)
    assert not home.exists()


def test_the_alarm_is_armed_once_its_false_alarms_are_measured(run, made_up_log):
    run("enroll", "Anna", made_up_log("0.csv", seconds=600))
    assert "Anna: needs 1 more trip" in run("drivers", "list")
    assert "Anna needs 1 more trip" in run("drivers", "arm", status=2)
    run("enroll", "Anna", *(made_up_log(f"{k}.csv", trip=k, seconds=600) for k in (1, 2)))
    stranger = made_up_log("stranger.csv", 5, seconds=900)
    assert not run("analyze", stranger, "--json")["identity"]["alarm"]

    armed = run("drivers", "arm")
    assert "the alarm is armed" in armed
    assert run("analyze", stranger, "--json")["identity"]["alarm"]
    (detection,) = run("drivers", "list", "--json")["detection"]
    (anna,) = detection["drivers"]
    assert detection["armed"]
    assert anna["false_alarm_rate"] == anna["false_alarms"] / 3 < anna["false_alarm_bound"]
    assert (
        f"Anna: false alarms on {anna['false_alarms']} of 3 held-out trips, so on at most" in armed
    )
    assert "not armed" in run("drivers", "disarm")
    assert not run("analyze", stranger, "--json")["identity"]["alarm"]


def test_a_data_set_is_enrolled_whole_or_not_at_all(run, made_up_log, tmp_path):
    logs = [made_up_log(f"set/{name}/1.csv", habit) for habit, name in enumerate("ABC")]
    (tmp_path / "set/A/notes.txt").write_text("rain")
    run("enroll", "Cleo", logs[2])
    assert "as Cleo's already" in run("enroll", "--dataset", tmp_path / "set", status=2)
    assert [driver["name"] for driver in run("drivers", "list", "--json")["drivers"]] == ["Cleo"]
    run("drivers", "rename", "Cleo", "C")
    printed = run("enroll", "--dataset", tmp_path / "set").splitlines()
    assert [line.split(",")[0] for line in printed] == [
        *("A: 1 new trip", "B: 1 new trip", "C: 0 new trips")
    ]
    next_trip = made_up_log("next.csv", 1, trip=1)
    assert run("analyze", next_trip, "--json")["identity"]["best_match"] == "B"
    for arguments in ((), ("A", "--dataset", tmp_path / "set")):
        assert "either a NAME" in run("enroll", *arguments, status=2)


def test_a_reference_population_leaves_out_the_drivers(run, made_up_log, tmp_path):
    logs = [made_up_log(f"set/{name}/1.csv", habit) for habit, name in enumerate("ABCD")]
    run("enroll", "Anna", logs[0])
    run("enroll", "b", made_up_log("other.csv", 1, 1))
    run("enroll", "--reference", "--dataset", tmp_path / "set")
    listed = run("drivers", "list", "--json")
    assert [driver["name"] for driver in listed["drivers"]] == ["Anna", "b"]
    assert [person["name"] for person in listed["reference"]] == ["C", "D"]
    assert "C (reference)" in run("trips", "list")
    analysis = run("analyze", logs[2], "--json")
    assert analysis["trips"][0]["trained_on"]
    assert analysis["identity"]["evidence"].keys() == {"Anna", "b"}


def test_a_driver_is_renamed_exported_forgotten_and_brought_back(run, made_up_log, tmp_path):
    run("enroll", "=1+1", made_up_log("1.csv"))
    assert run("drivers", "rename", "=1+1", "<script>") == "=1+1 is now <script>\n"
    file = run("drivers", "export", "<script>", tmp_path).strip()
    assert run("drivers", "forget", "<script>") == "<script> is forgotten, with 1 trip\n"
    assert "not a sound export" in run("drivers", "import", tmp_path / "1.csv", status=2)
    run("drivers", "import", file, "--vehicle", "van")
    run("drivers", "group", "van", "lorry")
    assert "<script>  van" in run("drivers", "list", "--vehicle", "lorry")
    run("drivers", "ungroup", "lorry")
    assert run("drivers", "list", "--vehicle", "lorry", "--json")["drivers"] == []


def test_trips_are_assigned_taken_back_and_removed(run, made_up_log):
    def drivers():
        return [trip["driver"] for trip in run("trips", "list", "--json")["trips"]]

    run("enroll", "Anna", *(made_up_log(f"{k}.csv", trip=k) for k in range(3)))
    ids = [line.split()[0] for line in run("trips", "list").splitlines()[1:]]
    assert "TRIP NAME" in run("trips", "assign", ids[0], status=2)
    assert "is a trip's id" in run("trips", "assign", *ids[:2], status=2)
    run("trips", "assign", *ids[:2], "Ben")
    assert drivers() == ["Ben", "Ben", "Anna"]
    assert "kept 7 more days" in run("trips", "assign", ids[1], "--nobody")
    run("trips", "remove", ids[0])
    assert drivers() == [None, "Anna"]


def test_the_virtual_cars_drivers_are_listed_only_when_asked_for(run, made_up_log):
    run("enroll", "Anna", made_up_log("1.csv"), "--vehicle", "virtual-car")
    assert run("drivers", "list", "--json")["drivers"] == []
    assert "Anna" in run("drivers", "list", "--vehicle", "virtual-car")
    assert "--vehicle" in run("drivers", "export", "Anna", status=2)


def test_an_alarm_that_cannot_fire_is_never_shown_as_armed(run, made_up_log):
    run("settings", "identity", "armed=true", status=2)
    run("enroll", "Anna", *(made_up_log(f"{k}.csv", trip=k, seconds=600) for k in (0, 1)))
    run("drivers", "arm")
    run("enroll", "Ben", made_up_log("ben.csv", 3))
    listed = run("drivers", "list")
    assert "the alarm is armed" in listed
    assert "may be taken for a stranger" in listed

    run("drivers", "forget", "Anna")
    assert "suspended, because it cannot fire: Ben needs 1 more trip" in run("drivers", "list")
    assert not run("drivers", "list", "--json")["detection"][0]["armed"]
    assert not run("settings", "--json")["identity"]["armed"]
