"""Runs instances as child processes."""

import os
import subprocess
import sys
import time

from driveprint_proto.address import Address
from driveprint_proto.failures import count_failure
from driveprint_proto.messages import Heartbeat
from driveprint_proto.service import STOP_GRACE_S
from driveprint_supervisor.reconciler import Instance

# The services run side by side, so a thread pool in each would only make them fight for the cores.
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Left to adapt this, glibc keeps the memory of large blocks long after their trip.
_RETURN_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(4 << 20), "MALLOC_MMAP_THRESHOLD_": str(1 << 20)}


class Processes:
    def __init__(self, address: Address) -> None:
        self._address = address
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._stopping: dict[subprocess.Popen[bytes], float] = {}

    def start(self, instance: Instance) -> None:
        self._running[instance.name] = subprocess.Popen(
            [
                *(sys.executable, "-P", "-m", f"driveprint_{instance.service}", "--lifeline"),
                *("--bus", str(self._address), "--instance", instance.name, *instance.arguments),
            ],
            stdin=subprocess.PIPE,
            env=os.environ | _ONE_THREAD | _RETURN_MEMORY,
            # Ctrl-C then reaches the launcher alone, which stops the rest in order.
            process_group=0,
        )

    def pid(self, name: str) -> int | None:
        """None unless the instance runs."""
        process = self._running.get(name)
        return process.pid if process and process.poll() is None else None

    def is_current(self, beat: Heartbeat) -> bool:
        return beat.pid == self.pid(beat.instance)

    def passes_health_check(self, name: str) -> bool:
        return False

    def kill(self, name: str) -> None:
        self.stop(name, 0)

    def stop(self, name: str, grace_s: float = STOP_GRACE_S) -> None:
        """Ask it to stop. `reap` kills it if it has not within `grace_s`."""
        if process := self._running.pop(name, None):
            assert process.stdin is not None
            if (status := process.poll()) and status > 0:
                count_failure(self._address, name, status)
            process.stdin.close()
            self._stopping[process] = time.monotonic() + grace_s
        self.reap()

    def reap(self, *, wait: bool = False) -> None:
        for process, deadline in list(self._stopping.items()):
            try:
                process.wait(max(0, deadline - time.monotonic()) if wait else 0)
            except subprocess.TimeoutExpired:
                if not wait and time.monotonic() < deadline:
                    continue
                process.kill()
                process.wait()
            del self._stopping[process]

    def stop_all(self, grace_s: float) -> None:
        for name in list(self._running):
            self.stop(name, grace_s)
        self.reap(wait=True)
