import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "eco-driving"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The example's wheel, unpacked into a folder of its own so that no other test sees it."""
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(build, cwd=EXAMPLE, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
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


def test_the_example_conforms(site):
    python_with(site, "-c", "from driveprint.conformance import check_app; check_app('eco')")


@pytest.mark.parametrize("file", ["eco_driving.py", "pyproject.toml"])
def test_the_docs_show_the_example_as_it_is(file):
    assert (EXAMPLE / file).read_text() in (ROOT / "docs" / "own-app.md").read_text()
