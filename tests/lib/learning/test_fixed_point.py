import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.learning.errors import LearningError
from driveprint.learning.fixed_point import quantize_hidden, quantize_inputs, quantize_weights


def test_inputs_round_and_saturate():
    assert quantize_inputs([0.26, -0.26, 1e9, -np.inf], 2, bits=10).tolist() == [1, -1, 511, -511]


def test_a_missing_input_does_not_become_zero():
    with pytest.raises(LearningError, match="NaN"):
        quantize_inputs([np.nan], 8)


@given(st.integers(2, 32), st.floats(1e-9, 1e9))
def test_weights_fill_their_word_without_overflow(bits, size):
    weights = np.array([size, -size, size / 3])
    integers, shift = quantize_weights(weights, bits)
    assert 2 ** (bits - 2) - 1 <= np.abs(integers).max() < 2 ** (bits - 1)
    assert np.abs(integers - weights * 2.0**shift).max() <= 0.5


def test_the_hidden_layer_stays_within_a_step_of_the_sigmoid():
    chance = np.random.default_rng(0)
    x, weights, biases = (chance.normal(size=shape) for shape in ((500, 8), (8, 32), 32))
    activations = quantize_hidden(weights, biases, 12).activate(quantize_inputs(x, 12))
    assert (
        np.abs(activations / 1024 + 0.5 - 1 / (1 + np.exp(-x @ weights - biases))).max() < 1 / 256
    )


def test_two_bit_weights_are_ternary():
    assert quantize_hidden([[4, -4, 0]], [1, 2, 3], 10, 2).weights.tolist() == [[1, -1, 0]]


def test_a_layer_too_steep_for_its_words_is_refused():
    with pytest.raises(LearningError, match="4 more bits"):
        quantize_hidden([[4]], [0], input_fraction_bits=4, weight_bits=2)
