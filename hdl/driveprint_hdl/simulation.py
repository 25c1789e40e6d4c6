"""Runs a Python function inside the simulator, with the RTL as its core."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from typing import NoReturn

from driveprint_hdl import sources, toolchain
from driveprint_hdl.parameters import SHIPPED, Parameters
from driveprint_hdl.simulators import HARNESS, Compiler, Simulator, verilator

CALL_VARIABLE = "DRIVEPRINT_SIMULATED_CALL"


def setup() -> None:
    """Install the tools and build the shipped core's simulator, unless that is done already."""
    toolchain.shared_libpython()
    toolchain.install()
    ensure_built()


def ensure_built(
    core: Parameters = SHIPPED,
    compiler: Compiler = verilator,
    design: sources.Sources | None = None,
) -> Simulator:
    """The core in its harness, built now if it is not cached. Raises `CoreError` without the tools.

    `design` stands in for the RTL: a netlist, for example.
    """
    toolchain.check_libraries()
    harnessed = (design or sources.rtl(core)) | sources.read(f"sim/{HARNESS}.sv")
    return compiler(harnessed, HARNESS, harness_parameters(core))


def harness_parameters(core: Parameters) -> dict[str, int]:
    return {"IN_BITS": core.input_beat_bits, "OUT_BITS": core.output_beat_bits, "ROWS": core.rows}


def run(entry: str, argv: Sequence[str], simulator: Simulator | None = None) -> NoReturn:
    """Replace this process with the simulator, which calls `entry(core, argv)` and exits.

    `entry` is "package.module:function". The function runs on the main thread, and must use the
    core from there. The clock stands still between its calls to the core. The process ends
    without running `atexit` handlers or joining threads.
    """
    simulator = simulator or ensure_built()
    sys.stdout.flush()
    sys.stderr.flush()
    os.execve(simulator.command[0], simulator.command, _environment(entry, argv, simulator))


def call(entry: str, argv: Sequence[str], simulator: Simulator | None = None) -> str:
    """Like `run`, but in a child process. Returns what the function prints."""
    simulator = simulator or ensure_built()
    environment = _environment(entry, argv, simulator)
    result = subprocess.run(
        simulator.command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    printed, result.stdout = result.stdout, result.stdout + result.stderr
    toolchain.check(result, "The simulation")
    return printed


def _environment(entry: str, argv: Sequence[str], simulator: Simulator) -> dict[str, str]:
    call = {CALL_VARIABLE: json.dumps([entry, list(argv)])}
    return simulator.environment("driveprint_hdl.sim.host") | call
