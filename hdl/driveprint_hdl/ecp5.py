"""The open flow for a Lattice ECP5: Yosys's netlist, nextpnr's clock rate, and a bitstream."""

import json
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from driveprint_hdl import ecp5_cells, sources, synthesis, toolchain
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.sources import TOP, Sources

MULTIPLIERS = 72
_NEXTPNR_OPTIONS = (
    *("--45k", "--package", "CABGA381", "--speed", "8", "--seed", "1", "--freq", "120"),
    # The multipliers lie far apart, and the default weights leave their registers further still.
    *("--placer-heap-timingweight", "35", "--placer-heap-critexp", "4"),
    *("--json", "design.json", "--timing-allow-fail"),
    *("--report", "report.json", "--textcfg", "design.config"),
)


class Routed(NamedTuple):
    mhz: float
    bitstream: bytes


def route(core: Parameters) -> Routed:
    """On an LFE5U-45F of speed grade 8, with a register on each of the core's ports."""
    design = _synthesised(core, "design.json")

    def place_and_route(folder: Path) -> Path:
        (folder / "design.json").write_bytes(design)
        routing = synthesis.run_tool("nextpnr-ecp5", "nextpnr_ecp5", _NEXTPNR_OPTIONS, folder)
        toolchain.check(routing, "Routing for ECP5")
        packing = ["--compress", "design.config", "design.bit"]
        toolchain.check(synthesis.run_tool("nextpnr-ecp5", "ecppack", packing, folder), "Packing")
        return _zipped(folder, "report.json", "design.bit")

    cache_key = design, _NEXTPNR_OPTIONS, synthesis.installed("nextpnr-ecp5").version
    with zipfile.ZipFile(toolchain.cached("ecp5-routed", cache_key, place_and_route)) as files:
        (clock,) = json.loads(files.read("report.json"))["fmax"].values()
        return Routed(float(clock["achieved"]), files.read("design.bit"))


def netlist(core: Parameters) -> Sources:
    """The cells that `route` places, with models of them for a simulator."""
    library = synthesis.installed("yosys").locate_file("yowasp_yosys/share/lattice")
    # Those two files hold the logic cells. Yosys has no model of the memory or the multiplier.
    logic = [(library / name).read_text() for name in ("common_sim.vh", "ccu2c_sim.vh")]
    return {
        "logic_cells.v": "`define NO_INCLUDES\n" + "".join(logic),
        "memory_and_multiplier.sv": ecp5_cells.MODELS,
        "netlist.v": _synthesised(core, "netlist.v").decode(),
    }


def largest_fanout(core: Parameters) -> int:
    """The most cell inputs that any one signal but the clock drives."""
    design = json.loads(_synthesised(core, "design.json"))["modules"]["registered"]
    loads = Counter(
        bit
        for cell in design["cells"].values()
        for port, bits in cell["connections"].items()
        if cell["port_directions"][port] == "input"
        for bit in bits
        if isinstance(bit, int) and bit not in design["ports"]["clk"]["bits"]
    )
    return max(loads.values())


def _synthesised(core: Parameters, file: str) -> bytes:
    design = sources.rtl(core) | {"registered.v": _between_registers(core)}
    # The core stays a module until it is mapped, so that the very same cells can be simulated.
    script = (
        f"hierarchy -top registered; setattr -mod -set keep_hierarchy 1 {TOP}; "
        f"synth_ecp5 -top registered {synthesis.memory_option(core)}; "
        f"select {TOP}; splitnets; write_verilog -selected -noattr netlist.v; select -clear; "
        f"setattr -mod -unset keep_hierarchy {TOP}; flatten -noscopeinfo; write_json design.json"
    )

    def synthesise(folder: Path) -> Path:
        toolchain.check(synthesis.yosys(design, script, folder), "Synthesis for ECP5")
        return _zipped(folder, "design.json", "netlist.v")

    cache_key = design, script, synthesis.installed("yosys").version
    with zipfile.ZipFile(toolchain.cached("ecp5", cache_key, synthesise)) as files:
        return files.read(file)


def _zipped(folder: Path, *names: str) -> Path:
    with zipfile.ZipFile(folder / "files.zip", "w", zipfile.ZIP_DEFLATED) as files:
        for name in names:
            files.write(folder / name, name)
    return folder / "files.zip"


def _between_registers(core: Parameters) -> str:
    """The core has more ports than a package has pins: shift them in, and fold them into one."""
    widths = {"input": 0, "output": 0}
    wiring = [".aclk(clk)"]
    for name, direction, bits in sources.ports(core)[1:]:
        wiring.append(f".{name}({direction}s[{widths[direction]} +: {bits}])")
        widths[direction] += bits
    return f"""module registered (input wire clk, input wire in, output wire out);
  reg [{widths["input"] - 1}:0] inputs;
  wire [{widths["output"] - 1}:0] outputs;
  reg [{widths["output"] - 1}:0] folded;
  always @(posedge clk) {{inputs, folded}} <= {{inputs << 1 | in, folded >> 1 ^ outputs}};
  assign out = folded[0];
  {TOP} u_core ({", ".join(wiring)});
endmodule
"""
