"""The register map as a SystemVerilog package, a C header and Markdown tables."""

from driveprint_hdl.parameters import Parameters
from driveprint_hdl.registers import (
    BIT_FIELDS,
    BUILD_REGISTERS,
    CORE_ID,
    EXTENDED_CORE_ID,
    EXTENDED_PARAMETERS,
    Command,
    Register,
    build_names,
    core_id,
)

_ORIGIN = "Generated from Driveprint's register map."
_BUILD = {f"BUILD_{name.upper()}": offset for name, offset in BUILD_REGISTERS.items()}


def systemverilog_package() -> str:
    offsets = {r.name: int(r) for r in Register if r is not Register.BUILD} | _BUILD
    numbers = {f"COMMAND_{command.name}": int(command) for command in Command}
    for bits in BIT_FIELDS:
        numbers |= {f"{bits.__name__.upper()}_{bit.name}": int(bit) for bit in bits}
        numbers[f"{bits.__name__.upper()}_BITS"] = len(bits)
    return _lines(
        f"// {_ORIGIN}",
        "package elm_map;",
        f"  localparam logic [31:0] CORE_ID = 32'h{CORE_ID:08X};",
        f"  localparam logic [31:0] EXTENDED_CORE_ID = 32'h{EXTENDED_CORE_ID:08X};",
        *(f"  localparam logic [11:0] {name} = 12'h{at:03X};" for name, at in offsets.items()),
        *(f"  localparam int {name} = {number};" for name, number in numbers.items()),
        "endpackage",
    )


def c_header(core: Parameters) -> str:
    values = ", ".join(str(int(getattr(core, name))) for name in build_names(core_id(core)))
    groups = [
        [("CORE_ID", f"{core_id(core):#010x}u", "")],
        [(name, str(value), "") for name, value in core.for_hdl().items()],
        [("BUILD_VALUES", f"{{{values}}}", "what the BUILD registers read")],
        [(f"REG_{r.name}", f"{r:#05x}u", f"{r.access}: {r.meaning}") for r in Register],
        [(f"REG_{name}", f"{offset:#05x}u", "") for name, offset in _BUILD.items()],
        [(f"COMMAND_{c.name}", f"{c:d}u", c.meaning) for c in Command],
        *(
            [(f"{bits.__name__.upper()}_{b.name}", f"(1u << {b:d})", b.meaning) for b in bits]
            for bits in BIT_FIELDS
        ),
    ]
    lines = [f"/* {_ORIGIN} Registers are 32 bits wide; offsets are in bytes. */"]
    lines += ["#ifndef DRIVEPRINT_ELM_H", "#define DRIVEPRINT_ELM_H", ""]
    for group in groups:
        for name, value, meaning in group:
            lines.append(f"#define ELM_{name} {value}" + (f" /* {meaning} */" if meaning else ""))
        lines.append("")
    return _lines(*lines, "#endif")


def markdown_tables() -> str:
    return _lines(
        "| Offset | Register | Access | Meaning |",
        "|---|---|---|---|",
        *(f"| {r:#05x} | `{r.name}` | {r.access} | {r.meaning} |" for r in Register),
        "",
        "| Field | Value | Meaning |",
        "|---|---|---|",
        *(f"| `COMMAND_{c.name}` | {c:d} | {c.meaning} |" for c in Command),
        *(
            f"| `{bits.__name__.upper()}_{bit.name}` | bit {bit:d} | {bit.meaning} |"
            for bits in BIT_FIELDS
            for bit in bits
        ),
        "",
        "The `BUILD` registers, in order: "
        + ", ".join(f"`{name.upper()}`" for name in BUILD_REGISTERS)
        + f". Only an extended build has the last {len(EXTENDED_PARAMETERS)}.",
    )


def _lines(*lines: str) -> str:
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(markdown_tables(), end="")
