"""The core's register map: the one source of the RTL's constants and the driver's."""

from enum import IntEnum

EVERY_COLUMN = -1


class Register(IntEnum):
    """Byte addresses of 32-bit registers."""

    BUSY = 0x00
    """Reads 1 while an inference is under way."""
    SWITCH = 0x04
    """A write makes the staged model active between two inferences. Reads 1 until then."""
    FIRST_ROW = 0x08
    """The staged model's first row. A row holds one neuron for each lane."""
    LAST_ROW = 0x0C
    """The staged model's last row."""
    LAST_INPUT = 0x10
    """The staged model's number of inputs, less one."""
    LAST_OUTPUT = 0x14
    """The staged model's number of outputs, less one."""
    SHIFT = 0x18
    """The staged model's right shift before the sigmoid."""
    COLUMN = 0x1C
    """Where weights go: a column for each input, the biases, then a column for each output."""
    NEURON = 0x20
    """The neuron that takes the next weight."""
    WEIGHT = 0x24
    """A write stores a weight and moves on to the next neuron."""


def systemverilog_package() -> str:
    constants = "".join(
        f"  localparam logic [7:0] {register.name} = 8'h{register:02X};\n" for register in Register
    )
    return f"// Generated from {__name__}.\npackage elm_map;\n{constants}endpackage\n"
