"""`python -m driveprint_hdl.lint`: Verilator's lint with all warnings on."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from driveprint.errors import CoreError
from driveprint_hdl import toolchain
from driveprint_hdl.parameters import SHIPPED, Parameters

_TERNARY = Parameters(inputs=5, neurons=32, outputs=1, lanes=1, hidden_weight_bits=2, ternary=True)


def complaints(core: Parameters) -> str:
    """What Verilator has against this build of the core and its harness; empty if nothing."""
    with TemporaryDirectory() as folder:
        result = toolchain.verilate(Path(folder), core, toolchain.HARNESS, ["--lint-only", "-Wall"])
    return result.stdout if result.returncode else ""


if __name__ == "__main__":
    try:
        sys.exit(complaints(SHIPPED) or complaints(_TERNARY) or 0)
    except CoreError as error:
        sys.exit(str(error))
