"""How many clock cycles an inference takes: by formula, and measured in simulation."""

import json
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from driveprint.errors import CoreError
from driveprint_hdl import simulation, simulators, toolchain
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import Topology, preset
from driveprint_hdl.stimuli import random_inputs, random_network

if TYPE_CHECKING:
    from driveprint_hdl.sim.bus import SimulatedCore

_FIXED_STAGES, _DEEP_STAGES = 8, 4
_PACKET_ROWS = 5


class Cycles(NamedTuple):
    latency: int
    """From the handshake of an inference's first input beat to that of its last output beat."""
    interval: int
    """Between the results of a packet's inferences."""


def cost(inputs: int, neurons: int, outputs: int) -> tuple[int, int]:
    """The latency in cycles and the multipliers of the `small` core built for this topology."""
    topology = Topology(inputs, neurons, outputs)
    core = preset("small", topology)
    return expected(core, topology).latency, core.multipliers


def expected(core: Parameters, topology: Topology) -> Cycles:
    """By formula. A deep pipeline's interval is longer if it has more stages than rows to fill."""
    rows = -(-topology.neurons // core.lanes)
    input_beats = -(-topology.inputs // core.inputs_per_beat)
    output_beats = -(-topology.outputs // core.outputs_per_beat)
    tree_levels = (core.inputs - 1).bit_length() + (core.lanes - 1).bit_length()
    stages = tree_levels + _FIXED_STAGES + _DEEP_STAGES * core.deep_pipeline
    return Cycles(
        latency=input_beats - 1 + rows + stages + output_beats - 1,
        interval=max(rows, input_beats + 1 + core.deep_pipeline, output_beats + 1),
    )


def measured(core: Parameters, topology: Topology) -> tuple[Cycles, Cycles]:
    """Simulated cycles for reading all outputs, and for the class alone. Checks the results too."""
    # Icarus compiles at once, which matters more here than its speed.
    compiler = simulators.icarus if toolchain.HAS_ICARUS else simulators.verilator
    simulator = simulation.ensure_built(core, compiler)
    outputs, class_ = json.loads(
        simulation.call(f"{__name__}:_measure", [str(topology)], simulator)
    )
    return Cycles(*outputs), Cycles(*class_)


def _measure(core: "SimulatedCore", argv: list[str]) -> None:
    topology = Topology.parse(argv[0])
    network = random_network(core.parameters, topology)
    rows = random_inputs(core.parameters, _PACKET_ROWS, topology.inputs)
    outputs = network.evaluate(rows)
    found = []
    for evaluate, right in ((core.infer, outputs), (core.classify, outputs.argmax(axis=1))):
        packet_cycles = []
        for count in (1, _PACKET_ROWS - 1, _PACKET_ROWS):
            if not np.array_equal(evaluate(network, rows[:count]), right[:count]):
                raise CoreError("The core disagrees with the model.")
            packet_cycles.append(core.bus.packet_cycles)
        found.append(Cycles(packet_cycles[0], packet_cycles[2] - packet_cycles[1]))
    print(json.dumps(found))
