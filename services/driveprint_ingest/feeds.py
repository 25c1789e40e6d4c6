"""A trip that can be played: from a recording, or driven by the virtual car."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

import msgspec

from driveprint.apps.base import Decision, Label
from driveprint.errors import DriveprintError
from driveprint.recordings.reading import read_recording, recordings_in
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import trips_of
from driveprint.recordings.trip import DEFAULT_VEHICLE, SignalBlock, Trip, TripInfo
from driveprint.store.enrolment import learnable, trips_driven_by
from driveprint_proto.bus_log import is_bus_log, logged_trips


class Feed(Protocol):
    @property
    def info(self) -> TripInfo: ...

    @property
    def driver(self) -> str | None:
        """Who is really at the wheel, which only a simulation knows."""

    @property
    def labels(self) -> Sequence[Label]: ...

    @property
    def duration_s(self) -> float: ...

    @property
    def pace(self) -> float | None:
        """Times real time, unless the user chooses; None is as fast as possible."""

    @property
    def closed_loop(self) -> bool:
        """Whether the next block depends on the decisions about all earlier ones."""

    def advance(self, seconds: float) -> SignalBlock:
        """The next block, which may be shorter."""

    def hear(self, decisions: Sequence[Decision]) -> None: ...

    def act(self, action: Any) -> None: ...

    def rewound(self) -> "Feed":
        """The same trip at its start, to be sent again."""


class RecordedFeed:
    driver = None
    labels = ()
    pace = 1.0
    closed_loop = False

    def __init__(self, trip: Trip, driver: str | None = None) -> None:
        self.info = msgspec.structs.replace(trip.info, driver=driver)
        self.duration_s = trip.duration_s
        self._signals = trip.signals
        self._played_us = 0

    def advance(self, seconds: float) -> SignalBlock:
        start_us = self._played_us
        self._played_us = min(start_us + round(seconds * MICROSECONDS), self._signals.until_us)
        return self._signals.between(start_us, self._played_us)

    def hear(self, decisions: Sequence[Decision]) -> None:
        pass

    def act(self, action: str) -> None:
        raise DriveprintError("a recording is playing, and only the virtual car can do that")

    def rewound(self) -> "RecordedFeed":
        return RecordedFeed(Trip(self.info, self._signals), self.info.driver)


class Playback(msgspec.Struct, frozen=True):
    """What to play: recordings, or else the virtual car."""

    recordings: list[str] = []
    vehicle: str = DEFAULT_VEHICLE
    dbc: str | None = None
    mapping: str | None = None
    scenario: str | None = None
    enroll: str | None = None
    idle: bool = False
    """Play nothing but what is uploaded."""

    def recorded_feeds(self) -> list[Feed]:
        logs = [Path(name) for name in self.recordings if is_bus_log(Path(name))]
        files = [name for name in self.recordings if Path(name) not in logs]
        trips = [trip for log in logs for trip in logged_trips(log)]
        if files:
            trips += self._trips_in(files)
        if self.enroll is not None:
            trips, _ = learnable(trips)
        return [RecordedFeed(trip, self.enroll) for trip in trips]

    def _trips_in(self, files: list[str]) -> list[Trip]:
        paths = recordings_in(files)
        read = [read_recording(path, dbc=self.dbc, mapping=self.mapping) for path in paths]
        if self.enroll is None:
            return trips_of(read, self.vehicle)
        return trips_driven_by(self.enroll, read, self.vehicle)
