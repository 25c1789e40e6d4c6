"""Loads networks into the core and runs them, on a board or in a simulator.

`hdl export` ships this file and what it imports, so they keep to Python 3.10 and NumPy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint.learning.network import HiddenLayer, Network
from driveprint_hdl.limits import check_fits, check_inputs
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.registers import BUILD_REGISTERS, CORE_ID, Command, Mode, Register, Status
from driveprint_hdl.row_allocator import RowAllocator, overlap

_MAX_POLLS = 100_000
_WORD = 0xFFFF_FFFF


class Registers(Protocol):
    """The core's AXI4-Lite window, in unsigned 32-bit words. `pynq.MMIO` has this form."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, value: int, /) -> None: ...


Stream = Callable[[NDArray[np.int16], NDArray[Any]], None]
"""Sends the first array as a packet, and fills the second with the reply: a DMA engine."""


class Driver:
    """Networks stay resident until their rows are needed. Without `stream`, it polls registers."""

    def __init__(self, registers: Registers, stream: Stream | None = None) -> None:
        self._registers, self._stream = registers, stream
        if (found := self._read(Register.ID)) != CORE_ID:
            raise CoreError(f"The ID register reads {found:#x}: check the core's base address.")
        build: dict[str, Any] = {name: self._read(at) for name, at in BUILD_REGISTERS.items()}
        self.parameters = Parameters(**build)
        self._allocator = RowAllocator(self.parameters.rows)
        self._layers: dict[range, NDArray[Any]] = {}
        self._staged: dict[Register, int] = {}
        self._active_rows = range(0)
        self._command(Command.STOP)

    def infer(self, network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        """A row of outputs for each row of inputs. Outputs beyond the core's take more passes."""
        self._check(network, inputs)
        outputs = np.empty((len(inputs), network.output_weights.shape[1]), np.int64)
        passes = range(0, outputs.shape[1], self.parameters.outputs)
        for first in sorted(passes, key=lambda first: (network.id, first) not in self._allocator):
            words = self._start(network, first, mode=0)
            outputs[:, first : first + words] = self._evaluate(inputs, words)
        return outputs

    def classify(self, network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        """For each row of inputs, the index of the first highest output."""
        self._check(network, inputs)
        if network.output_weights.shape[1] > self.parameters.outputs:
            return np.array(self.infer(network, inputs).argmax(axis=1), np.int64)
        self._start(network, 0, Mode.CLASSIFY.mask)
        return self._evaluate(inputs, words=1)[:, 0].astype(np.int64)

    def clear(self) -> None:
        """Erase every weight, and the inputs and results that linger in the pipeline."""
        core = self.parameters
        self._allocator, self._layers, self._staged = RowAllocator(core.rows), {}, {}
        self._command(Command.STOP)
        every_column = core.inputs + 1 + core.outputs
        self._write_columns(every_column, range(core.rows), np.zeros((core.neurons, 1), np.int32))
        self._activate(range(1), core.inputs, core.outputs, shift=0, mode=Mode.CLASSIFY.mask)
        self._evaluate(np.zeros((1, core.inputs), np.int16), words=1)
        self._command(Command.STOP)

    def _check(self, network: Network, inputs: NDArray[np.int16]) -> None:
        if (network.id, 0) not in self._allocator:
            check_fits(network, self.parameters)
        check_inputs(network, inputs, self.parameters)

    def _start(self, network: Network, first_output: int, mode: int) -> int:
        """Make one pass of a network active, and return its number of outputs."""
        core, hidden, key = self.parameters, network.hidden, (network.id, first_output)
        output_weights = network.output_weights[:, first_output : first_output + core.outputs]
        if key in self._allocator:
            rows = self._allocator.use(key)
        else:
            rows = self._allocator.allocate(-(-len(hidden.biases) // core.lanes))
            if overlap(rows, self._active_rows):
                self._command(Command.STOP)
            self._load_hidden_layer(rows, hidden)
            self._write_columns(core.inputs + 1, rows, output_weights)
            self._allocator.add(key, rows)
        outputs: int = output_weights.shape[1]
        self._activate(rows, len(hidden.weights), outputs, hidden.shift, mode)
        return outputs

    def _load_hidden_layer(self, rows: range, hidden: HiddenLayer) -> None:
        """Skips a layer that the rows hold already, as they often do for a retrained model."""
        words = np.column_stack((hidden.weights.T, hidden.biases))
        if rows in self._layers and np.array_equal(self._layers[rows], words):
            return
        self._layers = {at: held for at, held in self._layers.items() if not overlap(at, rows)}
        self._write_columns(0, rows, words[:, :-1])
        self._write_columns(self.parameters.inputs, rows, words[:, -1:])
        self._layers[rows] = words

    def _write_columns(self, first_column: int, rows: range, weights: NDArray[Any]) -> None:
        lanes, write, weight = self.parameters.lanes, self._registers.write, int(Register.WEIGHT)
        # Zero weights silence the lanes that the last row does not use.
        padded = np.pad(weights.astype(np.int64), ((0, len(rows) * lanes - len(weights)), (0, 0)))
        for column, words in enumerate((padded.T & _WORD).tolist(), first_column):
            self._write(Register.COLUMN, column)
            self._write(Register.NEURON, rows.start * lanes)
            for word in words:
                write(weight, word)

    def _activate(self, rows: range, inputs: int, outputs: int, shift: int, mode: int) -> None:
        wanted = {
            Register.FIRST_ROW: rows[0],
            Register.LAST_ROW: rows[-1],
            Register.LAST_INPUT: inputs - 1,
            Register.LAST_OUTPUT: outputs - 1,
            Register.SHIFT: min(shift, self.parameters.largest_shift),
            Register.MODE: mode if self._stream else mode | Mode.REGISTERS.mask,
        }
        if wanted != self._staged or not self._active_rows:
            for register, value in wanted.items() - self._staged.items():
                self._write(register, value)
            self._staged = wanted
            self._command(Command.START)
            self._active_rows = rows

    def _command(self, command: Command) -> None:
        self._active_rows = range(0)
        self._write(Register.COMMAND, command)
        for _ in range(_MAX_POLLS):
            if not (status := self._read(Register.STATUS)) & Status.SWITCHING.mask:
                return
            if status & Status.RESULT.mask:  # left by a program that was interrupted
                self._write(Register.COMMAND, Command.RELEASE)
        raise CoreError("The core stays busy: finish the packet that has begun, or reset it.")

    def _evaluate(self, inputs: NDArray[np.int16], words: int) -> NDArray[Any]:
        if self._stream is None:
            results = [self._evaluate_by_registers(row, words) for row in inputs.tolist()]
            return np.array(results, np.uint64).view(np.int64).reshape(len(inputs), words)
        core, (count, width) = self.parameters, inputs.shape
        packet = np.zeros((count, width + -width % core.inputs_per_beat), np.int16)
        packet[:, :width] = inputs
        word_type = np.int64 if core.output_word_bits == 64 else np.int32
        reply = np.empty((count, words + -words % core.outputs_per_beat), word_type)
        if count:
            self._stream(packet, reply)
        return reply[:, :words]

    def _evaluate_by_registers(self, row: list[int], words: int) -> list[int]:
        for i, value in enumerate(row):
            self._write(Register.INPUT + 4 * i, value & _WORD)
        if not any(self._read(Register.STATUS) & Status.RESULT.mask for _ in range(_MAX_POLLS)):
            raise CoreError("The core gives no result: check its clock, or reset it.")
        offsets = range(Register.OUTPUT, Register.OUTPUT + 8 * words, 8)
        result = [self._read(offset) | self._read(offset + 4) << 32 for offset in offsets]
        self._write(Register.COMMAND, Command.RELEASE)
        return result

    # PYNQ takes plain integers only, and may return NumPy's.
    def _read(self, offset: int) -> int:
        return int(self._registers.read(int(offset)))

    def _write(self, offset: int, value: int) -> None:
        self._registers.write(int(offset), int(value))
