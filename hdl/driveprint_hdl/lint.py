"""`python -m driveprint_hdl.lint`: Verilator's lint with all warnings on."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from driveprint.errors import CoreError
from driveprint_hdl import sources, toolchain
from driveprint_hdl.parameters import SHIPPED, Parameters
from driveprint_hdl.presets import PRESETS, Topology, preset
from driveprint_hdl.simulation import harness_parameters
from driveprint_hdl.simulators import HARNESS

BUILDS = (
    SHIPPED,
    *(preset(name, Topology(8, 32, 11)) for name in PRESETS),
    preset("small", Topology(1, 1, 1)),
    Parameters(inputs=5, neurons=24, outputs=3, lanes=4, inputs_per_beat=2, outputs_per_beat=2),
)


def warnings(core: Parameters) -> str:
    """Verilator's warnings and errors for this build and its harness; empty if it has none."""
    design = sources.rtl(core) | sources.read(f"sim/{HARNESS}.sv")
    overrides = (f"-G{name}={value}" for name, value in harness_parameters(core).items())
    command = ["verilator", "--lint-only", "-Wall", "--top-module", HARNESS, *overrides, *design]
    with TemporaryDirectory() as folder:
        sources.write(design, Path(folder))
        result = toolchain.run(command, Path(folder))
    return result.stdout if result.returncode else ""


if __name__ == "__main__":
    try:
        sys.exit("".join(map(warnings, BUILDS)) or 0)
    except CoreError as error:
        sys.exit(str(error))
