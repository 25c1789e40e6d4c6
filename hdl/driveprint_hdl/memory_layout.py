"""A network as the words of the core's memories, for the driver, the C header and the testbench."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.network import HiddenLayer
from driveprint_hdl.parameters import Parameters

Columns = dict[int, list[int]]
"""By the value of the COLUMN register, the stored bits for each neuron of whole rows."""


def hidden_columns(hidden: HiddenLayer, core: Parameters) -> Columns:
    wide, sharing = core.multiplied_inputs, core.ternary_per_word
    first_left_over = core.inputs - (core.inputs - wide) % sharing
    words = np.zeros((core.inputs, len(hidden.biases)), np.int64)
    columns = {}
    for i, weights in enumerate(hidden.weights.astype(np.int64)):
        field = (i - wide) % sharing if wide <= i < first_left_over else 0
        bits = core.hidden_weight_bits if i < wide else 2
        words[i - field] |= (weights & (1 << bits) - 1) << 2 * field
        columns[i - field] = _words(words[i - field], 32, core)
    return columns | {core.inputs: _words(hidden.biases, core.bias_bits, core)}


def output_columns(output_weights: NDArray[np.int32], core: Parameters) -> Columns:
    """Of one pass, which has no more outputs than the core."""
    return {
        core.inputs + 1 + j: _words(weights, core.output_weight_bits, core)
        for j, weights in enumerate(output_weights.T)
    }


def _words(weights: NDArray[Any], bits: int, core: Parameters) -> list[int]:
    # Zero weights silence the lanes that the last row does not use.
    words: list[int] = (weights.astype(np.int64) & (1 << bits) - 1).tolist()
    return words + [0] * (-len(words) % core.lanes)
