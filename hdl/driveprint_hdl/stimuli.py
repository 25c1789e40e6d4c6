"""Seeded networks and inputs that exercise a build of the core."""

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.network import HiddenLayer, Network
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import Topology


def random_network(core: Parameters, topology: Topology, seed: int = 0) -> Network:
    """Weights over their whole range, with a shift that saturates some neurons and not others."""
    random = np.random.default_rng(seed)
    inputs, neurons, outputs = topology
    weights = _words(random, core.hidden_weight_bits, (inputs, neurons))
    if core.ternary:
        ternary = weights[core.wide_inputs :]
        ternary[:] = random.integers(-1, 1, ternary.shape, endpoint=True)
    product_bits = core.input_bits + core.hidden_weight_bits - 1
    biases = _words(random, min(core.bias_bits, product_bits), (neurons,))
    shift = max(product_bits - core.activation_bits - 1, 0)
    hidden = HiddenLayer(
        weights.astype(np.int16), biases.astype(np.int32), shift, core.activation_bits
    )
    output_weights = _words(random, core.output_weight_bits, (neurons, outputs))
    return Network(hidden, output_weights.astype(np.int32))


def random_inputs(core: Parameters, rows: int, inputs: int, seed: int = 0) -> NDArray[np.int16]:
    random = np.random.default_rng((seed, 1))
    return _words(random, core.input_bits, (rows, inputs)).astype(np.int16)


def _words(random: np.random.Generator, bits: int, shape: tuple[int, ...]) -> NDArray[np.int64]:
    return random.integers(-(1 << bits - 1), 1 << bits - 1, shape)
