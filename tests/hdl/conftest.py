import contextlib
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from driveprint_hdl import toolchain
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_network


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


@pytest.fixture(scope="session")
def mixed_networks():
    """A ternary network that takes two passes, and a small one with full weights."""
    ternary = Parameters(hidden_weight_bits=2, ternary=True, output_weight_bits=24)
    return {
        "ternary": random_network(ternary, Topology(14, 20, 17)),
        "wide": random_network(Parameters(), Topology(3, 9, 2)),
    }


@pytest.fixture
def board(tools, tmp_path):
    """Starts `hdl serve` on an exported folder, and returns the simulated board's device."""
    with contextlib.ExitStack() as stack:

        def start(folder):
            device = tmp_path / "board"
            command = sys.executable, "-m", "driveprint_cli", "hdl", "serve", folder, device
            process = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
            stack.callback(process.terminate)
            assert b"The simulated board is at" in process.stdout.readline()
            return device

        yield start


@pytest.fixture(scope="session")
def board_python(tmp_path_factory):
    """The command of a Python with NumPy, pyzmq and msgpack alone: 3.10, if there is one."""
    folder = tmp_path_factory.mktemp("board-python")
    uv = shutil.which("uv") or Path(__file__).parents[2] / ".tools/bin/uv"
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        command = uv, "venv", "-q", "--no-python-downloads", "-p3.10", folder
        subprocess.run(command, check=True, env=os.environ | {"PYENV_VERSION": "3.10"})
        packages = "numpy==1.21.5", "pyzmq==22.3.0", "msgpack==1.0.3"  # as in Ubuntu 22.04
        subprocess.run([uv, "pip", "install", "-q", "-p", folder, *packages], check=True)
        return folder / "bin/python", "-E"
    for name in ("numpy", "zmq", "msgpack"):
        (folder / name).symlink_to(Path(find_spec(name).origin).parent)
    for libraries in Path(find_spec("numpy").origin).parents[1].glob("*.libs"):
        (folder / libraries.name).symlink_to(libraries)
    return "env", f"PYTHONPATH={folder}", sys.executable, "-S"
