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

Singles = NDArray[np.float32]

# Leaves room for scaled inputs up to 16, which lie millions of spreads from the centre.
_INPUT_FRACTION_BITS = 11
_WEIGHT_STEPS = 16
"""Of a typical hidden weight. So few keep a neuron's sum exact in float32, whatever the chunk."""
_LINEAR_SPREADS = 2.0
_NARROW_TABLE = 16
# As arrays, which NumPy takes up faster than Python's numbers.
_ONE, _INPUT_STEPS = np.array(1, np.float32), np.array(2**_INPUT_FRACTION_BITS, np.float32)
_FARTHEST = 1e38


class InputScale(NamedTuple):
    """Standardises, then takes a logarithm, so that far values do not saturate every neuron."""

    centres: Matrix
    gains: Matrix
    """Both are tables of one row, which a single row meets without broadcasting."""

    @classmethod
    def of(cls, inputs: Matrix, weights: Matrix | None = None) -> "InputScale":
        centres = np.average(inputs, 0, weights, keepdims=True)
        spreads = np.sqrt(np.average((inputs - centres) ** 2, 0, weights, keepdims=True))
        sizes = np.where(centres == 0, 1, np.abs(centres))
        # An input that has not moved yet is measured against its own size.
        spreads = np.where(spreads > 1e-12 * np.abs(centres), spreads, sizes)
        return cls(centres, 1 / (_LINEAR_SPREADS * spreads))

    def apply(self, inputs: Matrix) -> Singles:
        """Whole numbers, as the core is given them, and then a 1 for the biases to weigh."""
        # Column-major, so that NumPy's inner loops run down the rows and not across a few inputs.
        order: Any = "F" if inputs.shape[1] < _NARROW_TABLE else "C"
        offsets = np.subtract(inputs, self.centres, order=order)
        offsets *= self.gains
        flat = offsets.ravel("K")
        if not np.vdot(flat, flat) < _FARTHEST:
            offsets = offsets.clip(-_FARTHEST, _FARTHEST)
        signed = offsets.astype(np.float32)
        sizes: Singles = np.abs(signed)
        sizes += _ONE
        np.log(sizes, sizes)
        sizes *= _INPUT_STEPS
        scaled = np.empty((len(inputs), inputs.shape[1] + 1), np.float32, order)
        scaled[:, -1] = _ONE
        np.copysign(np.rint(sizes, sizes), signed, scaled[:, :-1])
        return scaled


class RandomLayer(NamedTuple):
    """Equation 2 as tanh(a), which is 2 sigmoid(2a) - 1: the same fit, from far tamer sums."""

    weights: Singles
    """A row for each neuron, and a column for each input and then for the bias."""

    @classmethod
    def draw(cls, inputs: int, neurons: int, seed: int) -> "RandomLayer":
        """Gentle and steep neurons mixed, for inputs from an `InputScale`."""
        chance, typical = np.random.default_rng(seed), _LINEAR_SPREADS / np.sqrt(inputs)
        gains = np.exp(chance.uniform(np.log(0.3), np.log(1 + 4 / inputs), (neurons, 1)))
        weights = chance.standard_normal((inputs, neurons)).T * gains * typical / _INPUT_STEPS
        biases = chance.uniform(-1.5, 1.5, (neurons, 1)) * gains
        step = np.exp2(np.rint(np.log2(typical))) / _WEIGHT_STEPS / _INPUT_STEPS
        return cls((np.rint(np.hstack((weights, biases)) / step) * step).astype(np.float32))

    def activate(self, inputs: Singles) -> Singles:
        """H of equation 4, column-major."""
        sums: Singles = self.weights.dot(inputs.T)
        return np.tanh(sums, sums).T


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
        hidden = quantize_hidden(
            2 * _INPUT_STEPS * layer.weights[:, :-1].T,
            2 * layer.weights[:, -1],
            _INPUT_FRACTION_BITS,
        )
        weights, shift = quantize_weights(2 * output.weights, bits)
        network = Network(hidden, weights)
        return cls(scale, network, shift + hidden.activation_bits, output.intercepts)

    def encode(self, inputs: ArrayLike) -> NDArray[np.int16]:
        """What the core is given for these rows."""
        return quantize_inputs(self.scale.apply(np.asarray(inputs, dtype=np.float64))[:, :-1], 0)

    def decode(self, accumulators: NDArray[np.int64]) -> Matrix:
        """The model's outputs, from the core's."""
        return accumulators * 2.0**-self.accumulator_fraction_bits + self.intercepts
