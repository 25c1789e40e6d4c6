"""Loads networks into the core and runs them, on a board or in a simulator.

`hdl export` ships this file and what it imports, so they keep to Python 3.10 and NumPy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_hdl.limits import check_fits, check_inputs
from driveprint_hdl.memory_layout import Columns, hidden_columns, output_columns
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.registers import (
    BUILD_REGISTERS,
    CORE_ID,
    EXTENDED_CORE_ID,
    Command,
    Mode,
    Register,
    Status,
    build_names,
)
from driveprint_hdl.row_allocator import RowAllocator, overlap

_MAX_POLLS = 100_000
_WORD = 0xFFFF_FFFF


class Registers(Protocol):
    """The core's AXI4-Lite window, in unsigned 32-bit words. `pynq.MMIO` has this form."""

    def read(self, offset: int, /) -> int: ...

    def write(self, offset: int, value: int, /) -> None: ...


Stream = Callable[[NDArray[np.int16], NDArray[Any]], None]
"""Sends the first array as a packet, and fills the second with the reply: a DMA engine."""


def staged_registers(
    rows: range, inputs: int, outputs: int, shift: int, mode: int
) -> dict[Register, int]:
    """What to write before COMMAND_START."""
    return {
        Register.FIRST_ROW: rows[0],
        Register.LAST_ROW: rows[-1],
        Register.LAST_INPUT: inputs - 1,
        Register.LAST_OUTPUT: outputs - 1,
        Register.SHIFT: shift,
        Register.MODE: mode,
    }


class Driver:
    """Evaluates networks on a core. They stay resident until their rows are needed.

    Args:
        registers: The core's register window.
        stream: A DMA engine. Without one, inputs and results go through the registers.
        verify_loads: Read each network back after loading it, if the build has READBACK.
    """

    def __init__(
        self, registers: Registers, stream: Stream | None = None, *, verify_loads: bool = False
    ) -> None:
        self._registers, self._stream = registers, stream
        self.parameters = self._read_build()
        self._verify_loads = verify_loads and self.parameters.readback
        self._allocator = RowAllocator(self.parameters.rows)
        self._layers: dict[range, Columns] = {}
        self._staged: dict[Register, int] = {}
        self._active_rows = range(0)
        self._wait_for_switch()  # An earlier program may have died during one.
        self._command(Command.STOP)

    @property
    def cycles(self) -> int:
        """Clock cycles spent so far, which only a simulator counts."""
        return 0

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

    def verify(self, network: Network) -> None:
        """Raise `CoreError` unless the memories hold `network`, which is loaded if it is not yet.

        After a difference, every network is loaded again at its next use.
        """
        core = self.parameters
        if not core.readback:
            raise CoreError("This build cannot read its weights: export one with READBACK.")
        check_fits(network, core)
        for first in range(0, network.output_weights.shape[1], core.outputs):
            self._start(network, first, mode=0)
            outputs = output_columns(network.output_weights[:, first : first + core.outputs], core)
            self._compare_columns(self._active_rows, hidden_columns(network.hidden, core) | outputs)

    def clear(self) -> None:
        """Erase every weight, and the inputs and results that linger in the pipeline."""
        core = self.parameters
        self._allocator, self._layers, self._staged = RowAllocator(core.rows), {}, {}
        self._command(Command.STOP)
        every_column = core.inputs + 1 + core.outputs
        self._write_columns(range(core.rows), {every_column: [0] * core.neurons})
        self._activate(range(1), core.inputs, core.outputs, shift=0, mode=Mode.CLASSIFY.mask)
        self._evaluate(np.zeros((1, core.inputs), np.int16), words=1)
        self._command(Command.STOP)

    def _read_build(self) -> Parameters:
        if (found := self._read(Register.ID)) not in (CORE_ID, EXTENDED_CORE_ID):
            raise CoreError(f"The ID register reads {found:#x}: check the core's base address.")
        build: dict[str, Any] = {n: self._read(BUILD_REGISTERS[n]) for n in build_names(found)}
        return Parameters(**build)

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
            self._load(rows, hidden_columns(hidden, core), output_columns(output_weights, core))
            self._allocator.add(key, rows)
        outputs: int = output_weights.shape[1]
        self._activate(rows, len(hidden.weights), outputs, hidden.shift, mode)
        return outputs

    def _load(self, rows: range, hidden: Columns, outputs: Columns) -> None:
        """Skips a hidden layer that the rows hold already, as they may for a retrained model."""
        columns = outputs if self._layers.get(rows) == hidden else hidden | outputs
        self._layers = {at: held for at, held in self._layers.items() if not overlap(at, rows)}
        self._write_columns(rows, columns)
        if self._verify_loads:
            self._compare_columns(rows, columns)
        self._layers[rows] = hidden

    def _write_columns(self, rows: range, columns: Columns) -> None:
        write, weight = self._registers.write, int(Register.WEIGHT)
        for column, words in columns.items():
            self._write(Register.COLUMN, column)
            self._write(Register.NEURON, rows.start * self.parameters.lanes)
            for word in words:
                write(weight, word)

    def _compare_columns(self, rows: range, columns: Columns) -> None:
        self._command(Command.STOP)
        for column, words in columns.items():
            self._write(Register.COLUMN, column)
            for neuron, word in enumerate(words, rows.start * self.parameters.lanes):
                self._write(Register.NEURON, neuron)
                if (stored := self._read(Register.WEIGHT)) != word:
                    self._allocator, self._layers = RowAllocator(self.parameters.rows), {}
                    raise CoreError(
                        f"The core holds {stored:#x} and not {word:#x} in column {column} of "
                        f"neuron {neuron}: check that the design meets its timing."
                    )

    def _activate(self, rows: range, inputs: int, outputs: int, shift: int, mode: int) -> None:
        shift = min(shift, self.parameters.largest_shift)
        mode = mode if self._stream else mode | Mode.REGISTERS.mask
        wanted = staged_registers(rows, inputs, outputs, shift, mode)
        if wanted != self._staged or not self._active_rows:
            for register, value in wanted.items() - self._staged.items():
                self._write(register, value)
            self._staged = wanted
            self._command(Command.START)
            self._active_rows = rows

    def _command(self, command: Command) -> None:
        self._active_rows = range(0)
        self._write(Register.COMMAND, command)
        self._wait_for_switch()

    def _wait_for_switch(self) -> None:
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
