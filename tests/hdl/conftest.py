import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driveprint_hdl import toolchain


@pytest.fixture
def tools(monkeypatch):
    """The simulators, which can import the modules in benches/."""
    if not toolchain.is_ready():
        pytest.skip("the simulators are not installed: run `driveprint hdl setup`")
    monkeypatch.syspath_prepend(Path(__file__).with_name("benches"))


@pytest.fixture
def run_cocotb(tools, tmp_path):
    """Runs a module of cocotb tests, and returns the names of those that passed."""

    def run(simulator, module, **variables):
        environment = simulator.environment(module) | {"COCOTB_LOG_LEVEL": "WARNING"} | variables
        result = subprocess.run(
            simulator.command, env=environment, cwd=tmp_path, capture_output=True, text=True
        )
        # cocotb exits with 0 after a failed test.
        cases = list(ElementTree.parse(tmp_path / "results.xml").iter("testcase"))
        failed = [case for case in cases if {"failure", "error", "skipped"} & {c.tag for c in case}]
        assert not failed, result.stdout + result.stderr
        return [case.get("name") for case in cases]

    return run
