import subprocess
import sys

import pytest

from driveprint_cli.main import COMMANDS, main

HEAVY = {"sklearn", "matplotlib", "polars", "can", "docker", "deap", "joblib"}


def imported_by(code):
    probe = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules, file=sys.stderr)"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True)
    return set(done.stderr.split())


def test_help_loads_no_numerical_library():
    assert "numpy" not in imported_by("import driveprint_cli.main as m; m.main(['--help'])")


def test_help_lists_each_command_once_under_its_purpose(capsys):
    with pytest.raises(SystemExit):
        main([])
    shown = capsys.readouterr().out
    assert all(shown.count(f"\n  {name} ") == 1 for name in COMMANDS)
    assert "\nteach it your drivers:\n  discover " in shown
    assert "\ncommands:" not in shown
    assert max(map(len, shown.splitlines())) <= 80


def test_a_serving_process_loads_no_library_for_training_or_files():
    services = ("accelerator", "apps", "broker", "features", "supervisor", "dashboard")
    code = "; ".join(f"import driveprint_{service}.__main__" for service in services)
    code += "; import driveprint.apps.registry as r; r.load_apps()"
    assert not imported_by(code) & HEAVY


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_explains_itself(command, capsys):
    with pytest.raises(SystemExit) as stop:
        main([command, "--help"])
    assert stop.value.code == 0
    assert f"usage: driveprint {command}" in capsys.readouterr().out


def test_a_mistyped_option_gives_one_line(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["up", "--speed", "fast"])
    assert stop.value.code == 2
    assert capsys.readouterr().err.count("\n") == 1


def test_an_unknown_option_points_to_the_help_of_its_command(capsys):
    with pytest.raises(SystemExit):
        main(["trips", "list", "--all"])
    assert capsys.readouterr().err.endswith("--all; see driveprint trips list --help\n")
