"""Loads networks into the core and runs them, over any bus that reaches it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.network import Network
from driveprint_hdl.limits import check_fits, check_inputs
from driveprint_hdl.parameters import SHIPPED, Parameters
from driveprint_hdl.registers import EVERY_COLUMN, Register


class Bus(Protocol):
    """A simulator, or a board's mapped registers and DMA engine."""

    @property
    def cycles(self) -> int: ...

    def read(self, address: int) -> int: ...

    def write(self, address: int, words: ArrayLike) -> None:
        """Write one 32-bit word, or several in turn, to one address."""

    def stream(self, inputs: NDArray[np.int16], outputs: int) -> NDArray[np.int64]:
        """Send rows of inputs, and receive `outputs` words for each."""


@dataclass
class _Resident:
    rows: range
    first_output: int | None = None
    """Which pass's output weights the rows hold."""


class Driver:
    """A `Core` in hardware. Networks stay resident until their rows are needed."""

    def __init__(self, bus: Bus, core: Parameters = SHIPPED) -> None:
        self._bus = bus
        self._core = core
        self._residents: dict[str, _Resident] = {}  # least recently used first
        self._staged: dict[Register, int] = {}

    @property
    def cycles(self) -> int:
        return self._bus.cycles

    def infer(self, network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        if network.id not in self._residents:
            check_fits(network, self._core)
        check_inputs(network, inputs, self._core)
        resident = self._residents.pop(network.id, None) or self._load_hidden_layer(network)
        self._residents[network.id] = resident

        outputs = np.empty((len(inputs), network.output_weights.shape[1]), np.int64)
        passes = range(0, outputs.shape[1], self._core.outputs)
        for first in sorted(passes, key=lambda first: first != resident.first_output):
            columns = slice(first, first + self._core.outputs)
            weights = network.output_weights[:, columns]
            if first != resident.first_output:
                self._write_columns(self._core.inputs + 1, resident.rows, weights)
                resident.first_output = first
            self._switch(resident.rows, inputs.shape[1], weights.shape[1], network.hidden.shift)
            outputs[:, columns] = self._bus.stream(inputs, weights.shape[1])
        return outputs

    def clear(self) -> None:
        self._residents.clear()
        rows = range(self._core.neurons // self._core.lanes)
        self._write_columns(EVERY_COLUMN, rows, np.zeros((self._core.neurons, 1), np.int32))
        # An inference flushes the last weights and inputs from the pipeline's registers.
        self._switch(rows, inputs=1, outputs=1, shift=0)
        self._bus.stream(np.zeros((1, 1), np.int16), 1)

    def _load_hidden_layer(self, network: Network) -> _Resident:
        hidden = network.hidden
        rows = self._make_room(-(-len(hidden.biases) // self._core.lanes))
        self._write_columns(0, rows, hidden.weights.T)
        self._write_columns(self._core.inputs, rows, hidden.biases[:, None])
        return _Resident(rows)

    def _make_room(self, count: int) -> range:
        """Free rows, after evicting the least recently used networks that are in the way."""
        capacity = self._core.neurons // self._core.lanes
        kept = [resident.rows for resident in self._residents.values()]
        while (rows := _first_gap(kept, count)).stop > capacity:
            del kept[0]
        self._residents = {
            network_id: resident
            for network_id, resident in self._residents.items()
            if resident.rows.stop <= rows.start or resident.rows.start >= rows.stop
        }
        return rows

    def _write_columns(self, first_column: int, rows: range, weights: NDArray[np.integer]) -> None:
        # Zero weights silence the lanes that the last row does not use.
        padded = np.pad(weights, ((0, len(rows) * self._core.lanes - len(weights)), (0, 0)))
        for column, words in enumerate(padded.T, first_column):
            self._bus.write(Register.COLUMN, column)
            self._bus.write(Register.NEURON, rows.start * self._core.lanes)
            self._bus.write(Register.WEIGHT, words)

    def _switch(self, rows: range, inputs: int, outputs: int, shift: int) -> None:
        wanted = {
            Register.FIRST_ROW: rows[0],
            Register.LAST_ROW: rows[-1],
            Register.LAST_INPUT: inputs - 1,
            Register.LAST_OUTPUT: outputs - 1,
            Register.SHIFT: min(shift, self._core.largest_shift),
        }
        if wanted != self._staged:
            for register, value in wanted.items() - self._staged.items():
                self._bus.write(register, value)
            # The core is idle between calls, so the switch needs no waiting for.
            self._bus.write(Register.SWITCH, 1)
            self._staged = wanted


def _first_gap(taken: list[range], count: int) -> range:
    start = 0
    for rows in sorted(taken, key=lambda rows: rows.start):
        if rows.start - start >= count:
            break
        start = rows.stop
    return range(start, start + count)
