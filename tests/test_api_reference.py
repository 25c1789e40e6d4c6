"""The API reference: it is complete, it builds, and the examples in the docstrings run."""

import doctest
import importlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import driveprint

ROOT = Path(__file__).parents[1]
LISTED = re.findall(r"^::: driveprint\.(\S+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
MODULES = sorted(
    ".".join(path.relative_to(ROOT / "lib").with_suffix("").parts)
    for path in (ROOT / "lib").rglob("*.py")
    if ">>> " in path.read_text()
)


@pytest.mark.parametrize("name", driveprint.__all__)
def test_every_public_name_is_listed_with_its_arguments_and_an_example(name):
    assert name in LISTED, "add it to docs/api.md"
    if inspect.isfunction(function := getattr(driveprint, name)):
        text = inspect.getdoc(function)
        assert ">>> " in text
        described = text.partition("Args:")[2]
        assert all(argument in described for argument in inspect.signature(function).parameters)


@pytest.mark.slow
@pytest.mark.parametrize("module", MODULES)
def test_the_examples_in_the_docstrings_run(module, made_up_log, tmp_path, monkeypatch):
    examples = doctest.DocTestFinder().find(
        importlib.import_module(module), extraglobs={"driveprint": driveprint}
    )
    examples = [each for each in examples if each.examples]
    assert examples
    for each in examples:
        made_up_log(f"{each.name}/trip.csv", 2, 10, seconds=700)
        for habit, name in enumerate(("Ada", "Ben", "Cleo")):
            for trip, day in enumerate(("monday", "tuesday", "wednesday")):
                made_up_log(f"{each.name}/drivers/{name}/{day}.csv", 2 * habit, trip)
        monkeypatch.chdir(tmp_path / each.name)
        monkeypatch.setenv("DRIVEPRINT_HOME", str(tmp_path / each.name / "home"))
        report = []
        assert not doctest.DocTestRunner().run(each, out=report.append).failed, "".join(report)


@pytest.mark.slow
def test_the_reference_is_generated(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "-q", "-d", tmp_path], cwd=ROOT, check=True
    )
    page = (tmp_path / "api" / "index.html").read_text()
    assert all(f'id="driveprint.{name}"' in page for name in LISTED)
    assert "each fold fits a clone" in page
