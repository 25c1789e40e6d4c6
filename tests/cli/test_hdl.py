import json

import pytest

from driveprint_cli.main import main
from driveprint_hdl import toolchain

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
        (["export", "/"], "name a new or empty folder"),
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


def test_with_no_profile_the_virtual_cars_model_is_exported_and_labelled(tmp_path, capsys):
    assert main(["hdl", "export", str(tmp_path / "core")]) == 0
    assert "simulated" in capsys.readouterr().out
    assert "simulated" in (tmp_path / "core/README.md").read_text()


@pytest.mark.slow
def test_enrolled_drivers_are_exported_for_their_owner_alone(real_data, tmp_path):
    for name in "AB":
        assert main(["enroll", name, str(real_data / "kia" / name / "trip1.csv")]) == 0
    assert main(["hdl", "export", str(tmp_path / "core")]) == 0
    assert json.loads((tmp_path / "core/model.json").read_text())["drivers"] == ["A", "B"]
    assert (tmp_path / "core").stat().st_mode & 0o077 == 0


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
