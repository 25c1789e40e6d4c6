"""A trip that can be played: from a recording, or driven by the virtual car."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol

import msgspec

from driveprint.apps.base import Decision
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo


class Feed(Protocol):
    @property
    def info(self) -> TripInfo: ...

    @property
    def duration_s(self) -> float: ...

    @property
    def pace(self) -> float | None:
        """Times real time, unless the user chooses; None is as fast as possible."""

    @property
    def closed_loop(self) -> bool:
        """Whether the next block depends on the decisions about all earlier ones."""

    def advance(self, seconds: float) -> SignalBlock: ...

    def hear(self, decisions: Sequence[Decision]) -> None: ...


NewFeed = Callable[[], Feed]
"""Gives the same trip from its start, each time that it must be sent again."""


class RecordedFeed:
    pace = 1.0
    closed_loop = False

    def __init__(self, trip: Trip, driver: str | None) -> None:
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


class Source(msgspec.Struct, frozen=True):
    """What to play. With no recordings, it is the virtual car."""

    recordings: list[str]
    vehicle: str
    dbc: str | None = None
    mapping: str | None = None
    scenario: str | None = None
    enroll: str | None = None

    def feeds(self) -> list[NewFeed]:
        if not self.recordings:
            from driveprint.virtual_car.scenario import load_scenario

            scenario = load_scenario(Path(self.scenario) if self.scenario else None)

            def drive(index: int) -> Feed:
                return scenario.drives()[index]

            return [partial(drive, index) for index in range(len(scenario.drives()))]

        from driveprint.recordings.reading import read_trips

        trips = read_trips(
            self.recordings, vehicle=self.vehicle, dbc=self.dbc, mapping=self.mapping
        )
        if self.enroll is not None:
            from driveprint.profiles.enrolment import learnable

            trips, _ = learnable(trips)
        return [partial(RecordedFeed, trip, self.enroll) for trip in trips]
