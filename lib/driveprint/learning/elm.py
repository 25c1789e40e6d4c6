"""The extreme learning machine: a random hidden layer, and output weights by least squares.

Equations are numbered as in del Campo et al.'s paper on the OS-ELM platform.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.fixed_point import quantize_hidden, quantize_inputs, quantize_weights
from driveprint.learning.network import Network
from driveprint.learning.normal_equations import LinearModel, Matrix

# Leaves room for scaled inputs up to 16, which lie millions of spreads from the centre.
_INPUT_FRACTION_BITS = 11
# The logarithm and tanh run in float32, several times faster. That would magnify the last bit of a
# sum, which depends on the chunk's size; on these grids, sums in float64 are exact instead.
_WEIGHT_GRID = 2.0**-16
# In these units no logarithm is below 16, where float32 has steps of 2**-19 or more.
_LOGARITHM_OF_ONE = np.array(16, np.float32)
_ONE, _FARTHEST = np.array(np.exp(16.0)), np.array(1e38)
_LINEAR_SPREADS = 2.0
_NARROW_TABLE, _WORTH_A_BUFFER = 16, 8192


class InputScale(NamedTuple):
    """Standardises, then takes a logarithm, so that far values do not saturate every neuron."""

    centres: Matrix
    gains: Matrix

    @classmethod
    def of(cls, inputs: Matrix) -> "InputScale":
        centres, spreads = inputs.mean(axis=0), inputs.std(axis=0)
        sizes = np.where(centres == 0, 1, np.abs(centres))
        # An input that has not moved yet is measured against its own size.
        spreads = np.where(spreads > 1e-12 * np.abs(centres), spreads, sizes)
        return cls(centres, _ONE / (_LINEAR_SPREADS * spreads))

    def apply(self, inputs: Matrix) -> Matrix:
        # Column-major, so that NumPy's inner loops run down the rows and not across a few inputs.
        order: Any = "F" if len(self.centres) < _NARROW_TABLE else "C"
        offsets: Matrix = np.subtract(inputs, self.centres, order=order)
        offsets *= self.gains
        sizes = np.abs(offsets)
        sizes += _ONE
        logarithms = np.minimum(sizes, _FARTHEST, out=sizes).astype(np.float32)
        np.log(logarithms, logarithms)
        logarithms -= _LOGARITHM_OF_ONE
        np.copysign(logarithms, offsets, offsets)
        return offsets


class RandomLayer(NamedTuple):
    """Equation 2 as tanh(a), which is 2 sigmoid(2a) - 1: the same fit, from far tamer sums."""

    weights: NDArray[Any]
    biases: NDArray[Any]

    @classmethod
    def draw(cls, inputs: int, neurons: int, seed: int) -> "RandomLayer":
        """Gentle and steep neurons mixed, for inputs whose spread is about 1."""
        chance = np.random.default_rng(seed)
        gains = np.exp(chance.uniform(np.log(0.3), np.log(1 + 4 / inputs), neurons))
        weights = chance.standard_normal((inputs, neurons)) * gains / np.sqrt(inputs)
        parts = _LINEAR_SPREADS * weights, chance.uniform(-1.5, 1.5, neurons) * gains
        return cls(*(np.rint(part / _WEIGHT_GRID) * _WEIGHT_GRID for part in parts))

    def with_constant(self) -> "RandomLayer":
        """With one more neuron, saturated at exactly 1, whose output weight is the intercept."""
        return RandomLayer(np.pad(self.weights, ((0, 0), (0, 1))), np.append(self.biases, 40.0))

    def activate(self, inputs: Matrix) -> Matrix:
        """H of equation 4."""
        sums: Matrix = inputs.dot(self.weights)
        sums += self.biases
        if sums.size < _WORTH_A_BUFFER:
            narrow = sums.astype(np.float32)
            return np.tanh(narrow, narrow).astype(sums.dtype)
        return np.tanh(sums, sums, dtype=np.float32)


def solve_batch(activations: Matrix, targets: Matrix, ridge: float = 0.0) -> LinearModel:
    """Equation 6 by singular values, with an intercept. Without a ridge it is the pseudoinverse."""
    means, target_means = activations.mean(axis=0), targets.mean(axis=0)
    neurons = len(means)
    weights = np.linalg.lstsq(
        np.vstack((activations - means, np.sqrt(ridge) * np.eye(neurons))),
        np.vstack((targets - target_means, np.zeros((neurons, len(target_means))))),
    )[0].astype(np.float64)
    return LinearModel(weights, target_means - means @ weights)


@dataclass(frozen=True)
class FixedPointELM:
    """A `Network` for the core, with the host's share of the work before and after it."""

    scale: InputScale
    network: Network
    accumulator_fraction_bits: int
    intercepts: Matrix

    @classmethod
    def of(
        cls, scale: InputScale, layer: RandomLayer, output: LinearModel, bits: int
    ) -> "FixedPointELM":
        # The core's table holds sigmoid(a) - 1/2, which is tanh(a / 2) / 2.
        hidden = quantize_hidden(2 * layer.weights, 2 * layer.biases, _INPUT_FRACTION_BITS)
        weights, shift = quantize_weights(2 * output.weights, bits)
        network = Network(hidden, weights)
        return cls(scale, network, shift + hidden.activation_bits, output.intercepts)

    def encode(self, inputs: ArrayLike) -> NDArray[np.int16]:
        """What the core is given for these rows."""
        scaled = self.scale.apply(np.asarray(inputs, dtype=np.float64))
        return quantize_inputs(scaled, _INPUT_FRACTION_BITS)

    def decode(self, accumulators: NDArray[np.int64]) -> Matrix:
        """The model's outputs, from the core's."""
        return accumulators * 2.0**-self.accumulator_fraction_bits + self.intercepts
