"""A thread that takes frames off a CAN adapter at once, and opens it again when it is lost."""

import logging
import threading
import time
from collections import Counter, deque
from contextlib import suppress

import can
import numpy as np
from numpy.typing import NDArray

from driveprint.errors import DriveprintError
from driveprint.recordings.can.frames import ERROR_FRAME, CanFrames
from driveprint.recordings.recording import MICROSECONDS
from driveprint_ingest.can_interfaces import Interface

MAX_WAITING_FRAMES = 200_000
OVERFLOW, RECONNECT = "overflow", "reconnect"
_POLL_S = 0.1
_RETRY_S = (0.1, 2.0)

log = logging.getLogger(__name__)


def host_time_us() -> int:
    return time.monotonic_ns() // 1000


class Receiver:
    def __init__(self, interface: Interface) -> None:
        """Raises `DriveprintError` if the adapter cannot be opened now."""
        # Its keys are fixed, so another thread may read it at any time.
        self.events = Counter(dict.fromkeys((ERROR_FRAME, OVERFLOW, RECONNECT), 0))
        self._interface = interface
        self._bus: can.BusABC | None = interface.open()
        self._waiting: deque[tuple[int, can.Message]] = deque()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="can", daemon=True)
        self._thread.start()

    @property
    def is_connected(self) -> bool:
        return self._bus is not None

    def take(self) -> tuple[CanFrames, NDArray[np.int64]]:
        """The data frames since the last call, and the `host_time_us` of their arrivals."""
        taken = [self._waiting.popleft() for _ in range(len(self._waiting))]
        messages = [message for _, message in taken]
        lengths = np.array([len(message.data) for message in messages], np.int64)
        width = int(lengths.max(initial=8))
        data = b"".join([message.data.ljust(width, b"\0") for message in messages])
        seconds = np.array([message.timestamp for message in messages], float)
        frames = CanFrames(
            (seconds * MICROSECONDS).round().astype(np.int64),
            np.array([message.arbitration_id for message in messages], np.int64),
            np.frombuffer(data, np.uint8).reshape(-1, width),
            lengths,
            np.array([message.is_extended_id for message in messages], bool),
        )
        return frames, np.array([arrival_us for arrival_us, _ in taken], np.int64)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        while self._bus:
            try:
                self._receive(self._bus)
            except Exception as error:  # Back ends raise what their vendors' libraries do.
                log.warning("%s is lost (%s); reconnecting", self._interface.name, error)
            bus, self._bus = self._bus, None
            with suppress(Exception):
                bus.shutdown()
            self._reconnect()

    def _receive(self, bus: can.BusABC) -> None:
        while not self._closing.is_set():
            if (message := bus.recv(_POLL_S)) is None:
                self._interface.check_attached(bus)
            elif message.is_remote_frame:
                continue
            elif message.is_error_frame:
                self.events[ERROR_FRAME] += 1
            elif len(self._waiting) < MAX_WAITING_FRAMES:
                self._waiting.append((host_time_us(), message))
            else:
                self.events[OVERFLOW] += 1

    def _reconnect(self) -> None:
        """Silence is checked anew each time: a replugged adapter comes up in active mode."""
        delay_s, told = _RETRY_S[0], None
        while not self._closing.wait(delay_s):
            try:
                self._bus = self._interface.open()
            except DriveprintError as refusal:
                if str(refusal) != told:
                    log.warning("%s", told := str(refusal))
                delay_s = min(2 * delay_s, _RETRY_S[1])
            else:
                self.events[RECONNECT] += 1
                return
