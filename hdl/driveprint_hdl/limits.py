"""Whether a network fits the core. Needs no simulator, so every back end can refuse alike."""

import numpy as np
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_hdl.parameters import SHIPPED, Parameters


def check_fits(network: Network, core: Parameters = SHIPPED) -> None:
    """Raise `CoreError`, naming the limit, unless the core can evaluate `network` exactly."""
    hidden, output_weights = network.hidden, network.output_weights
    if not (
        hidden.weights.ndim == output_weights.ndim == 2
        and hidden.weights.shape[1:] == hidden.biases.shape == output_weights.shape[:1]
        and hidden.weights.size
        and output_weights.size
    ):
        raise CoreError("The network's layers are empty or differ in size: train it again.")
    inputs, neurons = hidden.weights.shape
    for name, count, limit in (("inputs", inputs, core.inputs), ("neurons", neurons, core.neurons)):
        if count > limit:
            raise CoreError(f"The network has {count} {name}, the core holds {limit}: use fewer.")
    if hidden.activation_bits != core.activation_bits:
        raise CoreError(
            f"The network has activations of {hidden.activation_bits} bits: "
            f"quantise it for the core's {core.activation_bits}."
        )
    if hidden.shift < 0:
        raise CoreError("The network's shift is negative: the core needs 0 or more.")
    if not np.isin(hidden.weights[core.multiplied_inputs :], (-1, 0, 1)).all():
        which = f" from input {core.wide_inputs} on" if core.wide_inputs else ""
        raise CoreError(f"The core is ternary{which}: use only -1, 0 and 1 as hidden weights.")
    _check_words("hidden weights", hidden.weights, core.hidden_weight_bits)
    _check_words("biases", hidden.biases, core.bias_bits)
    _check_words("output weights", output_weights, core.output_weight_bits)


def check_inputs(network: Network, inputs: NDArray[np.int16], core: Parameters = SHIPPED) -> None:
    """Raise `CoreError` unless `inputs` are rows that the core can feed to `network`."""
    width = len(network.hidden.weights)
    if inputs.shape[1:] != (width,):
        raise CoreError(f"The inputs have shape {inputs.shape}: send rows of {width}.")
    _check_words("inputs", inputs, core.input_bits)


def _check_words(name: str, words: NDArray[np.integer], bits: int) -> None:
    bound = 1 << (bits - 1)
    if (
        words.dtype.kind not in "iu"
        or words.min(initial=0) < -bound
        or words.max(initial=0) >= bound
    ):
        raise CoreError(f"The {name} do not fit the core's integers of {bits} bits: rescale them.")
