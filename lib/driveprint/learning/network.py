"""A network in the core's integers, and the bit-exact model of the core."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import Protocol
from weakref import WeakValueDictionary

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats, content_id, encode

ACTIVATION_BITS = 10
SIGMOID_SPAN = 16
"""The table covers arguments from -8 to 8; beyond them a neuron saturates."""
_ACTIVATIONS_AT_ONCE = 1 << 16
"""So many stay in the processor's cache."""


@cache
def sigmoid_table(bits: int = ACTIVATION_BITS) -> NDArray[np.int16]:
    """sigmoid - 1/2 as a signed word of `bits`, at the middle of each of 2**`bits` steps."""
    size = 1 << bits
    arguments = (np.arange(size) - size // 2 + 0.5) * SIGMOID_SPAN / size
    centred = np.rint((1 / (1 + np.exp(-arguments)) - 0.5) * size)
    return np.array(np.clip(centred, 1 - size // 2, size // 2 - 1), dtype=np.int16)


class HiddenLayer(msgspec.Struct, frozen=True, eq=False, dict=True, weakref=True):
    """Equation 2: h = table[clip((weights · x + bias) >> shift)], with 0 in the table's middle."""

    weights: NDArray[np.int16]
    """A row for each input, and a column for each neuron."""
    biases: NDArray[np.int32]
    shift: int
    activation_bits: int = ACTIVATION_BITS

    def activate(self, inputs: NDArray[np.int16]) -> NDArray[np.int16]:
        (weights, biases), table = self._in_steps, sigmoid_table(self.activation_bits)
        steps = inputs.astype(weights.dtype) @ weights
        steps += biases
        places = steps.clip(0, len(table) - 1, out=steps).astype(np.intp)
        return table.take(places, mode="wrap")  # Nothing wraps, but this saves a check of each.

    def select(self, neurons: Sequence[int]) -> "HiddenLayer":
        """The layer with only these neurons."""
        weights, biases = self.weights.take(neurons, axis=1), self.biases.take(neurons)
        return HiddenLayer(weights, biases, self.shift, self.activation_bits)

    def shared(self) -> "HiddenLayer":
        """An equal layer that is in use already, or else this one.

        A layer is not learned, so the vehicles that have the same signals have equal ones.
        """
        return _layers_in_use.setdefault(self._id, self)

    @cached_property
    def _id(self) -> str:
        return content_id(encode(self))

    @cached_property
    def _in_steps(self) -> tuple[Floats, Floats]:
        """Shifted, and counted from the table's start. Sums that fit the mantissa are exact."""
        weights, biases = self.weights.astype(np.float64), self.biases.astype(np.float64)
        largest = (2**15 * np.abs(weights).sum(axis=0) + np.abs(biases)).max(initial=0)
        step = 2.0 ** min(self.shift, int(largest).bit_length())  # By then only the sign is left.
        middle = 1 << self.activation_bits - 1
        kind = np.float32 if largest + middle * step <= 2**24 else np.float64
        return (weights / step).astype(kind), (biases / step + middle).astype(kind)


_layers_in_use = WeakValueDictionary[str, HiddenLayer]()


class Network(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Equation 1. The outputs are the wide accumulators, unclipped."""

    hidden: HiddenLayer
    output_weights: NDArray[np.int32]
    """A row for each neuron, and a column for each output."""

    def __post_init__(self) -> None:
        msgspec.structs.force_setattr(self, "hidden", self.hidden.shared())

    @cached_property
    def id(self) -> str:
        return content_id(encode(self))

    def evaluate(self, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        outputs = np.zeros((len(inputs), self.output_weights.shape[1]), np.int64)
        if self._is_zero:
            return outputs
        at_once = _ACTIVATIONS_AT_ONCE // (len(self.output_weights) + 1) + 1
        for start in range(0, len(inputs), at_once):
            activations = self.hidden.activate(inputs[start : start + at_once])
            outputs[start : start + at_once] = activations.astype(np.float64) @ self._output_floats
        return outputs

    @cached_property
    def _is_zero(self) -> bool:
        """As is the identity network of a car with one driver, who has no rival to outscore."""
        return not self.output_weights.any()

    @cached_property
    def _output_floats(self) -> Floats:
        return self.output_weights.astype(np.float64)


class Core(Protocol):
    """What evaluates networks: the RTL, or `ModelCore`."""

    @property
    def cycles(self) -> int:
        """Clock cycles spent so far; 0 where there is no clock."""

    def infer(self, network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        """A row of outputs for each row of inputs. Raises `CoreError` if the network won't fit."""

    def clear(self) -> None:
        """Erase every weight that the core holds."""


class ModelCore:
    """The bit-exact model as a core. It keeps no weights between calls."""

    cycles = 0

    def infer(self, network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        return network.evaluate(inputs)

    def clear(self) -> None:
        pass
