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

# Leaves room for scaled inputs up to 16, which lie four million spreads from the centre.
_INPUT_FRACTION_BITS = 11


class InputScale(NamedTuple):
    """Standardises, then compresses by asinh so that far values do not saturate every neuron."""

    centres: Matrix
    spreads: Matrix

    @classmethod
    def of(cls, inputs: Matrix) -> "InputScale":
        centres, spreads = inputs.mean(axis=0), inputs.std(axis=0)
        sizes = np.where(centres == 0, 1, np.abs(centres))
        # An input that has not moved yet is measured against its own size.
        return cls(centres, np.where(spreads > 1e-12 * np.abs(centres), spreads, sizes))

    def apply(self, inputs: Matrix) -> Matrix:
        # Column-major, so that NumPy's inner loops run down the rows and not across a few inputs.
        scaled: Matrix = np.subtract(inputs, self.centres, order="F")
        scaled /= self.spreads
        return np.arcsinh(scaled, scaled)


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
        return cls(weights, chance.uniform(-1.5, 1.5, neurons) * gains)

    def with_constant(self) -> "RandomLayer":
        """With one more neuron, saturated at exactly 1, whose output weight is the intercept."""
        return RandomLayer(np.pad(self.weights, ((0, 0), (0, 1))), np.append(self.biases, 40.0))

    def activate(self, inputs: Matrix) -> Matrix:
        """H of equation 4."""
        sums: Matrix = inputs.dot(self.weights)
        sums += self.biases
        return np.tanh(sums, sums)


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
