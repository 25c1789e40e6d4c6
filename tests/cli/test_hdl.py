import json

import joblib
import numpy as np
import pytest

from driveprint import OSELMRegressor
from driveprint_cli.main import main
from driveprint_hdl import toolchain
from driveprint_hdl.export import read_export

needs_tools = pytest.mark.skipif(not toolchain.is_ready(), reason="run `driveprint hdl setup`")


@needs_tools
def test_setting_up_again_changes_nothing(capsys):
    assert main(["hdl", "setup"]) == 0
    assert capsys.readouterr().out == "The RTL back end is ready.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["report", "--topology", "8,32"], "write inputs-neurons-outputs"),
        (["report", "--topology", ""], "write inputs-neurons-outputs"),
        (["report", "--topology", "8-0-11"], "0 neurons"),
        (["report", "--topology", "8-99999999-11"], "from 1 to 16384"),
        (["report", "--topology", "8-32-200", "--preset", "fast"], "800 multipliers"),
        (["report", "--topology", "65-32-1", "--preset", "shipped"], "the core holds 64"),
        (["report", "--preset", "shipped", "--route"], "leave out --route"),
        (["export", "--vehicle", "van"], "nobody is enrolled in vehicle van"),
        (["export", "/"], "name a new or empty"),
        (["export", "--app", "absent"], "no app is called 'absent'"),
        (["export", "--topology", "8-32-11"], "add --preset small"),
        (["export", "--estimator", __file__], "not an estimator"),
        (["report", "--export", "."], "not a folder that `driveprint hdl export` wrote"),
        (["serve", ".", "board"], "not a folder that `driveprint hdl export` wrote"),
        (["sweep", "absent"], "absent"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["hdl", *arguments]) == 2
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err
    assert not (tmp_path / "driveprint-core").exists()


def exported(folder, *options):
    assert main(["hdl", "export", str(folder), *map(str, options)]) == 0
    return read_export(folder)


def test_with_no_profile_every_app_of_the_virtual_car_is_exported_and_labelled(tmp_path, capsys):
    assert exported(tmp_path / "core").topologies.keys() >= {
        "identity",
        "state",
        "cruise",
        "comfort",
    }
    assert "simulated" in capsys.readouterr().out
    assert "simulated" in (tmp_path / "core/README.md").read_text()


def test_a_preset_or_an_estimator_is_exported_alone(tmp_path):
    core, topologies = exported(tmp_path / "a", "--preset", "fast", "--topology", "4-16-2")
    assert (core.lanes, topologies) == (4, {"random": (4, 16, 2)})
    rows = np.random.default_rng(0).normal(size=(100, 3))
    joblib.dump(OSELMRegressor(hidden_neurons=40).fit(rows, rows[:, 0]), tmp_path / "mine")
    core, topologies = exported(tmp_path / "b", "--estimator", tmp_path / "mine")
    assert (core.neurons, topologies) == (64, {"mine": (3, 40, 1)})


@needs_tools
@pytest.mark.slow
def test_three_drivers_get_a_small_core_for_their_owner_alone(real_data, tmp_path, capsys):
    for name in "ABC":
        assert main(["enroll", name, str(real_data / "kia" / name / "trip1.csv")]) == 0
    assert list(exported(tmp_path / "core").topologies) == ["identity"]
    assert (tmp_path / "core").stat().st_mode & 0o077 == 0
    capsys.readouterr()
    assert main(["hdl", "report", "--export", str(tmp_path / "core"), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    limits = {"luts": 4000, "dsps": 8, "block_rams": 6, "latency_cycles": 1100}
    assert all(0 < found[name] <= limit for name, limit in limits.items()), found


@needs_tools
@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_a_report_gives_the_figures_beside_the_papers(capsys):
    command = ["hdl", "report", "--topology", "8-32-11", "--preset", "small"]
    assert main([*command, "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["dsps"], found["interval_cycles"], found["paper"]["luts"]) == (19, 32, 10623)
    assert main(command) == 0
    assert f"{found['luts']:,} (10,623)" in capsys.readouterr().out
