"""Functions that run inside the simulator, and compare the core with the model."""

import itertools
import sys

import numpy as np
import pytest

from driveprint.errors import CoreError
from driveprint.learning.network import HiddenLayer, Network
from driveprint_hdl.driver import Driver
from driveprint_hdl.memory_layout import hidden_columns, output_columns
from driveprint_hdl.presets import Topology
from driveprint_hdl.registers import Command, Register
from driveprint_hdl.row_allocator import RowAllocator
from driveprint_hdl.stimuli import random_inputs, random_network


def agree(driver, network, inputs):
    right = network.evaluate(inputs)
    np.testing.assert_array_equal(driver.infer(network, inputs), right)
    np.testing.assert_array_equal(driver.classify(network, inputs), right.argmax(axis=1))


def everything(core, argv):
    random_topologies(core, int(argv[0]))
    extremes(core)
    whole_table(core)
    random_topologies(Driver(core.bus), 1)  # through the registers alone
    print("exact")


def briefly(core, argv):
    """For a netlist, which simulates slowly."""
    build = core.parameters
    network = random_network(build, Topology(build.inputs, min(build.neurons, 32), build.outputs))
    inputs = random_inputs(build, 12, build.inputs)
    inputs[0], inputs[1] = -(1 << build.input_bits - 1), (1 << build.input_bits - 1) - 1
    agree(core, network, inputs)
    agree(Driver(core.bus), random_network(build, Topology(3, 3, 2)), inputs[:2, :3])
    print("exact")


def in_every_part_of_the_memories(core, argv):
    """For a large netlist: a few neurons at rows that set each address bit, with every column."""
    build = core.parameters
    firsts = [0, *(1 << bit for bit in range(3, (build.rows - 1).bit_length())), build.rows - 4]
    loaded = []
    for seed, first in enumerate(firsts):
        # Taking the rows before `first` makes the driver load the next network there.
        core._allocator = RowAllocator(build.rows)
        core._allocator.add("taken", range(first))
        network = random_network(build, Topology(build.inputs, 4, build.outputs), seed)
        core.infer(network, random_inputs(build, 0, build.inputs))
        loaded.append((network, range(first, first + 4)))
    for seed, (network, rows) in enumerate(loaded):
        core._allocator.add((network.id, 0), rows)
        inputs = random_inputs(build, 2, build.inputs, seed) >> np.array([[0], [seed]], np.int16)
        np.testing.assert_array_equal(core.infer(network, inputs), network.evaluate(inputs))
    core.verify(network)
    agree(Driver(core.bus), random_network(build, Topology(3, 3, 2)), inputs[:, :3])
    print("exact")


def random_topologies(core, count):
    """Several times what the memories hold, so that networks are evicted and loaded again."""
    build, random = core.parameters, np.random.default_rng(1)
    most = build.inputs, min(build.neurons, 700), 2 * build.outputs + 1
    shapes = [Topology(1, 1, 1), Topology(build.inputs, build.neurons, build.outputs)]
    shapes += [Topology(*random.integers(1, most, endpoint=True)) for _ in range(count)]
    networks = [random_network(build, shape, seed) for seed, shape in enumerate(shapes)]
    for seed, network in enumerate(networks + networks[:-4:-1]):
        agree(core, network, random_inputs(build, 4, len(network.hidden.weights), seed))


def extremes(core):
    """The largest sums of either sign at full capacity, with the least and greatest shifts."""
    build = core.parameters

    def ends(bits):
        return -(1 << bits - 1), (1 << bits - 1) - 1

    inputs = np.repeat([*ends(build.input_bits), 0], build.inputs).reshape(3, -1).astype(np.int16)
    output_weights = np.resize(ends(build.output_weight_bits), build.outputs).astype(np.int32)
    wide = (np.arange(build.inputs) < build.multiplied_inputs)[:, None]
    weights = [np.where(wide, end, np.sign(end)) for end in ends(build.hidden_weight_bits)]
    shifts = 0, build.largest_shift - build.activation_bits, build.largest_shift, 63
    for (weight, bias), shift in zip(
        itertools.product(weights, ends(build.bias_bits)), shifts, strict=True
    ):
        for chosen in {0, shift}:
            hidden = HiddenLayer(
                np.full((build.inputs, build.neurons), weight, np.int16),
                np.full(build.neurons, bias, np.int32),
                chosen,
                build.activation_bits,
            )
            agree(core, Network(hidden, np.tile(output_weights, (build.neurons, 1))), inputs)


def whole_table(core):
    """Every step of the sigmoid, and those beyond its ends."""
    build = core.parameters
    half = 1 << build.activation_bits - 1
    for bias in (-half, half - 1):
        hidden = HiddenLayer(
            np.ones((1, 1), np.int16), np.array([bias], np.int32), 0, build.activation_bits
        )
        network = Network(hidden, np.ones((1, 1), np.int32))
        inputs = np.arange(-half, half, dtype=np.int16)[:, None]
        np.testing.assert_array_equal(core.infer(network, inputs), network.evaluate(inputs))


def batches_and_ties(core, argv):
    network = random_network(core.parameters, Topology(8, 32, 11))
    for rows in (0, 1, 5000):
        agree(core, network, random_inputs(core.parameters, rows, 8))
    network = random_network(core.parameters, Topology(2, 4, 2))
    twice = Network(network.hidden, np.tile(network.output_weights, 2))
    agree(core, twice, random_inputs(core.parameters, 50, 2))
    print("exact")


def residents(core, argv):
    """Prints the cycles that one row through each network takes, in the first and second round."""
    shapes = [Topology.parse(text) for text in argv]
    networks = [random_network(core.parameters, shape) for shape in shapes]
    for _ in range(2):
        before = core.cycles
        for shape, network in zip(shapes, networks, strict=True):
            inputs = random_inputs(core.parameters, 1, shape.inputs)
            np.testing.assert_array_equal(core.infer(network, inputs), network.evaluate(inputs))
        print(core.cycles - before)


def retrained(core, argv):
    """Prints the cycles of a full load, and of one that shares the last one's hidden layer."""
    build = core.parameters
    first, other = (random_network(build, Topology(32, build.neurons, 2), seed) for seed in (0, 1))
    inputs = random_inputs(build, 1, 32)
    for network in (first, Network(first.hidden, other.output_weights), other):
        before = core.cycles
        agree(core, network, inputs)
        print(core.cycles - before)


def erasure(core, argv):
    """Goes round the driver, to see what the memories still hold."""
    build, bus = core.parameters, core.bus
    network = random_network(build, Topology(build.inputs, build.neurons, build.outputs))
    inputs = random_inputs(build, 3, build.inputs)

    def outputs_of_all_rows():
        for register, value in (
            (Register.FIRST_ROW, 0),
            (Register.LAST_ROW, build.rows - 1),
            (Register.LAST_INPUT, build.inputs - 1),
            (Register.LAST_OUTPUT, build.outputs - 1),
            (Register.SHIFT, 0),
            (Register.MODE, 0),
            (Register.COMMAND, Command.START),
        ):
            bus.write(register, value)
        reply = np.empty((len(inputs), build.outputs), np.int64)
        bus.stream(inputs, reply)
        bus.write(Register.COMMAND, Command.STOP)
        bus.read(Register.STATUS)
        return reply

    core.infer(network, inputs)
    assert outputs_of_all_rows().all()
    core.clear()
    assert not outputs_of_all_rows().any()

    # With output weights of 1, an output is the sum of the activations, which shows the rest.
    bus.write(Register.COLUMN, build.inputs + 1)
    bus.write(Register.NEURON, 0)
    for _ in range(build.neurons):
        bus.write(Register.WEIGHT, 1)
    blank = HiddenLayer(0 * network.hidden.weights, 0 * network.hidden.biases, 0)
    assert (outputs_of_all_rows()[:, 0] == blank.activate(inputs).sum(axis=1)).all()
    core.clear()
    agree(core, network, inputs)
    print("erased")


def refusals(core, argv):
    build = core.parameters
    with pytest.raises(CoreError, match="the core holds 64"):
        core.infer(random_network(build, Topology(65, 4, 1)), random_inputs(build, 1, 65))
    with pytest.raises(CoreError, match="refused an access"):
        core.bus.read(0x3FC)
    agree(core, random_network(build, Topology(3, 4, 2)), random_inputs(build, 2, 3))
    print("exact")


def interrupted(core, argv):
    """A program dies with a result held and a switch pending, and the next one carries on."""
    network = random_network(core.parameters, Topology(1, 4, 2))
    inputs = random_inputs(core.parameters, 2, 1)
    agree(Driver(core.bus), network, inputs)
    core.bus.write(Register.INPUT, 0)
    core.bus.write(Register.COMMAND, Command.STOP)
    agree(Driver(core.bus), network, inputs)
    print("exact")


def stopped_core(core, argv):
    core.bus.stream(np.zeros((1, 4), np.int16), np.empty((1, 1), np.int64))


def leave(core, argv):
    print(*argv)
    sys.exit(int(argv[0]))


def readback(core, argv):
    """Any one changed word is found, in every column that the network uses."""
    build, bus = core.parameters, core.bus
    shape = Topology(build.inputs, min(build.neurons, 11), build.outputs)
    network, inputs = random_network(build, shape), random_inputs(build, 2, build.inputs)
    columns = hidden_columns(network.hidden, build) | output_columns(network.output_weights, build)
    for column, words in columns.items():
        core.verify(network)
        neuron = column % shape.neurons
        bus.write(Register.COLUMN, column)
        bus.write(Register.NEURON, neuron)
        bus.write(Register.WEIGHT, words[neuron] ^ 1)
        with pytest.raises(CoreError, match=f"in column {column} of neuron {neuron}:"):
            core.verify(network)
    agree(core, network, inputs)
    with pytest.raises(CoreError, match="refused an access"):
        bus.read(Register.WEIGHT)  # while a model is active
    core.clear()
    bus.write(Register.NEURON, 1)
    assert bus.read(Register.WEIGHT) == 0  # of every column
    print("verified")
