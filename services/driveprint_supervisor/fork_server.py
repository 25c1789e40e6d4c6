"""Starts services as forks of one process, which has imported the modules that they share.

They then hold one copy of those modules between them, and start without importing them. The
server has no thread and no connection, so a fork of it is as safe as a new process.
`multiprocessing` has such a server too, but the processes that it starts cannot use it in turn,
as the supervisor must.
"""

import gc
import importlib
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from driveprint_proto.address import Address
from driveprint_proto.failures import count_failure

# No service's own modules, which register its metrics, and no plug-in, which may start threads.
_SHARED_MODULES = (
    *(f"driveprint.apps.{app}" for app in ("comfort", "cruise", "identity", "state")),
    "driveprint.apps.registry",
    "driveprint.pipeline",
    "driveprint.recordings.reading",
    "driveprint.store.outbox",
    "driveprint_proto.per_trip",
    "driveprint_proto.service",
    "scipy.linalg",
)
# The services run side by side, so a thread pool in each would only make them fight for the cores.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Left to adapt this, glibc keeps the memory of large blocks long after their trip.
_RETURN_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(4 << 20), "MALLOC_MMAP_THRESHOLD_": str(1 << 20)}
_ANSWER_WITHIN_S = 30
_REAP_INTERVAL_S = 0.2
_LONGEST_REQUEST_BYTES = 1 << 16


class Fork(NamedTuple):
    pid: int
    lifeline: socket.socket
    """Its other end is the process's standard input, so each side sees when the other is gone."""


class ForkServer:
    """The client's side. It starts a server when it has none that answers."""

    def __init__(self, address: Address, descriptor: int | None = None) -> None:
        self._address = address
        self._socket = None if descriptor is None else socket.socket(fileno=descriptor)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, service: str, name: str, arguments: tuple[str, ...]) -> Fork:
        if self._socket:
            with suppress(OSError):
                return self._fork(self._socket, service, name, arguments)
            self.close(0)
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(self._address)],
                stdin=theirs.fileno(),
                env=os.environ | _ONE_THREAD | _RETURN_MEMORY,
                # Ctrl-C then reaches the launcher alone, which stops the rest in order.
                process_group=0,
            )
        return self._fork(self._socket, service, name, arguments)

    def close(self, grace_s: float) -> None:
        """The server ends with its last client. The processes that it started do not."""
        if self._socket:
            self._socket.close()
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(grace_s)
            self._process.kill()
            self._process.wait()
        self._socket = self._process = None

    @staticmethod
    def _fork(server: socket.socket, service: str, name: str, arguments: tuple[str, ...]) -> Fork:
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                ours.sendall(json.dumps([service, name, *arguments]).encode())
                passed = [theirs, server] if service == "supervisor" else [theirs]
                socket.send_fds(server, [b"\0"], [each.fileno() for each in passed])
            ours.settimeout(_ANSWER_WITHIN_S)
            if not (pid := ours.recv(8)):
                raise ConnectionError("the process that starts the services has ended")
        except BaseException:
            ours.close()
            raise
        return Fork(int.from_bytes(pid), ours)


def _serve(address: Address, requests: socket.socket) -> list[str]:
    """Returns only in a new process, with its service, its name and its arguments."""
    names: dict[int, str] = {}
    requests.settimeout(_REAP_INTERVAL_S)
    while True:
        _reap(address, names)
        try:
            _, descriptors, _, _ = socket.recv_fds(requests, 1, 2)
        except TimeoutError:
            continue
        if not descriptors:
            _reap(address, names)
            sys.exit()
        lifeline, *server = descriptors
        words: list[str] = json.loads(os.read(lifeline, _LONGEST_REQUEST_BYTES))
        if not (pid := os.fork()):
            os.dup2(lifeline, requests.detach())
            os.close(lifeline)
            return [*words, *(f"--fork-server={descriptor}" for descriptor in server)]
        names[pid] = words[1]
        with suppress(OSError):  # The client is gone, and so its process stops by itself.
            os.write(lifeline, pid.to_bytes(8))
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(address: Address, names: dict[int, str]) -> None:
    for pid in list(names):
        has_ended, outcome = os.waitpid(pid, os.WNOHANG)
        if has_ended:
            name = names.pop(pid)
            if (status := os.waitstatus_to_exitcode(outcome)) > 0:
                count_failure(address, name, status)


def main() -> None:
    # A collection would leave holes for the services to fill, and write to every object's page.
    gc.disable()
    for module in _SHARED_MODULES:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()
    bus = sys.argv[1]
    service, name, *arguments = _serve(Address.parse(bus), socket.socket(fileno=0))
    with suppress(OSError):  # On Linux, `top` and `pgrep` then tell the services apart.
        Path("/proc/self/comm").write_text(name)
    sys.argv[1:] = ["--lifeline", "--bus", bus, "--instance", name, *arguments]
    importlib.import_module(f"driveprint_{service}.__main__").main()


if __name__ == "__main__":
    main()
