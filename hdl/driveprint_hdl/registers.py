"""The register map: the one source of the RTL, the driver, the C header and the docs."""

from __future__ import annotations

from dataclasses import fields
from enum import IntEnum

from driveprint_hdl.parameters import SHIPPED, Parameters

CORE_ID = 0x454C4D01
"""ELM in ASCII, then the map's version."""
EXTENDED_CORE_ID = 0x454C4D02
"""Of a build that uses one of `EXTENDED_PARAMETERS`. No other has their BUILD registers."""
EXTENDED_PARAMETERS = ("wide_inputs", "ternary_per_word", "deep_pipeline", "readback")


class _DocumentedEnum(IntEnum):
    meaning: str
    access: str

    def __new__(cls, value: int, meaning: str = "", access: str = "") -> _DocumentedEnum:
        member = int.__new__(cls, value)
        member._value_, member.meaning, member.access = value, meaning, access
        return member


class Register(_DocumentedEnum):
    """Byte offsets of 32-bit registers."""

    ID = 0x000, f"{CORE_ID:#010x}, or {EXTENDED_CORE_ID:#010x} in an extended build", "R"
    STATUS = 0x004, "The STATUS bits", "R"
    COMMAND = 0x008, "One of the COMMAND values", "W"
    EVENTS = 0x00C, "The EVENT bits; writing 1 to a bit clears it", "RW"
    INTERRUPTS = 0x010, "The EVENT bits that raise the interrupt", "RW"
    FIRST_ROW = 0x020, "The staged model's first row; a row holds a neuron for each lane", "W"
    LAST_ROW = 0x024, "Its last row", "W"
    LAST_INPUT = 0x028, "Its number of inputs, less one", "W"
    LAST_OUTPUT = 0x02C, "Its number of outputs, less one", "W"
    SHIFT = 0x030, "Its right shift before the sigmoid", "W"
    MODE = 0x034, "Its MODE bits", "W"
    COLUMN = (
        0x040,
        "Where weights go: input i is i, the biases are INPUTS, output j is INPUTS + 1 + j, "
        "and INPUTS + 1 + OUTPUTS is every column",
        "W",
    )
    NEURON = 0x044, "The neuron that takes the next weight: row * LANES + lane", "W"
    WEIGHT = (
        0x048,
        "Stores a weight and moves on to the next neuron. With READBACK, and no model active, "
        "a read gives the bits that are stored at COLUMN and NEURON",
        "RW",
    )
    BUILD = 0x080, "The parameters that the core was built with, one a register", "R"
    INPUT = 0x400, "Input i is at + 4i; writing the model's last input starts an inference", "W"
    OUTPUT = 0x800, "Output j is at + 8j, as a signed 64-bit word with its low half first", "R"


class Command(_DocumentedEnum):
    START = 1, "Make the staged model active, once the packets that have begun are answered"
    STOP = 2, "Likewise, but leave no model active"
    RELEASE = 3, "Let go of the result in OUTPUT"


class _Bit(_DocumentedEnum):
    @property
    def mask(self) -> int:
        return 1 << self


class Status(_Bit):
    RUNNING = 0, "A model is active"
    SWITCHING = 1, "START or STOP has not yet taken effect"
    BUSY = 2, "A packet has begun, or an inference or its result is in the core"
    RESULT = 3, "OUTPUT holds a result"


class Event(_Bit):
    DONE = 0, "A packet's last result has left, or OUTPUT has a new result"
    SWITCHED = 1, "START or STOP has taken effect"
    SHORT_PACKET = 2, "TLAST came before an inference's last beat; the missing inputs were 0"


class Mode(_Bit):
    CLASSIFY = 0, "The result is one word: the index of the first highest output"
    REGISTERS = 1, "Inferences use INPUT and OUTPUT instead of the streams"


BIT_FIELDS = (Status, Event, Mode)
BUILD_REGISTERS = {field.name: Register.BUILD + 4 * i for i, field in enumerate(fields(Parameters))}


def build_names(identifier: int) -> list[str]:
    """The parameters that have a BUILD register in a core with this ID, in their order."""
    absent = () if identifier == EXTENDED_CORE_ID else EXTENDED_PARAMETERS
    return [name for name in BUILD_REGISTERS if name not in absent]


def core_id(core: Parameters) -> int:
    """What the ID register of this build reads."""
    extended = any(getattr(core, name) != getattr(SHIPPED, name) for name in EXTENDED_PARAMETERS)
    return EXTENDED_CORE_ID if extended else CORE_ID
