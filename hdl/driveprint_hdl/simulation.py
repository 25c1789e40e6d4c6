"""Runs a Python function inside the simulator, with the RTL as its core."""

import json
import os
import sys
from dataclasses import asdict
from pathlib import Path
from typing import NoReturn

from driveprint_hdl import toolchain
from driveprint_hdl.parameters import SHIPPED, Parameters

CALL_VARIABLE = "DRIVEPRINT_SIMULATED_CALL"


def ensure_built(core: Parameters = SHIPPED) -> Path:
    """The simulator, built now if it is not cached. Raises `CoreError` without the tools."""
    return toolchain.build(core)


def run(entry: str, argv: list[str], core: Parameters = SHIPPED) -> NoReturn:
    """Replace this process with the simulator, which calls `entry(core, argv)` and exits.

    `entry` is "package.module:function". The function runs on the main thread, and must use the
    core from there. Simulated time stands still between its calls to the core. The process ends
    without running `atexit` handlers or joining threads.
    """
    simulator = ensure_built(core)
    environment = cocotb_environment("driveprint_hdl.sim.host", toolchain.HARNESS)
    environment[CALL_VARIABLE] = json.dumps([entry, argv, asdict(core)])
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(simulator, [simulator], environment)


def cocotb_environment(test_module: str, top: str) -> dict[str, str]:
    """The environment in which a simulator quietly runs `test_module` with this interpreter."""
    from cocotb_tools.config import pygpi_entry_point

    return {
        **os.environ,
        "GPI_USERS": f"{toolchain.shared_libpython()};{pygpi_entry_point()}",
        "GPI_LOG_LEVEL": "ERROR",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": test_module,
        "COCOTB_LOG_LEVEL": "ERROR",
        "COCOTB_REWRITE_ASSERTION_FILES": "",
    }
