"""The skeleton of a service: a bus client with a heartbeat, metrics and a clean stop."""

import argparse
import contextlib
import gc
import logging
import math
import os
import secrets
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import zmq

from driveprint_proto.address import Address, BusError, TcpAddress
from driveprint_proto.bus import Bus
from driveprint_proto.failures import report_uncaught_errors
from driveprint_proto.keys import KeysError
from driveprint_proto.memory import release_memory_when_idle
from driveprint_proto.messages import Heartbeat
from driveprint_proto.metrics import DROPPED, totals
from driveprint_proto.probes import host_and_port, serve_probes
from driveprint_proto.roster import HEARTBEAT_INTERVAL_S
from driveprint_proto.sockets import connected
from driveprint_proto.topics import pack

STOP_GRACE_S = 3.0
TASK_INTERVAL_S = 0.1
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

_log = logging.getLogger(__name__)


def replica_name(service: str, host: str) -> str:
    return host if host.startswith(f"{service}-") else f"{service}-{host}"


def service_options(service: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"driveprint_{service}")
    parser.set_defaults(service=service)
    bus, metrics = os.environ.get("DRIVEPRINT_BUS"), os.environ.get("DRIVEPRINT_METRICS")
    parser.add_argument("--bus", type=Address.parse, default=bus, required=not bus)
    parser.add_argument("--metrics", type=host_and_port, default=metrics or "127.0.0.1:0")
    parser.add_argument("--instance", default=service)
    parser.add_argument(
        "--replica",
        dest="instance",
        action="store_const",
        const=replica_name(service, socket.gethostname()),
        help="name the instance after its host, as one of several containers",
    )
    parser.add_argument("--lifeline", action="store_true", help="stop when standard input closes")
    return parser


def _check_key(address: Address) -> None:
    """Waiting mends neither a bad key file nor a refused key, but a broker may yet come up."""
    try:
        if isinstance(address, TcpAddress) and address.key.role != "service":
            address.check_admitted()
    except KeysError as error:
        print(f"driveprint: {error}", file=sys.stderr)
        sys.exit(2)
    except BusError as error:
        print(f"driveprint: {error}", file=sys.stderr)


def schedule_as_batch() -> None:
    """On Linux, stop this thread and its later ones from interrupting others when they wake.

    On busy cores, each message would otherwise cost several switches between threads. A policy
    that the user has chosen stays.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


class Stopped(BaseException):
    """Unwinds a service that was asked to stop, wherever it was waiting on the bus."""


class Service(Bus):
    """Sends heartbeats only while it has polled within `patience_s`, so that a hang is noticed."""

    def __init__(
        self, options: argparse.Namespace, patience_s: float = 10.0, *, observer: bool = False
    ) -> None:
        report_uncaught_errors(options.bus, options.instance)
        schedule_as_batch()
        _check_key(options.bus)
        super().__init__(options.bus, options.instance, observer=observer)
        logging.basicConfig(format=f"{self.name}: %(message)s")
        self.details: dict[str, Any] = {}
        """Shown by `driveprint status`."""
        self._service = options.service
        self._patience_s = patience_s
        self._polled_at = time.monotonic()
        self._tasks: Sequence[Callable[[], None]] = ()
        self._tasks_due = 0.0
        self._stop_asked = False
        self._ended = threading.Event()
        self._beat_wanted = threading.Event()
        self._heartbeat_thread = threading.Thread(target=self._send_heartbeats, daemon=True)
        checks = {
            "/live": self._is_responsive,
            "/ready": lambda: self._is_responsive() and self._heartbeat_thread.is_alive(),
        }
        host, port = options.metrics
        self.metrics_url = serve_probes(host, port, checks)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        threading.Thread(target=release_memory_when_idle, daemon=True).start()
        if options.lifeline:
            threading.Thread(target=self._stop_with_parent, daemon=True).start()

    def __exit__(self, kind: object = None, *_: object) -> Any:
        self._ended.set()
        self.beat_now()
        if self._heartbeat_thread.is_alive():
            self._heartbeat_thread.join()
        super().__exit__()
        return kind is Stopped

    def join(self, timeout_s: float = math.inf) -> None:
        super().join(timeout_s)
        self._heartbeat_thread.start()

    def poll(self, timeout_s: float) -> None:
        if self._stop_asked:
            raise Stopped
        self._polled_at = time.monotonic()
        super().poll(min(timeout_s, self._tasks_due - self._polled_at))
        if time.monotonic() >= self._tasks_due:
            self._tasks_due = time.monotonic() + TASK_INTERVAL_S
            for task in self._tasks:
                task()

    def run(self, *tasks: Callable[[], None]) -> None:
        """Serve until stopped, and do each task about ten times a second."""
        self._tasks = tasks
        if not self._heartbeat_thread.is_alive():
            self.join()
        # Messages make many short-lived objects and no cycles, so there is little to collect.
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        while True:
            self.poll(TASK_INTERVAL_S)

    def beat_now(self) -> None:
        """Publish a change of `details` without waiting for the next beat."""
        self._beat_wanted.set()

    def on_failure(self) -> None:
        DROPPED.labels("failed").inc()
        _log.exception("dropped a message that could not be handled")

    def _is_responsive(self) -> bool:
        return time.monotonic() - self._polled_at < self._patience_s

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _stop_with_parent(self) -> None:
        """The pipe closes however the parent ends, so no kill leaves this process behind."""
        while os.read(sys.stdin.fileno(), 1):
            pass
        self._ask_to_stop()
        time.sleep(STOP_GRACE_S)
        os._exit(1)

    def _send_heartbeats(self) -> None:
        boot = secrets.token_hex(8)
        # Only the end of a context waits for what was sent, and the goodbye must beat the exit.
        with (
            zmq.Context() as context,
            connected(zmq.PUSH, self.address, "publish", context=context) as publisher,
        ):
            while True:
                stopping = self._ended.is_set()
                if stopping or self._is_responsive():
                    beat = Heartbeat(
                        service=self._service,
                        instance=self.name,
                        boot=boot,
                        pid=os.getpid(),
                        metrics_url=self.metrics_url,
                        stopping=stopping,
                        details=dict(self.details),
                        counts=totals(),
                    )
                    with contextlib.suppress(zmq.Again):
                        publisher.send(pack(beat), zmq.NOBLOCK)
                if stopping:
                    return
                self._beat_wanted.wait(HEARTBEAT_INTERVAL_S)
                self._beat_wanted.clear()
