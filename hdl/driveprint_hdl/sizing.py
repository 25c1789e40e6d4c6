"""The smallest build of the core that evaluates given networks exactly."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint.learning.fixed_point import HIDDEN_WEIGHT_BITS, OUTPUT_WEIGHT_BITS
from driveprint.learning.network import Network
from driveprint_hdl.limits import check_fits
from driveprint_hdl.parameters import Parameters

_MIN_ROWS, _MAX_ROWS, _MAX_INPUTS = 32, 32768, 256
_MAX_OUTPUTS, _MAX_OUTPUT_WEIGHT_BITS = 16, 25
_SHORT_WORD_BITS = 10
"""The paper's. A model with longer words may use all of the usual length once it is retrained."""
_TERNARY_PER_BLOCK_RAM = 9
_LEFT_OVER_COLUMNS_PER_WORD = 3
"""So many single columns, which Yosys keeps in LUTs, count as much as a block RAM."""


def size_core(networks: Mapping[str, Sequence[Network]]) -> Parameters:
    """A build with one lane that holds the largest network of every model at the same time.

    Its words leave room for retraining: the same models with other weights still fit. Inputs keep
    their 16 bits, since a network does not say how large they can be.

    Args:
        networks: For each model, its networks. A model uses one of them at a time.
    """
    every = [network for own in networks.values() for network in own]
    layers = [network.hidden for network in every]
    inputs = max(len(layer.weights) for layer in layers)
    wide = max(_wide_inputs(layer.weights) for layer in layers)
    outputs = min(max(network.output_weights.shape[1] for network in every), _MAX_OUTPUTS)
    neurons = sum(max(_rows(network, outputs) for network in own) for own in networks.values())
    weight_bits = _word_bits((layer.weights for layer in layers), HIDDEN_WEIGHT_BITS)
    output_bits = _word_bits((network.output_weights for network in every), OUTPUT_WEIGHT_BITS)
    activation_bits = layers[0].activation_bits
    ternary = wide < inputs
    core = Parameters(
        inputs=min(inputs, _MAX_INPUTS),
        # A block RAM's depth is a power of two, so the spare rows are free.
        neurons=min(max(1 << (neurons - 1).bit_length(), _MIN_ROWS), _MAX_ROWS),
        outputs=outputs,
        lanes=1,
        hidden_weight_bits=weight_bits if wide else 2,
        bias_bits=min(max(_bits(layer.biases for layer in layers) + 1, activation_bits), 32),
        activation_bits=activation_bits,
        output_weight_bits=min(output_bits, _MAX_OUTPUT_WEIGHT_BITS),
        ternary=ternary,
        inputs_per_beat=1,
        wide_inputs=wide if ternary else 0,
        ternary_per_word=_ternary_per_word(inputs - wide),
        deep_pipeline=True,
        readback=True,
    )
    check_all_fit(networks, core)
    return core


def check_all_fit(networks: Mapping[str, Sequence[Network]], core: Parameters) -> None:
    """Raise `CoreError`, naming the model and the limit, unless `core` can evaluate each."""
    for name, own in networks.items():
        try:
            for network in own:
                check_fits(network, core)
        except CoreError as error:
            raise CoreError(f"{name}: {error}") from None


def _wide_inputs(weights: NDArray[np.int16]) -> int:
    """All of them, unless the layer is ternary: other seeds or signals make other weights wide."""
    return 0 if np.isin(weights, (-1, 0, 1)).all() else len(weights)


def _rows(network: Network, outputs_per_pass: int) -> int:
    neurons: int = len(network.output_weights)
    passes: int = -(-network.output_weights.shape[1] // outputs_per_pass)
    return neurons * passes


def _bits(arrays: Iterable[NDArray[np.integer]]) -> int:
    """Of the shortest signed word that holds every value."""
    largest = max(max(int(values.max()), ~int(values.min())) for values in arrays)
    return max(largest.bit_length() + 1, 2)


def _word_bits(arrays: Iterable[NDArray[np.integer]], usual: int) -> int:
    # An untrained or one-class model has weights of 0, which say nothing of its word length.
    bits = _bits(arrays)
    return (
        _SHORT_WORD_BITS if _SHORT_WORD_BITS - 1 <= bits <= _SHORT_WORD_BITS else max(bits, usual)
    )


def _ternary_per_word(ternary_inputs: int) -> int:
    def cost(per_word: int) -> int:
        words, left_over = divmod(ternary_inputs, per_word)
        return words * _LEFT_OVER_COLUMNS_PER_WORD + left_over

    return min(range(1, _TERNARY_PER_BLOCK_RAM + 1), key=cost) if ternary_inputs else 1
