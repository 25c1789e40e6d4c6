"""Runs instances as processes, none of which outlives this one."""

import os
import signal
import socket
import time
from contextlib import suppress

from driveprint_proto.address import Address
from driveprint_proto.messages import Heartbeat
from driveprint_proto.service import STOP_GRACE_S
from driveprint_supervisor.fork_server import Fork, ForkServer
from driveprint_supervisor.reconciler import Instance

_SERVER_GRACE_S = 1.0


class Processes:
    def __init__(self, address: Address) -> None:
        self._server = ForkServer(address)
        self._running: dict[str, Fork] = {}
        self._stopping: dict[Fork, float] = {}

    def start(self, instance: Instance) -> None:
        self.kill(name := instance.name)
        self._running[name] = self._server.start(instance.service, name, instance.arguments)

    def pid(self, name: str) -> int | None:
        """None unless the instance runs."""
        process = self._running.get(name)
        return process.pid if process and not _has_ended(process) else None

    def is_current(self, beat: Heartbeat) -> bool:
        return beat.pid == self.pid(beat.instance)

    def passes_health_check(self, name: str) -> bool:
        return False

    def kill(self, name: str) -> None:
        self.stop(name, 0)

    def stop(self, name: str, grace_s: float = STOP_GRACE_S) -> None:
        """Ask it to stop. `reap` kills it if it has not within `grace_s`."""
        if process := self._running.pop(name, None):
            with suppress(OSError):
                process.lifeline.shutdown(socket.SHUT_WR)
            self._stopping[process] = time.monotonic() + grace_s
        self.reap()

    def reap(self, *, wait: bool = False) -> None:
        for process, deadline in list(self._stopping.items()):
            if not _has_ended(process, max(0, deadline - time.monotonic()) if wait else 0):
                if not wait and time.monotonic() < deadline:
                    continue
                with suppress(ProcessLookupError):
                    os.kill(process.pid, signal.SIGKILL)
                _has_ended(process, STOP_GRACE_S)
            process.lifeline.close()
            del self._stopping[process]

    def stop_all(self, grace_s: float) -> None:
        for name in list(self._running):
            self.stop(name, grace_s)
        self.reap(wait=True)
        self._server.close(_SERVER_GRACE_S)


def _has_ended(process: Fork, within_s: float = 0) -> bool:
    process.lifeline.settimeout(within_s)
    try:
        return not process.lifeline.recv(1)
    except (BlockingIOError, TimeoutError):
        return False
    except ConnectionError:
        return True
