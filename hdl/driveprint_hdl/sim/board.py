"""A simulated board: the core's registers behind a socket, for `board.devices` to open."""

import contextlib
import select
import signal
import socket
import sys
from pathlib import Path

from driveprint.errors import CoreError
from driveprint_hdl.board.devices import ACCESS
from driveprint_hdl.registers import Register
from driveprint_hdl.sim.bus import HarnessBus, SimulatedCore

_READS_WHILE_POLLING = 64
"""A real core works on between a host's polls. This one does for as long as so many reads take."""


def serve(core: SimulatedCore, argv: list[str]) -> None:
    """Serve one host at a time, until interrupted. The core keeps its state between hosts."""
    path = Path(argv[0])
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            listener.bind(str(path))
        except OSError as error:
            print(f"driveprint: {path}: {error.strerror or error}", file=sys.stderr)
            sys.exit(2)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        try:
            path.chmod(0o600)
            listener.listen()
            print(f"The simulated board is at {path}. Ctrl-C stops it.", flush=True)
            while True:
                # A refused access ends the connection, as SIGBUS would end the host's program.
                with listener.accept()[0] as host, contextlib.suppress(OSError, CoreError):
                    _serve_host(core.bus, host, listener)
        except KeyboardInterrupt:
            pass
        finally:
            path.unlink(missing_ok=True)


def _serve_host(bus: HarnessBus, host: socket.socket, listener: socket.socket) -> None:
    pending, is_polling = b"", False
    while True:
        if host not in select.select([host, listener], [], [])[0]:
            listener.accept()[0].close()
            continue
        if not (received := host.recv(1 << 16)):
            return
        pending += received
        whole = len(pending) - len(pending) % ACCESS.size
        accesses, pending = pending[:whole], pending[whole:]
        for is_write, offset, value in ACCESS.iter_unpack(accesses):
            if is_write:
                bus.write(offset & 0xFFF, value)
            else:
                word = bus.read(offset & 0xFFF, times=_READS_WHILE_POLLING if is_polling else 1)
                host.sendall(word.to_bytes(4, "little"))
            is_polling = not is_write and offset == Register.STATUS
