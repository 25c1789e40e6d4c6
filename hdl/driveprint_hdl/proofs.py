"""Proves the bus rules and the atomic update for all time, by induction in Yosys's SAT solver."""

from pathlib import Path
from tempfile import TemporaryDirectory

from driveprint_hdl import sources, synthesis
from driveprint_hdl.parameters import Parameters

# The control logic is the same at any size, and narrow words keep the multipliers tractable.
PROVED_BUILD = Parameters(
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
_MAX_INDUCTION_STEPS = 6


def proof_failure(rtl: sources.Sources | None = None) -> str:
    """Why `rtl`, a build with the parameters `PROVED_BUILD`, is not proved; empty if it is."""
    design = (rtl or sources.rtl(PROVED_BUILD)) | sources.read("formal/*.sv")
    script = (
        "prep -flatten -top elm_bus_rules; memory_map; async2sync; chformal -lower; opt -fast; "
        f"sat -tempinduct -maxsteps {_MAX_INDUCTION_STEPS} -set-assumes -prove-asserts -verify"
    )
    with TemporaryDirectory() as folder:
        result = synthesis.yosys(design, script, Path(folder), formal=True)
    return result.stdout if result.returncode else ""
