import json
import shlex
import shutil
from pathlib import Path

import pytest

import driveprint
from driveprint_cli.main import main

PEOPLE = {"ada": 0, "ben": 3}


@pytest.fixture
def logs(made_up_log, tmp_path, monkeypatch):
    """Four trips each of two people, in one folder."""
    monkeypatch.chdir(tmp_path)
    for name, habit in PEOPLE.items():
        for trip in range(4):
            made_up_log(f"logs/{trip}-{name}.csv", habit, 4 * habit + trip, seconds=600)
    return Path("logs")


@pytest.fixture
def discover(capsys):
    def run(*arguments, status=0):
        capsys.readouterr()
        assert main(["discover", *map(str, arguments)]) == status
        out, err = capsys.readouterr()
        return json.loads(out) if "--json" in arguments else out + err

    return run


def groups(found):
    return {Path(trip["recording"]).stem: trip["group"] for trip in found["trips"]}


def enrolled():
    return {(trip.driver, Path(trip.recording).stem[2:]) for trip in driveprint.trips()}


EXPECTED = {f"{trip}-{name}": n for n, name in enumerate(PEOPLE, 1) for trip in range(4)}


def test_two_people_are_found_and_nothing_is_stored(logs, discover, home):
    found = discover(logs, "--json")
    assert (found["drivers"], groups(found)) == (2, EXPECTED)
    assert all(group["ask_about"] in group["trips"] for group in found["groups"])
    assert not home.exists()


def test_one_person_is_one_group(logs, discover):
    found = discover(*logs.glob("*ada*"), "--json")
    assert (found["drivers"], set(groups(found).values())) == (1, {1})


def test_the_order_of_the_files_changes_only_the_numbers(logs, discover):
    found = groups(discover(*sorted(logs.iterdir(), reverse=True), "--json"))
    assert found == {name: 3 - group for name, group in EXPECTED.items()}


def test_a_given_number_is_used_and_questioned(logs, discover):
    found = discover(logs, "--drivers", 1, "--json")
    assert (found["drivers"], found["confidence"] < 0.5) == (1, True)
    assert "suggests 2 drivers" in " ".join(found["warnings"])
    assert "8 usable trips cannot show 9 drivers" in discover(logs, "--drivers", 9, status=2)


def test_poor_files_are_left_out_and_copies_count_once(logs, discover, made_up_log):
    made_up_log("logs/short.csv", trip=40, seconds=60)
    made_up_log("logs/speed-only.csv", trip=41, columns=1)
    (logs / "notes.csv").write_text("milk,eggs\n")
    (logs / "copy.csv").write_text((logs / "1-ben.csv").read_text().rsplit("\n", 9)[0] + "\n")
    shutil.copy(logs / "0-ada.csv", logs / "same.csv")
    found = discover(logs, "--json")
    assert groups(found) == EXPECTED | {"short": None, "speed-only": None, "copy": 2, "same": 1}
    assert [len(group["trips"]) for group in found["groups"]] == [4, 4]
    assert all(bool(trip["reason"]) == (trip["group"] is None) for trip in found["trips"])
    assert "left out logs/notes.csv" in found["warnings"][0]


@pytest.mark.parametrize("count", [1, 2])
def test_very_few_trips_are_not_called_sure(logs, discover, count):
    found = discover(*sorted(logs.iterdir())[:count], "--json")
    assert (found["drivers"], found["confidence"]) == (1, 1 / count)
    assert "add trips" in found["warnings"][0]


def printed_commands(text):
    return [line for line in text.splitlines() if line.startswith("  driveprint ")]


def test_the_printed_command_enrols_a_whole_group(logs, discover):
    for command, name in zip(printed_commands(discover(logs)), ("Ada", "Ben"), strict=True):
        assert main(shlex.split(command.replace("NAME", name))[1:]) == 0
    assert enrolled() == {("Ada", "ada"), ("Ben", "ben")}
    assert len(driveprint.trips()) == 8


def test_a_wrong_confirmation_enrols_nobody(logs, discover, home):
    assert "no group 3" in discover(logs, "--confirm", 1, "Ada", "--confirm", 3, "Cy", status=2)
    assert "group's number" in discover(logs, "--confirm", "Ada", 1, status=2)
    assert not home.exists()


def test_stored_trips_are_grouped_until_they_are_confirmed(logs, discover):
    assert discover("--json")["drivers"] == 0
    stored = driveprint.enroll("Somebody", logs).added
    driveprint.assign_trips(*(trip.info.id for trip in stored), driver=None)
    assert sorted(groups(discover("--json")).items()) == sorted(EXPECTED.items())
    assert "trips assign" in discover("--confirm", 1, "Ada", status=2)
    assert main(shlex.split(printed_commands(discover())[0].replace("NAME", "Ada"))[1:]) == 0
    assert enrolled() == {("Ada", "ada"), (None, "ben")}
    assert set(groups(discover("--json"))) == {f"{trip}-ben" for trip in range(4)}


def test_the_report_draws_the_groups_and_keeps_names_as_text(logs, discover):
    (logs / "0-ada.csv").rename(logs / "<b>.csv")
    discover(logs, "--report", "groups.html")
    page = Path("groups.html").read_text()
    assert "image/svg+xml" in page
    assert "&lt;b&gt;.csv" in page
    assert "<b>.csv" not in page


def test_the_evaluation_counts_a_mislabelled_trip_as_wrong(logs, capsys):
    for path in logs.iterdir():
        (folder := Path("people", "ada" if path.stem == "0-ben" else path.stem[2:])).mkdir(
            parents=True, exist_ok=True
        )
        shutil.copy(path, folder)
    assert main(["evaluate", "discover", "people", "--household", "2", "--json", "--jobs=1"]) == 0
    (score,) = json.loads(capsys.readouterr().out)["households"]
    assert (score["grouped_rightly"], score["count_found"]) == (7 / 8, 1)
