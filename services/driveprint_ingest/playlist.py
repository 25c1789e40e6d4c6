"""What ingest plays next: the source's own trips, then whatever people ask for."""

import math
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from driveprint.errors import DriveprintError
from driveprint.names import checked_name
from driveprint.recordings.trip import DEFAULT_VEHICLE, VIRTUAL_VEHICLE, is_simulated
from driveprint.training.plan import Plan
from driveprint_ingest.bookmark import Bookmark
from driveprint_ingest.feeds import Feed, Playback, RecordedFeed
from driveprint_ingest.player import Player
from driveprint_ingest.uploads import uploaded_feeds
from driveprint_proto.messages import Configure, Notice, PlayRecording, Steer
from driveprint_proto.service import Service

if TYPE_CHECKING:
    from driveprint.virtual_car.scenario import Scenario

MAX_WAITING_TRIPS = 64


class Playlist:
    def __init__(self, service: Service, playback: Playback, speed: float | None) -> None:
        self._service = service
        self._playback = playback
        self._player = Player(service, speed)
        self._scenario: Scenario | None = None
        self._queue: deque[Feed] = deque()
        self._at_wheel: str | None = None
        self._is_virtual = False
        self._may_be_interrupted = False
        service.details.update(paused=False, speed=speed)
        service.answer(Steer, self._steer, once=True)
        service.answer(PlayRecording, self._queue_upload, once=True)

    def play_source(self, bookmark_path: Path | None) -> None:
        feeds = (
            self._playback.recorded_feeds()
            if self._playback.recordings
            else self._scenario_drives()
        )
        bookmark = Bookmark.load(bookmark_path)
        for place, feed in list(enumerate(feeds))[bookmark.trip :]:
            plan = (place == bookmark.trip and bookmark.plan) or self._player.plan(feed.info)
            Bookmark(place, plan).save(bookmark_path)
            self._play(feed, plan, is_queued=False)
            Bookmark(place + 1).save(bookmark_path)
            self._play_queue()

    def play_on(self) -> None:
        """The virtual car keeps driving, so that there is always something to see and to steer."""
        # Whoever asked for the highest speed wanted the story over with, not a busy machine.
        if self._scenario and self._player.speed == math.inf:
            self._steer(Steer(action="speed"))
        while True:
            if self._scenario and not self._queue:
                self._queue.append(self._free_drive(self._at_wheel))
            self._play_queue()
            self._service.poll(0.1)

    def _scenario_drives(self) -> Sequence[Feed]:
        from driveprint.virtual_car.scenario import load_scenario

        path = self._playback.scenario
        scenario = self._scenario = load_scenario(Path(path) if path else None)
        strangers = scenario.strangers
        household = [name for name in scenario.drivers if name not in strangers]
        self._service.details.update(drivers=household, strangers=strangers)
        for app, changes in scenario.settings.items():
            self._player.call(Configure(vehicle=VIRTUAL_VEHICLE, app=app, changes=changes))
        return scenario.drives()

    def _free_drive(self, driver: str | None) -> Feed:
        assert self._scenario is not None
        self._at_wheel = driver or next(iter(self._scenario.drivers))
        # Numbered from the clock, so that it is never a trip that the store has already.
        return self._scenario.free_drive(time.time_ns() // 1_000_000, self._at_wheel)

    def _play_queue(self) -> None:
        while self._queue:
            feed = self._queue.popleft()
            try:
                self._play(feed, self._player.plan(feed.info), is_queued=True)
            except DriveprintError as error:
                self._service.publish(Notice(vehicle=feed.info.vehicle, text=str(error)))
                self._steer(Steer(action="pause"))

    def _play(self, feed: Feed, plan: Plan, *, is_queued: bool) -> None:
        self._is_virtual = not isinstance(feed, RecordedFeed)
        self._may_be_interrupted = is_queued or (self._is_virtual and feed.info.driver is None)
        self._service.details.update(vehicle=feed.info.vehicle, at_wheel=feed.driver, actions=[])
        try:
            self._player.play(feed, plan)
        finally:
            self._is_virtual = self._may_be_interrupted = False

    def _steer(self, request: Steer) -> None:
        match request.action:
            case "pause" | "resume":
                self._player.paused = request.action == "pause"
            case "speed":
                self._player.speed = request.speed
            case "driver" | "stranger":
                self._change_driver(request)
            case _ if self._is_virtual:
                self._player.act(request.action)
                done = self._service.details["actions"]
                self._service.details["actions"] = [*done[-7:], request.action]
            case _:
                raise DriveprintError("only the virtual car can do that, and it is not driving")
        self._service.details.update(paused=self._player.paused, speed=self._player.speed)
        self._service.beat_now()

    def _change_driver(self, request: Steer) -> None:
        if self._scenario is None:
            raise DriveprintError("only the virtual car can do that; run `driveprint up` alone")
        driver = request.driver
        if request.action == "stranger":
            driver = next(iter(self._scenario.strangers), None)
        if driver not in self._scenario.drivers:
            raise DriveprintError(f"the virtual drivers are {', '.join(self._scenario.drivers)}")
        self._play_next([self._free_drive(driver)])

    def _queue_upload(self, request: PlayRecording) -> None:
        vehicle = checked_name(request.vehicle or self._playback.vehicle, of="vehicle")
        # A real recording must never meet the virtual car's models.
        feeds = uploaded_feeds(request, DEFAULT_VEHICLE if is_simulated(vehicle) else vehicle)
        self._play_next(feeds)

    def _play_next(self, feeds: list[Feed]) -> None:
        """Play these next, and at once unless an enrolment or a source's recording is playing."""
        if len(self._queue) + len(feeds) > MAX_WAITING_TRIPS:
            raise DriveprintError(f"at most {MAX_WAITING_TRIPS} trips can wait; try again later")
        self._queue.extend(feeds)
        if self._may_be_interrupted:
            self._player.end_trip()
        self._steer(Steer(action="resume"))
