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
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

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
_ANSWER_WITHIN_S = 30
_REAP_INTERVAL_S, _LAST_REAP_S = 0.2, 0.1
_LONGEST_REQUEST_BYTES = 1 << 16


class Fork(NamedTuple):
    pid: int
    lifeline: socket.socket
    """Its other end is the process's standard input, so each side sees when the other is gone."""


class _Server(NamedTuple):
    requests: socket.socket
    pid: int | None
    """None if another process started it."""


class _Request(NamedTuple):
    service: str
    name: str
    bus: str
    arguments: list[str]


_inherited: list[_Server] = []
"""The server that this process had before its first `ForkServer`, if any."""


def split_off() -> None:
    """Make a server of this very process, so that it shares the modules too.

    For the start of a program, before it has a thread, an open file or a plug-in.
    """
    os.environ.update(_ONE_THREAD)
    _import_shared()
    ours, theirs = socket.socketpair()
    with theirs:
        if pid := os.fork():
            _inherited.append(_Server(ours, pid))
            return
        os.setpgid(0, 0)
        os.dup2(theirs.fileno(), 0)
    ours.close()
    if not sys.flags.safe_path:
        del sys.path[0]  # A file in the current folder must not stand in for a module.
    serve()


class ForkServer:
    """The client's side. It starts a new server when it has none that answers."""

    def __init__(self, address: Address) -> None:
        self._address = address
        self._server = _inherited.pop() if _inherited else None

    def start(self, service: str, name: str, arguments: tuple[str, ...]) -> Fork:
        request = _Request(service, name, str(self._address), list(arguments))
        if self._server:
            with suppress(OSError):
                return _ask(self._server, request)
            self.close(0)
        self._server = _spawn()
        return _ask(self._server, request)

    def close(self, grace_s: float) -> None:
        """The server ends with its last client. The processes that it started do not."""
        server, self._server = self._server, None
        if server:
            server.requests.close()
        if server and server.pid and _exit_status(server.pid, time.monotonic() + grace_s) is None:
            os.kill(server.pid, signal.SIGKILL)
            os.waitpid(server.pid, 0)


def _spawn() -> _Server:
    ours, theirs = socket.socketpair()
    with theirs:
        pid = os.posix_spawn(
            sys.executable,
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            os.environ | _ONE_THREAD,
            file_actions=[(os.POSIX_SPAWN_DUP2, theirs.fileno(), 0)],
            # Ctrl-C then reaches the launcher alone, which stops the rest in order.
            setpgroup=0,
        )
    return _Server(ours, pid)


def _ask(server: _Server, request: _Request) -> Fork:
    ours, theirs = socket.socketpair()
    try:
        with theirs:
            ours.sendall(json.dumps(request).encode())
            passed = [theirs, server.requests] if request.service == "supervisor" else [theirs]
            socket.send_fds(server.requests, [b"\0"], [each.fileno() for each in passed])
        ours.settimeout(_ANSWER_WITHIN_S)
        if not (pid := ours.recv(8)):
            raise ConnectionError("the process that starts the services has ended")
    except BaseException:
        ours.close()
        raise
    return Fork(int.from_bytes(pid), ours)


def serve() -> NoReturn:
    """Answer the requests on standard input. In each fork, run the service that was asked for."""
    _set_title("fork-server")
    _import_shared()
    service, name, bus, arguments = _fork_on_request(socket.socket(fileno=0))
    _set_title(name)
    sys.argv[1:] = ["--lifeline", "--bus", bus, "--instance", name, *arguments]
    sys.exit(importlib.import_module(f"driveprint_{service}.__main__").main())


def _fork_on_request(requests: socket.socket) -> _Request:
    """Returns only in a new process."""
    running: dict[int, _Request] = {}
    requests.settimeout(_REAP_INTERVAL_S)
    while True:
        _reap(running, 0)
        try:
            _, descriptors, _, _ = socket.recv_fds(requests, 1, 2)
        except TimeoutError:
            continue
        if not descriptors:
            _reap(running, time.monotonic() + _LAST_REAP_S)
            os._exit(0)
        lifeline, *server = descriptors
        request = _Request(*json.loads(os.read(lifeline, _LONGEST_REQUEST_BYTES)))
        if not (pid := os.fork()):
            os.dup2(lifeline, requests.detach())
            os.close(lifeline)
            _inherited.extend(_Server(socket.socket(fileno=each), None) for each in server)
            return request
        running[pid] = request
        with suppress(OSError):  # The client is gone, and so its process stops by itself.
            os.write(lifeline, pid.to_bytes(8))
        for descriptor in descriptors:
            os.close(descriptor)


def _reap(running: dict[int, _Request], deadline: float) -> None:
    for pid in list(running):
        if (status := _exit_status(pid, deadline)) is not None:
            request = running.pop(pid)
            if status > 0:
                count_failure(Address.parse(request.bus), request.name, status)


def _exit_status(pid: int, deadline: float) -> int | None:
    """None if the child still runs at the deadline."""
    while not (waited := os.waitpid(pid, os.WNOHANG))[0]:
        if time.monotonic() >= deadline:
            return None
        time.sleep(0.005)
    return os.waitstatus_to_exitcode(waited[1])


def _import_shared() -> None:
    """Out of the garbage collector's sight, since it would write to their pages in each fork."""
    gc.disable()
    for module in _SHARED_MODULES:
        importlib.import_module(module)
    gc.freeze()
    gc.enable()


def _set_title(name: str) -> None:
    """On Linux, show `name` in `ps` in the place of the parent's arguments, which may be secret."""
    with suppress(OSError):
        Path("/proc/self/comm").write_text(name)
        # Fields 48 and 49 in proc_pid_stat(5): where the arguments lie in memory.
        fields = Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()
        start, end = map(int, fields[45:47])
        title = f"driveprint {name}".encode()[: end - start - 1]
        with Path("/proc/self/mem").open("r+b", buffering=0) as memory:
            memory.seek(start)
            memory.write(title.ljust(end - start, b"\0"))
