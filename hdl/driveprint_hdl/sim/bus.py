"""The core's buses, reached through the pipes of elm_harness.sv."""

import fcntl
import os
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from cocotb.handle import Immediate
from cocotb.triggers import Trigger
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint_hdl.driver import Driver

_FINISH, _WRITE, _READ, _STREAM = (operation << 12 for operation in range(4))
_COMMAND = struct.Struct(">HI")  # $fread takes the most significant byte first
_SUMMARY = struct.Struct("<III")
_REFUSED, _STUCK = 1, 2


class HarnessBus:
    """Calls block in `wait` while the clock runs. Writes are posted, as on a processor's bus."""

    def __init__(self, harness: Any, wait: Callable[[Trigger], object]) -> None:
        self._request, self._done, self._wait = harness.request, harness.done.value_change, wait
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()
        harness.commands_pipe.set(Immediate(commands))
        harness.replies_pipe.set(Immediate(replies))
        # One thread fills and drains each pipe, so a transfer must fit. A page may be part used.
        capacity = min(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ) for pipe in (commands, replies))
        self._max_transfer_bytes = capacity // 2
        self._beat_bytes = int(harness.beat_bytes.value)
        self._posted = bytearray()
        self._transfers = 0
        self.cycles = 0
        self.packet_cycles = 0
        """From the latest packet's first beat in to its last beat out."""

    def write(self, offset: int, value: int) -> None:
        self._posted += _COMMAND.pack(_WRITE | offset, value)
        if len(self._posted) >= self._max_transfer_bytes:
            self._transfer(b"")

    def read(self, offset: int, times: int = 1) -> int:
        """The last of so many reads in a row."""
        words = self._transfer(_COMMAND.pack(_READ | offset, 0) * times)
        return int.from_bytes(words[-4:], "little")

    def stream(self, packet: NDArray[np.int16], reply: NDArray[Any]) -> None:
        if self._posted:
            self._transfer(b"")
        step = self._max_transfer_bytes // max(packet[0].nbytes, reply[0].nbytes)
        for start in range(0, len(packet), step):
            beats = packet[start : start + step].view(np.uint8).reshape(-1, self._beat_bytes)
            words = self._transfer(_COMMAND.pack(_STREAM, len(beats)) + beats[:, ::-1].tobytes())
            rows = np.frombuffer(words, reply.dtype).reshape(-1, reply.shape[1])
            reply[start : start + step] = rows

    def _transfer(self, commands: bytes) -> bytes:
        os.write(self._commands, self._posted + commands + _COMMAND.pack(_FINISH, 0))
        self._posted.clear()
        self._transfers += 1
        self._request.set(Immediate(self._transfers % 2))
        self._wait(self._done)
        replies = os.read(self._replies, 2 * self._max_transfer_bytes)
        cycles, self.packet_cycles, faults = _SUMMARY.unpack(replies[-_SUMMARY.size :])
        self.cycles += cycles
        if faults & _STUCK:
            raise CoreError("The simulated core stopped answering: start it again.")
        if faults & _REFUSED:
            raise CoreError("The core refused an access to its registers.")
        return replies[: -_SUMMARY.size]


class SimulatedCore(Driver):
    """A `Core` whose RTL runs in this process."""

    def __init__(self, bus: HarnessBus) -> None:
        super().__init__(bus, bus.stream)
        self.bus = bus

    @property
    def cycles(self) -> int:
        return self.bus.cycles
