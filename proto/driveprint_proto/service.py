"""The skeleton of a service: a bus client with a heartbeat, metrics and a clean stop."""

import argparse
import contextlib
import logging
import math
import os
import secrets
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import zmq
from prometheus_client import start_http_server

from driveprint_proto.address import Address
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Heartbeat
from driveprint_proto.metrics import DROPPED, totals
from driveprint_proto.roster import HEARTBEAT_INTERVAL_S
from driveprint_proto.sockets import connected
from driveprint_proto.topics import pack

STOP_GRACE_S = 3.0
CHORE_INTERVAL_S = 0.1

_log = logging.getLogger(__name__)


def service_options(service: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"driveprint_{service}")
    parser.set_defaults(service=service)
    parser.add_argument("--bus", type=Address.parse, required=True)
    parser.add_argument("--instance", default=service)
    parser.add_argument("--lifeline", action="store_true", help="stop when standard input closes")
    return parser


class Stopped(BaseException):
    """Unwinds a service that was asked to stop, wherever it was waiting on the bus."""


class Service(Bus):
    """It beats while its loop has turned within `patience_s`, so that a hang falls silent."""

    def __init__(
        self, options: argparse.Namespace, patience_s: float = 10.0, *, observer: bool = False
    ) -> None:
        super().__init__(options.bus, options.instance, observer=observer)
        logging.basicConfig(format=f"{self.name}: %(message)s")
        self.details: dict[str, Any] = {}
        """Shown by `driveprint status`."""
        self._service = options.service
        self._patience_s = patience_s
        self._turned_at = time.monotonic()
        self._chores: Sequence[Callable[[], None]] = ()
        self._chores_due = 0.0
        self._stop_asked = False
        self._ended = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        server, _ = start_http_server(0, addr="127.0.0.1")
        self.metrics_url = f"http://127.0.0.1:{server.server_port}/metrics"
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        if options.lifeline:
            threading.Thread(target=self._hold_lifeline, daemon=True).start()

    def __exit__(self, kind: object = None, *_: object) -> Any:
        self._ended.set()
        if self._heart.is_alive():
            self._heart.join()
        super().__exit__()
        return kind is Stopped

    def join(self, timeout_s: float = math.inf) -> None:
        super().join(timeout_s)
        self._heart.start()

    def poll(self, timeout_s: float) -> None:
        if self._stop_asked:
            raise Stopped
        self._turned_at = time.monotonic()
        super().poll(min(timeout_s, self._chores_due - self._turned_at))
        if time.monotonic() >= self._chores_due:
            self._chores_due = time.monotonic() + CHORE_INTERVAL_S
            for chore in self._chores:
                chore()

    def run(self, *chores: Callable[[], None]) -> None:
        """Serve until stopped, and do each chore about ten times a second."""
        self._chores = chores
        if not self._heart.is_alive():
            self.join()
        while True:
            self.poll(CHORE_INTERVAL_S)

    def _on_failure(self) -> None:
        DROPPED.labels("failed").inc()
        _log.exception("dropped a message that could not be handled")

    def _ask_to_stop(self, *_: object) -> None:
        self._stop_asked = True

    def _hold_lifeline(self) -> None:
        """The pipe closes however the parent ends, so no kill leaves this process behind."""
        while os.read(sys.stdin.fileno(), 1):
            pass
        self._ask_to_stop()
        time.sleep(STOP_GRACE_S)
        os._exit(1)

    def _beat(self) -> None:
        boot = secrets.token_hex(8)
        with connected(zmq.PUSH, self.address, "publish") as socket:
            while True:
                stopping = self._ended.is_set()
                if stopping or time.monotonic() - self._turned_at < self._patience_s:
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
                        socket.send(pack(beat), zmq.NOBLOCK)
                if stopping:
                    return
                self._ended.wait(HEARTBEAT_INTERVAL_S)
