import json

import pytest

import driveprint
from driveprint_cli.main import main


def test_a_setting_holds_for_its_vehicle_until_it_is_reset(made_up_log, capsys):
    for name, habit in (("Ada", 0), ("Ben", 3)):
        driveprint.enroll(name, made_up_log(f"{name}.csv", habit))

    def model():
        decisions = driveprint.analyze(made_up_log("next.csv", trip=1)).decisions
        return next(decision["model"] for decision in decisions if decision["app"] == "identity")

    by_default = model()
    assert main(["settings", "identity", "seed=7", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["identity"]["seed"] == 7
    assert driveprint.settings(vehicle="van")["identity"]["seed"] == 0
    assert model() != by_default
    assert main(["settings", "identity", "--reset"]) == 0
    assert model() == by_default


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["identity", "seed=many"], "seed"),
        (["identity", "sead=1"], "sead"),
        (["identiy", "seed=1"], "there are: "),
        (["--reset"], "there are: "),
    ],
)
def test_a_bad_setting_gives_one_line_and_changes_nothing(words, cause, capsys, home):
    assert main(["settings", *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not home.exists()
