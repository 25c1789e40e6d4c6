"""Named builds of the core. Those for one topology have the paper's 10-bit words."""

import re
from dataclasses import replace
from typing import NamedTuple

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_hdl.parameters import SHIPPED, Parameters

PRESETS = ("small", "fast", "shipped")
_FAST_LANES = 4
_MIN_ROWS = 32
"""A memory made of LUTs is this deep anyway, and the spare rows hold more models."""


class Topology(NamedTuple):
    inputs: int
    neurons: int
    outputs: int

    @classmethod
    def parse(cls, text: str) -> "Topology":
        if not (match := re.fullmatch(r"(\d{1,9})[-–x](\d{1,9})[-–x](\d{1,9})", text.strip())):
            raise CoreError(f"{text!r} is no topology: write inputs-neurons-outputs, as 8-32-11.")
        topology = cls(*map(int, match.groups()))
        for name, count, limit in zip(cls._fields, topology, (256, 16384, 256), strict=True):
            if not 1 <= count <= limit:
                raise CoreError(f"{text} has {count} {name}: a core takes from 1 to {limit}.")
        return topology

    @classmethod
    def of(cls, network: Network) -> "Topology":
        return cls(len(network.hidden.weights), *network.output_weights.shape)

    def __str__(self) -> str:
        return "-".join(map(str, self))


def preset(name: str, topology: Topology) -> Parameters:
    """`small` has one lane and full hidden weights; `fast` has four lanes and ternary ones.

    `shipped`, the core of the RTL back end, is the same for every topology.
    """
    if name == "shipped":
        return SHIPPED
    small = Parameters(
        inputs=topology.inputs,
        neurons=max(topology.neurons, _MIN_ROWS),
        outputs=topology.outputs,
        lanes=1,
        input_bits=10,
        hidden_weight_bits=10,
        bias_bits=20,
        activation_bits=10,
        output_weight_bits=10,
        inputs_per_beat=min(_power_of_two_from(topology.inputs), 64),
        outputs_per_beat=min(_power_of_two_from(topology.outputs), 16),
    )
    if name == "small":
        return small
    return replace(
        small,
        neurons=max(-(-topology.neurons // _FAST_LANES), _MIN_ROWS) * _FAST_LANES,
        lanes=_FAST_LANES,
        hidden_weight_bits=2,
        bias_bits=14,
        ternary=True,
    )


def _power_of_two_from(count: int) -> int:
    return 1 << (count - 1).bit_length()
