"""The Verilog of one build of the core. Every tool, and the export, reads the same text."""

from pathlib import Path
from typing import NamedTuple

from driveprint.learning.network import sigmoid_table
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.register_formats import systemverilog_package

Sources = dict[str, str]
"""Text by file name, in the order of compilation."""

TOP = "driveprint_elm"
PACKAGE = Path(__file__).parent
_CORE_NAMES = {"aclk": "clk_i", "aresetn": "rst_ni", "irq": "interrupt_o"}
_VIVADO_HINTS = {
    "aclk": 'X_INTERFACE_PARAMETER = "ASSOCIATED_BUSIF s_axil:s_axis:m_axis, '
    'ASSOCIATED_RESET aresetn"',
    "irq": 'X_INTERFACE_INFO = "xilinx.com:signal:interrupt:1.0 irq INTERRUPT", '
    'X_INTERFACE_PARAMETER = "SENSITIVITY LEVEL_HIGH"',
}


class Port(NamedTuple):
    name: str
    direction: str
    bits: int


def ports(core: Parameters) -> list[Port]:
    # The payload of each channel, and whether the core receives it.
    channels = {
        "s_axil_aw": ({"addr": 12}, True),
        "s_axil_w": ({"data": 32, "strb": 4}, True),
        "s_axil_b": ({"resp": 2}, False),
        "s_axil_ar": ({"addr": 12}, True),
        "s_axil_r": ({"data": 32, "resp": 2}, False),
        "s_axis_t": ({"data": core.input_beat_bits, "last": 1}, True),
        "m_axis_t": ({"data": core.output_beat_bits, "last": 1}, False),
    }
    found = [Port("aclk", "input", 1), Port("aresetn", "input", 1), Port("irq", "output", 1)]
    for prefix, (payload, received) in channels.items():
        forward, back = ("input", "output") if received else ("output", "input")
        found += [Port(prefix + name, forward, bits) for name, bits in payload.items()]
        found += [Port(f"{prefix}valid", forward, 1), Port(f"{prefix}ready", back, 1)]
    return found


def rtl(core: Parameters) -> Sources:
    return {
        "elm_map.sv": systemverilog_package(),
        "elm_sigmoid_table.sv": _sigmoid_table(core.activation_bits),
        **read("rtl/*.sv"),
        f"{TOP}.v": _top(core),
    }


def read(pattern: str) -> Sources:
    return {file.name: file.read_text(encoding="utf-8") for file in sorted(PACKAGE.glob(pattern))}


def write(sources: Sources, folder: Path) -> None:
    for name, text in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def _sigmoid_table(bits: int) -> str:
    """The model's own table as constants, so that no tool has to compute with real numbers."""
    entries = enumerate(sigmoid_table(bits)[1 << bits - 1 :].tolist())
    cases = "".join(
        f"      {bits - 1}'d{i}: magnitude_o = {bits - 1}'d{entry};\n" for i, entry in entries
    )
    return f"""\
// Generated from Driveprint's model of the core: the positive half of sigmoid - 1/2.
`default_nettype none

module elm_sigmoid_table #(
    parameter int BITS = {bits}
) (
    input  wire  [BITS-2:0] step_i,
    output logic [BITS-2:0] magnitude_o
);
  if (BITS != {bits}) begin : g_other_width
    $error("The sigmoid table was generated for ACTIVATION_BITS = {bits}");
  end

  always_comb
    case (step_i)
{cases}    endcase
endmodule

`default_nettype wire
"""


def _top(core: Parameters) -> str:
    declarations = []
    for name, direction, bits in ports(core):
        hint = f"(* {_VIVADO_HINTS[name]} *)\n    " if name in _VIVADO_HINTS else ""
        width = f"[{bits - 1}:0] " if bits > 1 else ""
        declarations.append(f"    {hint}{direction} wire {width}{name}")
    parameters = [f"      .{name}({value})" for name, value in core.for_hdl().items()]
    wiring = [f"      .{_CORE_NAMES.get(name, name)}({name})" for name, *_ in ports(core)]
    return (
        "// One build of elm_core, in plain Verilog, which Vivado's block design needs for a top.\n"
        f"module {TOP} (\n{_listed(declarations)}\n);\n"
        f"  elm_core #(\n{_listed(parameters)}\n  ) u_core (\n{_listed(wiring)}\n  );\n"
        "endmodule\n"
    )


def _listed(lines: list[str]) -> str:
    return ",\n".join(lines)
