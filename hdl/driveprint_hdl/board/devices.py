"""Opens a core's registers: on a board through UIO or /dev/mem, or on a simulated board."""

from __future__ import annotations

import fcntl
import mmap
import os
import socket
import struct
from pathlib import Path

from driveprint.errors import CoreError
from driveprint_hdl.driver import Driver, Registers

DEVICE_FORMS = "/dev/uio0, /dev/mem@0x43C00000, or the socket of `driveprint hdl serve`"
WINDOW_BYTES = 0x1000
ACCESS = struct.Struct("<?HI")
"""On a simulated board's socket: whether it is a write, the offset and the value."""
_SOCKET_TIMEOUT_S = 60


def open_core(device: str) -> Driver:
    """The driver for the core at `device`, which no other program can then open.

    Args:
        device: One of `DEVICE_FORMS`.
    """
    name, at, address = device.partition("@")
    registers: Registers
    try:
        if Path(name).is_socket():
            registers = SocketRegisters(name)
        elif name == "/dev/mem" and not at:
            raise CoreError("/dev/mem needs the core's address, as in /dev/mem@0x43C00000.")
        else:
            registers = MappedRegisters(name, _page_address(address) if at else 0)
        return Driver(registers, verify_loads=True)
    except OSError as error:
        cause = error.strerror or error
        raise CoreError(
            f"{device}: {cause}; name a core that you may use: {DEVICE_FORMS}."
        ) from None


def _page_address(text: str) -> int:
    try:
        address = int(text, 0)
    except ValueError:
        address = -1
    if not 0 <= address < 1 << 62 or address % mmap.PAGESIZE:
        raise CoreError(f"{text!r} is not the address of a page of memory, such as 0x43C00000.")
    return address


class MappedRegisters:
    """The window at `address` of a device file. Each access is one 32-bit load or store."""

    def __init__(self, path: str, address: int) -> None:
        # O_SYNC makes the mapping of /dev/mem uncached.
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_SYNC), "r+b", buffering=0)
        try:
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, WINDOW_BYTES, address)
            window = mmap.mmap(self._file.fileno(), WINDOW_BYTES, offset=address)
        except BlockingIOError:
            self._file.close()
            raise CoreError(f"{path}: another program is using this core; stop it first.") from None
        except ValueError:
            self._file.close()
            raise CoreError(f"{path} holds no core's registers; give {DEVICE_FORMS}.") from None
        self._words = memoryview(window).cast("I")

    def read(self, offset: int) -> int:
        return self._words[offset >> 2]

    def write(self, offset: int, value: int) -> None:
        self._words[offset >> 2] = value


class SocketRegisters:
    """A simulated board's window. Writes are posted until the next read, as on a real bus."""

    def __init__(self, path: str) -> None:
        self._posted = bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(_SOCKET_TIMEOUT_S)
        self._socket.connect(path)

    def read(self, offset: int) -> int:
        accesses, self._posted = self._posted + ACCESS.pack(False, offset, 0), bytearray()
        try:
            self._socket.sendall(accesses)
            word = self._socket.recv(4)
        except OSError:
            word = b""
        if len(word) < 4:
            raise ConnectionResetError("the simulated board has stopped, or is in use")
        return int.from_bytes(word, "little")

    def write(self, offset: int, value: int) -> None:
        self._posted += ACCESS.pack(True, offset, value)
