"""`python -m driveprint_hdl.lint`: Verilator's lint with all warnings on, and slang's."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from driveprint.errors import CoreError
from driveprint_hdl import sources, toolchain
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import PRESETS, Topology, preset
from driveprint_hdl.simulation import harness_parameters
from driveprint_hdl.simulators import HARNESS

_DEEP: dict[str, Any] = {"deep_pipeline": True, "readback": True}
BUILDS = (
    *(preset(name, Topology(8, 32, 11)) for name in PRESETS),
    preset("small", Topology(1, 1, 1)),
    Parameters(inputs=5, neurons=24, outputs=3, lanes=4, inputs_per_beat=2, outputs_per_beat=2),
    Parameters(9, 64, 3, 1, ternary=True, wide_inputs=2, ternary_per_word=3, **_DEEP),
    Parameters(4, 64, 2, 2, hidden_weight_bits=2, ternary=True, **_DEEP),
    Parameters(3, 64, 2, 1, **_DEEP),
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


def slang_warnings(design: sources.Sources) -> str:
    """What a second front end, which follows the standard more strictly, reports of a design."""
    from pyslang import DiagnosticEngine, TextDiagnosticClient
    from pyslang.ast import Compilation
    from pyslang.syntax import SyntaxTree

    compilation = Compilation()
    for name, text in design.items():
        compilation.addSyntaxTree(SyntaxTree.fromText(text, name))
    engine, client = DiagnosticEngine(compilation.sourceManager), TextDiagnosticClient()
    engine.addClient(client)
    # A cast or a shift that is needless in one build is needed in another.
    engine.setWarningOptions(
        ["none", "default", "extra", "no-useless-cast", "no-shift-count-overflow"]
    )
    for diagnostic in compilation.getAllDiagnostics():
        engine.issue(diagnostic)
    return str(client.getString())


if __name__ == "__main__":
    try:
        sys.exit("".join(warnings(b) + slang_warnings(sources.rtl(b)) for b in BUILDS) or 0)
    except CoreError as error:
        sys.exit(str(error))
