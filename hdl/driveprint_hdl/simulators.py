"""Compiles Verilog for cocotb, with Verilator or Icarus."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path

from driveprint_hdl import toolchain
from driveprint_hdl.sources import Sources, write

HARNESS = "elm_harness"
_FOR_SPEED = (
    *("-O3", "--x-assign", "fast", "--x-initial", "fast", "--inline-mult", "0"),
    *("--unroll-count", "256", "--output-split", "0", "-DELM_SPARE_ROWS=32"),
    *("-MAKEFLAGS", "OPT_FAST=-O2 OPT_GLOBAL=-O1"),
)
# The harness runs a whole transfer in one time step.
_FOR_HARNESS = ("--no-public-flat-rw", "--converge-limit", "2000000000")


@dataclass(frozen=True)
class Simulator:
    command: tuple[str, ...]
    top: str

    def environment(self, test_module: str) -> dict[str, str]:
        """In which `command` quietly runs a module of cocotb tests with this interpreter."""
        from cocotb_tools.config import pygpi_entry_point

        return {
            **os.environ,
            "GPI_USERS": f"{toolchain.shared_libpython()};{pygpi_entry_point()}",
            "GPI_LOG_LEVEL": "ERROR",
            "PYGPI_PYTHON_BIN": sys.executable,
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "COCOTB_TOPLEVEL": self.top,
            "COCOTB_TEST_MODULES": test_module,
            "COCOTB_LOG_LEVEL": "ERROR",
            "COCOTB_REWRITE_ASSERTION_FILES": "",
        }


Compiler = Callable[[Sources, str, Mapping[str, int]], Simulator]


def verilator(sources: Sources, top: str, parameters: Mapping[str, int]) -> Simulator:
    cocotb = _cocotb_folder()
    libraries, main = cocotb / "libs", cocotb / "share/lib/verilator/verilator.cpp"
    command = [
        *("verilator", "--cc", "--exe", "--build", "-j", "2", "--vpi", "--prefix", "Vtop"),
        *("-LDFLAGS", f"-Wl,-rpath,{libraries} -L{libraries} -lcocotbvpi_verilator"),
        *("--top-module", top, *(f"-G{name}={value}" for name, value in parameters.items())),
        *_FOR_SPEED,
        *(_FOR_HARNESS if top == HARNESS else ["--public-flat-rw"]),
        *sources,
        main.name,
    ]

    def build(folder: Path) -> Path:
        print("Building the core's simulator…", file=sys.stderr)
        write({**sources, main.name: main.read_text(encoding="utf-8")}, folder)
        toolchain.check(toolchain.run(command, folder), "Building the core's simulator")
        return folder / "obj_dir/Vtop"

    cache_key = sources, command, toolchain.program("verilator"), distribution("cocotb").version
    return Simulator((str(toolchain.cached("verilator", cache_key, build)),), top)


def icarus(sources: Sources, top: str, parameters: Mapping[str, int]) -> Simulator:
    overrides = (f"-P{top}.{name}={value}" for name, value in parameters.items())
    command = ["iverilog", "-g2012", "-o", "compiled", "-s", top, *overrides, *sources]

    def build(folder: Path) -> Path:
        write(sources, folder)
        toolchain.check(toolchain.run(command, folder), "Compiling the core for Icarus")
        return folder / "compiled"

    runtime = toolchain.program("vvp")
    compiled = toolchain.cached("icarus", (sources, command, runtime), build)
    library = next((_cocotb_folder() / "libs").glob("*cocotbvpi_icarus*"))
    return Simulator((runtime, "-m", str(library), str(compiled)), top)


def _cocotb_folder() -> Path:
    # Importing cocotb takes longer than finding a cached simulator.
    return Path(str(distribution("cocotb").locate_file("cocotb")))
