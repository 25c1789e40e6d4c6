"""What the exported modules would otherwise import from Driveprint."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any


class CoreError(Exception):
    """A network does not fit the core, or the core does not answer."""


@dataclass(frozen=True, eq=False)
class HiddenLayer:
    weights: Any
    """A row for each input, and a column for each neuron."""
    biases: Any
    shift: int
    activation_bits: int


@dataclass(frozen=True, eq=False)
class Network:
    hidden: HiddenLayer
    output_weights: Any
    """A row for each neuron, and a column for each output."""

    @cached_property
    def id(self) -> str:
        hidden = self.hidden
        arrays = hidden.weights.tolist(), hidden.biases.tolist(), self.output_weights.tolist()
        content = arrays, hidden.shift, hidden.activation_bits
        return hashlib.sha256(repr(content).encode()).hexdigest()
