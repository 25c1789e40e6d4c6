"""Takes the events to one sink, in order, and tries again for as long as they are kept."""

import logging
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

from prometheus_client import Counter, Gauge

from driveprint.errors import DriveprintError, ProfileError
from driveprint.events import Event
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store
from driveprint_proto.address import Address
from driveprint_sinks.sink import Sink

DELIVERIES = Counter("driveprint_deliveries", "Attempts to deliver an event.", ["sink", "outcome"])
FAILING = Gauge("driveprint_sink_failing", "1 from a failure until the sink works again.", ["sink"])

_POLL_S = 0.1
_FIRST_RETRY_S, _LONGEST_RETRY_S = 0.5, 30.0
_MOST_UNSTORED = 10_000

_log = logging.getLogger(__name__)


class Delivery(threading.Thread):
    """A thread for each sink, so that a dead endpoint holds up neither the bus nor the others."""

    def __init__(self, name: str, sink: Sink, home: Path, bus: Address) -> None:
        super().__init__(name=name, daemon=True)
        self.failure: str | None = None
        """Why the latest attempt failed, until one succeeds."""
        self.unstored = deque[Event](maxlen=_MOST_UNSTORED)
        """Events that a full disk could not take."""
        self.stopping = threading.Event()
        self._sink = sink
        self._store = Store(home)
        self._outbox = Outbox(self._store)
        self._bus = bus
        self._delivered = 0
        FAILING.labels(name).set_function(lambda: self.failure is not None)
        # Prometheus sees no increase in a series that is born at 1.
        for outcome in ("delivered", "failed"):
            DELIVERIES.labels(name, outcome)

    def run(self) -> None:
        self._sink.attach(self._store, self._bus)
        retry_s = _FIRST_RETRY_S
        while not self.stopping.is_set():
            try:
                self._deliver_waiting()
                self._sink.wait(_POLL_S)
            except Exception as error:
                self._note_failure(error)
                self.stopping.wait(retry_s)
                retry_s = min(2 * retry_s, _LONGEST_RETRY_S)
            else:
                if self.failure:
                    _log.warning("%s works again", self.name)
                self.failure, retry_s = None, _FIRST_RETRY_S
        self._sink.close()

    def _deliver_waiting(self) -> None:
        while self.unstored:
            self._deliver(self.unstored[0])
            self.unstored.popleft()
        for number, event in self._outbox.waiting(self.name, self._delivered):
            if self.stopping.is_set():
                return
            self._deliver(event)
            self._delivered = number
            with suppress(ProfileError):  # On a full disk, only a restart would repeat it.
                self._outbox.mark_delivered(self.name, number)

    def _deliver(self, event: Event) -> None:
        if self._sink.wants(event):
            try:
                self._sink.deliver(event)
            except Exception:
                DELIVERIES.labels(self.name, "failed").inc()
                raise
            DELIVERIES.labels(self.name, "delivered").inc()

    def _note_failure(self, error: Exception) -> None:
        # Another library's message might quote the URL.
        failure = str(error) if isinstance(error, DriveprintError) else type(error).__name__
        if failure != self.failure:
            _log.warning("%s: %s. Its events are kept, and tried again.", self.name, failure)
        self.failure = failure


def stop_all(deliveries: list[Delivery], grace_s: float) -> None:
    deadline = time.monotonic() + grace_s
    for delivery in deliveries:
        delivery.stopping.set()
    for delivery in deliveries:
        delivery.join(max(0, deadline - time.monotonic()))
