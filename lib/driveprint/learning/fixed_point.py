"""From floating point to the core's integers.

An integer with `fraction_bits` stands for integer / 2**`fraction_bits`. An activation has
`HiddenLayer.activation_bits` of them, and stands for sigmoid - 1/2.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.errors import LearningError
from driveprint.learning.network import ACTIVATION_BITS, SIGMOID_SPAN, HiddenLayer, Network
from driveprint.learning.normal_equations import LinearModel, Matrix

INPUT_BITS = 16
HIDDEN_WEIGHT_BITS = 16
OUTPUT_WEIGHT_BITS = 18
_BIAS_BITS = 31


class ScaledWeights(NamedTuple):
    """Each integer stands for itself divided by 2**`shift`."""

    integers: NDArray[np.int32]
    shift: int


class CoreModel(msgspec.Struct, frozen=True, eq=False):
    """A fitted ELM in the core's integers, with the scale and intercepts that the host applies."""

    network: Network
    shift: int
    intercepts: NDArray[np.float32]

    @classmethod
    def of(
        cls, hidden: HiddenLayer, output: LinearModel, bits: int = OUTPUT_WEIGHT_BITS
    ) -> "CoreModel":
        """From an output layer that was fitted on `hidden.activate`, with weights of `bits`."""
        weights, shift = quantize_weights(output.weights, bits)
        # Single precision keeps the last bits of a solver's rounding out of the model's id.
        return cls(Network(hidden, weights), shift, output.intercepts.astype(np.float32))

    @classmethod
    def constant(cls, hidden: HiddenLayer, outputs: Sequence[float]) -> "CoreModel":
        """One that gives the same outputs for any inputs."""
        weights = np.zeros((len(hidden.biases), len(outputs)))
        return cls.of(hidden, LinearModel(weights, np.array(outputs)))

    def output_layer(self) -> LinearModel:
        """The weights and intercepts in floating point, for `network.hidden.activate`."""
        weights = np.ldexp(self.network.output_weights, -self.shift)
        return LinearModel(weights, self.intercepts.astype(np.float64))

    def decode(self, answer: NDArray[np.int64]) -> Matrix:
        """The model's outputs, from the core's."""
        return np.ldexp(answer, -self.shift) + self.intercepts


def quantize_inputs(
    values: ArrayLike, fraction_bits: int, bits: int = INPUT_BITS
) -> NDArray[np.int16]:
    """Round to words of `bits`, saturating. What stands in for NaN is the caller's decision."""
    scaled = np.rint(np.ldexp(np.asarray(values, dtype=np.float64), fraction_bits))
    if np.isnan(scaled).any():
        raise LearningError("an input is NaN: leave the row out, or fill the gap")
    largest = _largest_word(bits, at_most=16)
    return np.array(scaled.clip(-largest, largest), dtype=np.int16)


def quantize_hidden(
    weights: ArrayLike,
    biases: ArrayLike,
    input_fraction_bits: int,
    weight_bits: int = HIDDEN_WEIGHT_BITS,
    activation_bits: int = ACTIVATION_BITS,
) -> HiddenLayer:
    """The layer sigmoid(x · `weights` + `biases`), for x from `quantize_inputs`.

    With `weight_bits` 2, weights of 0 and ± a power of two become exactly 0 and ±1.
    """
    weight_shift = min(
        _finest_shift(weights, _largest_word(weight_bits, at_most=16)),
        _finest_shift(biases, _largest_word(_BIAS_BITS, at_most=32)) - input_fraction_bits,
    )
    sum_fraction_bits = input_fraction_bits + weight_shift
    shift = sum_fraction_bits - (activation_bits - int(math.log2(SIGMOID_SPAN)))
    if shift < 0:
        raise LearningError(
            "the hidden layer is too steep for its word lengths: "
            f"give the inputs or the weights {-shift} more bits"
        )
    return HiddenLayer(
        _rounded(weights, weight_shift).astype(np.int16),
        _rounded(biases, sum_fraction_bits),
        shift,
        activation_bits,
    )


def random_hidden_layer(
    inputs: int, neurons: int, input_fraction_bits: int, seed: int = 0
) -> HiddenLayer:
    """A layer for inputs from -1 to 1, with each neuron steepest somewhere in that range."""
    chance = np.random.default_rng(seed)
    weights = chance.normal(0, 4 / math.sqrt(inputs), (inputs, neurons))
    biases = -(weights * chance.uniform(-1, 1, weights.shape)).sum(axis=0)
    return quantize_hidden(weights, biases, input_fraction_bits)


def quantize_weights(weights: ArrayLike, bits: int = OUTPUT_WEIGHT_BITS) -> ScaledWeights:
    """Words of `bits` with one shift for them all: the largest shift at which none overflows."""
    shift = _finest_shift(weights, _largest_word(bits, at_most=32))
    return ScaledWeights(_rounded(weights, shift), shift)


def _largest_word(bits: int, at_most: int) -> int:
    if not 2 <= bits <= at_most:
        raise LearningError(f"a word of {bits} bits is not possible here: take 2 to {at_most}")
    return (1 << bits - 1) - 1


def _finest_shift(values: ArrayLike, largest_word: int) -> int:
    largest = float(np.abs(np.asarray(values, dtype=np.float64)).max(initial=0))
    if not math.isfinite(largest):
        raise LearningError("a weight is NaN or infinite: train the model again")
    return math.floor(math.log2(largest_word) - math.log2(largest or 1))


def _rounded(values: ArrayLike, shift: int) -> NDArray[np.int32]:
    return np.array(np.rint(np.ldexp(np.asarray(values, np.float64), shift)), dtype=np.int32)
