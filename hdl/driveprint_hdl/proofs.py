"""Proves the bus rules and the atomic update for all time, by induction in Yosys's SAT solver."""

from pathlib import Path
from tempfile import TemporaryDirectory

from driveprint_hdl import sources, synthesis
from driveprint_hdl.parameters import Parameters

# The control logic is the same at any size, and narrow words keep the multipliers tractable.
PROVED = Parameters(
    inputs=3,
    neurons=6,
    outputs=3,
    lanes=2,
    input_bits=2,
    hidden_weight_bits=2,
    bias_bits=4,
    activation_bits=4,
    output_weight_bits=2,
    inputs_per_beat=1,
    outputs_per_beat=1,
)
_DEEPEST_INDUCTION = 6


def objection(rtl: sources.Sources | None = None) -> str:
    """Why `rtl`, a build with the parameters `PROVED`, is not proved; empty if it is."""
    design = (rtl or sources.rtl(PROVED)) | sources.read("formal/*.sv")
    script = (
        "prep -flatten -top elm_bus_rules; memory_map; async2sync; chformal -lower; opt -fast; "
        f"sat -tempinduct -maxsteps {_DEEPEST_INDUCTION} -set-assumes -prove-asserts -verify"
    )
    with TemporaryDirectory() as folder:
        result = synthesis.yosys(design, script, Path(folder), formal=True)
    return result.stdout if result.returncode else ""
