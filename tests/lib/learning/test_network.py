import numpy as np
import pytest

from driveprint.learning.network import HiddenLayer, Network, sigmoid_table


@pytest.mark.parametrize("weight_bits", [2, 8, 16])
@pytest.mark.parametrize("shift", [0, 1, 7, 24, 40, 63, 5000])
def test_activations_are_those_of_integer_arithmetic(weight_bits, shift):
    chance, largest = np.random.default_rng(shift), 1 << weight_bits - 1
    weights = chance.integers(-largest, largest, (3, 40))
    biases = chance.integers(-largest, largest, 40) << chance.integers(16, size=40)
    inputs = chance.integers(-(2**15), 2**15, (200, 3)) >> chance.integers(16, size=(200, 1))
    steps = ((inputs @ weights + biases) >> min(shift, 63)).clip(-512, 511)
    hidden = HiddenLayer(weights.astype(np.int16), biases.astype(np.int32), shift)
    assert np.array_equal(hidden.activate(inputs.astype(np.int16)), sigmoid_table()[steps + 512])


@pytest.mark.parametrize("weighted_neurons", [0, 1, 40])
def test_outputs_are_those_of_integer_arithmetic(weighted_neurons):
    chance = np.random.default_rng(weighted_neurons)
    hidden = HiddenLayer(chance.integers(-9, 9, (3, 40), np.int16), np.zeros(40, np.int32), 2)
    weights = chance.integers(1, 2**20, (40, 2), np.int32)
    weights[weighted_neurons:] = 0
    inputs = chance.integers(-99, 99, (2000, 3), np.int16)
    expected = hidden.activate(inputs).astype(np.int64) @ weights
    assert np.array_equal(Network(hidden, weights).evaluate(inputs), expected)
