"""Watches a folder on a thread of its own, so that reading a log holds up no trip's plan."""

import time
from concurrent.futures import Future
from pathlib import Path

from driveprint.api.journal import AddedTrips
from driveprint.api.watching import FolderWatcher
from driveprint.words import counted
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Notice, Result
from driveprint_trainer.event_log import EventLog
from driveprint_trainer.worker import Worker

_POLL_INTERVAL_S, _RETRY_AFTER_S = 2, 60


class Watch:
    def __init__(self, bus: Bus, home: Path, watcher: FolderWatcher, events: EventLog) -> None:
        self._events = events
        self._bus = bus
        self._watcher = watcher
        self._worker = Worker(home)
        self._polling: Future[AddedTrips | None] | None = None
        self._next_poll = 0.0

    def tick(self) -> None:
        now = time.monotonic()
        if self._polling is None and now > self._next_poll:
            self._polling = self._worker.submit(lambda: self._watcher.poll(self._worker.store, now))
        elif self._polling and self._polling.done():
            polled, self._polling = self._polling, None
            self._next_poll = now + (_RETRY_AFTER_S if polled.exception() else _POLL_INTERVAL_S)
            if error := polled.exception():
                self._bus.publish(Notice(text=f"the watched folder could not be read: {error}"))
            elif added := polled.result():
                self._announce(added)
                self._worker.start(lambda: self._watcher.acknowledge(self._worker.store))

    def close(self) -> None:
        self._worker.close()

    def _announce(self, added: AddedTrips) -> None:
        lines = [*added.warnings, *map(str, added.errors)]
        if added.recordings:
            first, *others = added.recordings
            source = counted(len(added.recordings), "file") if others else first
            lines.append(f"{source}: {added.describe()}")
        for line in lines:
            self._bus.publish(Notice(text=line))
        for entry in (*added.added, *added.extended):
            self._bus.publish(Result(vehicle=entry.vehicle, trip=entry.id, entry=entry))
        self._events.add_recorded_trips([*added.added, *added.extended])
