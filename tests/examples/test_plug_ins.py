import json
import math
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "eco-driving", ROOT / "examples" / "usual-revs"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The examples' wheels, unpacked into a folder of their own so that no other test sees them."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    for example in EXAMPLES:
        subprocess.run(build, cwd=example, check=True)
    for path in folder.glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder)
    return folder


def python_with(site, *arguments):
    environment = os.environ | {"PYTHONPATH": str(site)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, check=True, stdout=subprocess.PIPE).stdout


def test_analyze_runs_the_installed_example(site, tmp_path):
    for name, swing in (("steady", 0.1), ("restless", 8)):
        rows = (f"{second},{72 + swing * (second % 2)}\n" for second in range(300))
        (tmp_path / f"{name}.csv").write_text("time (s),speed (km/h)\n" + "".join(rows))
    files = tmp_path / "steady.csv", tmp_path / "restless.csv"
    lines = python_with(site, "-m", "driveprint_cli", "analyze", "--json", *files).splitlines()
    assert [json.loads(line)["eco"] for line in lines] == [
        {"status": "thrifty", "score": 97},
        {"status": "wasteful", "score": 31},
    ]


def test_the_learning_example_is_taught_by_enroll_and_gets_a_chart(site, tmp_path):
    for name, per_speed in (("calm", 90), ("keen", 150)):
        speeds = ((second, 20 + 8 * math.sin(second / per_speed * 4)) for second in range(400))
        rows = (f"{second},{speed:.2f},{per_speed * speed:.0f}\n" for second, speed in speeds)
        (tmp_path / f"{name}.csv").write_text("time (s),speed (m/s),rpm\n" + "".join(rows))
    calm, keen, page = (tmp_path / name for name in ("calm.csv", "keen.csv", "page.html"))
    python_with(site, "-m", "driveprint_cli", "enroll", "Ada", calm)
    lines = python_with(
        site, "-m", "driveprint_cli", "analyze", "--json", calm, keen, "--report", page
    )
    assert [json.loads(line)["revs"]["status"] for line in lines.splitlines()] == [
        "usual",
        "revving",
    ]
    assert "revving" in page.read_text().partition("rad/s")[2]


def test_a_plug_in_declares_a_signal_by_an_entry_point(tmp_path):
    (tmp_path / "amps.py").write_text("import driveprint\nI = driveprint.Signal('amps', 'A', 0, 9)")
    (info := tmp_path / "amps-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: amps\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[driveprint.signals]\namps = amps:I\n")
    (tmp_path / "a.csv").write_text("time (s),speed (m/s),Amps (A)\n0,1,2\n1,2,4\n")
    shown = python_with(tmp_path, "-m", "driveprint_cli", "inspect", "--json", tmp_path / "a.csv")
    assert json.loads(shown)["signals"]["amps"]["unit"] == "A"


def test_the_examples_conform(site):
    python_with(site, "-c", "from driveprint import check_app; check_app('eco'); check_app('revs')")


@pytest.mark.parametrize(
    "file", ["eco-driving/eco_driving.py", "eco-driving/pyproject.toml", "usual-revs/usual_revs.py"]
)
def test_the_docs_show_the_examples_as_they_are(file):
    assert (ROOT / "examples" / file).read_text() in (ROOT / "docs" / "own-app.md").read_text()
