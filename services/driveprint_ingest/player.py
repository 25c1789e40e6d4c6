"""Plays trips onto the bus, losing nothing at any speed and whichever service restarts."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from prometheus_client import Counter

from driveprint.apps.base import Decision
from driveprint.errors import DriveprintError
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import TripInfo
from driveprint.training.plan import Plan
from driveprint_ingest.feeds import Feed
from driveprint_ingest.messages import announcement, new_epoch, setup_for, signals_message
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    Decisions,
    Forget,
    Heartbeat,
    Kept,
    Message,
    PlanTrip,
    Request,
    Resend,
    Setup,
)
from driveprint_proto.roster import SHARDED, Roster

ResultT = TypeVar("ResultT")

PIPELINE = ("broker", "trainer", *SHARDED)
# Far below the sockets' high-water mark, where blocks would be dropped in silence.
WINDOW_BLOCKS = 8
STEP_US, LONGEST_BLOCK_S = 100_000, 512.0
BLOCK_INTERVAL_S = 0.1
FIRST_STALL_S = 10.0
MAX_FAULTS = 3
_POLL_S = 0.1
_ANSWERS = (Decisions, Kept, Resend)

RESENT = Counter("driveprint_trips_resent", "Times that a trip was sent again from its start.")


@dataclass
class _History:
    """What every attempt at sending a trip must repeat."""

    reached_us: int = 0
    end_us: float = math.inf
    actions: list[tuple[int, str]] = field(default_factory=list)


@dataclass
class _Attempt:
    """One attempt at sending a trip, which is one epoch on the bus."""

    feed: Feed
    setup: Setup
    epoch: int
    boots: set[str]
    sent: int = 0
    decided: int = 0
    kept: int = 0
    acted: int = 0
    position_us: int = 0
    ended: bool = False
    lost: bool = False
    fault: str | None = None
    refusal: str | None = None
    progressed_at: float = field(default_factory=time.monotonic)

    @property
    def unacknowledged(self) -> int:
        return self.sent - min(self.decided, self.kept)

    @property
    def has_room(self) -> bool:
        in_lockstep = self.feed.closed_loop and self.decided < self.sent
        return not (self.ended or in_lockstep) and self.unacknowledged < WINDOW_BLOCKS


def wait_for_pipeline(bus: Bus, roster: Roster, timeout_s: float) -> dict[str, Heartbeat]:
    """The instances on a block's way, once each of their services has one subscribed."""
    deadline = time.monotonic() + timeout_s
    while True:
        beats = roster.alive(*PIPELINE)
        if not (absent := set(PIPELINE) - {beat.service for beat in beats.values()}):
            return beats
        if time.monotonic() > deadline:
            raise BusError(f"{', '.join(sorted(absent))}: not running; see `driveprint status`")
        bus.poll(_POLL_S)


class Player:
    """`speed` is in times real time; None leaves it to each feed.

    It gives up when the system has been silent for `patience_s`.
    """

    def __init__(
        self,
        bus: Bus,
        speed: float | None,
        on_decisions: Callable[[list[Decision]], None] = lambda _: None,
        patience_s: float = math.inf,
    ) -> None:
        self.speed = speed
        self.paused = False
        self._bus = bus
        self._on_decisions = on_decisions
        self._patience_s = patience_s
        self._roster = Roster()
        self._attempt: _Attempt | None = None
        self._history = _History()
        self._epoch = 0
        self._erasures = 0
        bus.on(Heartbeat, self._roster.hear)
        bus.on(Forget, self._on_forget)

    def call(self, request: Request[ResultT]) -> ResultT:
        """Wait for as long as the services live: fitting a large store may take minutes."""
        self._await_pipeline()
        return self._bus.call(request, math.inf, meanwhile=self._await_pipeline)

    def plan(self, trip: TripInfo) -> Plan:
        while True:
            erasures = self._erasures
            plan = self.call(PlanTrip(vehicle=trip.vehicle, info=trip))
            if erasures == self._erasures:
                return plan

    def play(self, feed: Feed, plan: Plan | None = None) -> None:
        """Return once every block is decided and the trip is stored."""
        plan, self._history = plan or self.plan(feed.info), _History()
        with self._listening_to(feed.info.vehicle):
            self._bus.publish(announcement(feed.info, feed.labels))
            self._send_until_complete(feed, plan)

    def act(self, action: str) -> None:
        """Do something in the car, at the furthest point played."""
        self._history.actions.append((self._history.reached_us, action))

    def end_trip(self) -> None:
        self._history.end_us = self._history.reached_us + STEP_US

    @contextmanager
    def _listening_to(self, vehicle: str) -> Iterator[None]:
        """To no other vehicle, and for no longer, since other sources may share the bus."""
        for kind in _ANSWERS:
            self._bus.on(kind, self._on_message, vehicle)
        try:
            self._bus.sync_subscriptions(self._patience_s)
            yield
        finally:
            for kind in _ANSWERS:
                self._bus.off(kind, vehicle)

    def _send_until_complete(self, feed: Feed, plan: Plan) -> None:
        info, stall_s, faults = feed.info, FIRST_STALL_S, 0
        while True:
            erasures = self._erasures
            attempt = self._send(feed, plan, stall_s)
            if attempt.refusal:
                raise DriveprintError(attempt.refusal)
            if attempt.ended and not attempt.unacknowledged:
                return
            faults += attempt.fault is not None
            if faults == MAX_FAULTS:
                raise DriveprintError(f"{info.recording}: {attempt.fault}")
            if attempt.fault or erasures != self._erasures:
                plan = self.plan(info)
            if not attempt.lost:
                stall_s *= 2
            feed = feed.rewound()
            RESENT.inc()

    def _await_pipeline(self) -> dict[str, Heartbeat]:
        return wait_for_pipeline(self._bus, self._roster, self._patience_s)

    def _send(self, feed: Feed, plan: Plan, stall_s: float) -> _Attempt:
        """Until the trip is through, or this epoch cannot be completed."""
        while not self._roster.has_heard_all:
            self._await_pipeline()
            self._bus.poll(_POLL_S)
        beats = self._await_pipeline().values()
        setup = setup_for(feed.info, plan, self._roster, live=False, labels=feed.labels)
        boots = {b.boot for b in beats if setup.replicas.get(b.service, b.instance) == b.instance}
        self._epoch = new_epoch(self._epoch)
        attempt = self._attempt = _Attempt(feed, setup, self._epoch, boots)
        due = time.monotonic()
        while not attempt.lost and (attempt.unacknowledged or not attempt.ended):
            now = time.monotonic()
            # What was played before a restart is caught up on at once.
            behind = attempt.position_us < self._history.reached_us
            if not boots <= {beat.boot for beat in self._await_pipeline().values()}:
                attempt.lost = True
            elif attempt.unacknowledged and now - attempt.progressed_at > stall_s:
                break
            elif not attempt.has_room or (self.paused and not behind):
                self._bus.poll(_POLL_S)
            elif now < due:
                self._bus.poll(min(due - now, _POLL_S))
            else:
                speed = math.inf if behind else self.speed or feed.pace or math.inf
                played_s = self._send_block(attempt, min(speed * BLOCK_INTERVAL_S, LONGEST_BLOCK_S))
                due = max(due, now - BLOCK_INTERVAL_S) + played_s / speed
                self._bus.poll(0)
        return attempt

    def _send_block(self, attempt: _Attempt, seconds: float) -> float:
        history, start_us = self._history, attempt.position_us
        stops = [
            start_us + max(1, round(seconds * MICROSECONDS / STEP_US)) * STEP_US,
            history.end_us,
        ]
        for at_us, action in history.actions[attempt.acted :]:
            if at_us > start_us:
                stops.append(at_us)
                break
            attempt.feed.act(action)
            attempt.acted += 1
        if start_us < history.reached_us:
            stops.append(history.reached_us)
        block = attempt.feed.advance((min(stops) - start_us) / MICROSECONDS)
        attempt.position_us = block.until_us
        end_us = min(round(attempt.feed.duration_s * MICROSECONDS), history.end_us)
        attempt.ended = block.until_us >= end_us
        history.reached_us = max(history.reached_us, block.until_us)
        if not attempt.unacknowledged:
            attempt.progressed_at = time.monotonic()
        self._bus.publish(
            signals_message(attempt.setup, attempt.epoch, attempt.sent, block, attempt.ended)
        )
        attempt.sent += 1
        return (block.until_us - start_us) / MICROSECONDS

    def _on_forget(self, _: Forget) -> None:
        """The apps renew the models of a trip under way. Only a new attempt needs a new plan."""
        self._erasures += 1

    def _on_message(self, message: Message) -> None:
        if (attempt := self._attempt) is None:
            return
        info = attempt.setup.info
        match message:
            case _ if message.stream != (info.vehicle, info.id, attempt.epoch):
                return
            case Resend():
                attempt.lost = True
                attempt.fault = attempt.fault or message.fault
            case Kept() if message.seq == attempt.kept:
                attempt.kept += 1
                attempt.refusal = message.refusal
            case Decisions() if message.seq == attempt.decided:
                attempt.decided += 1
                attempt.feed.hear(message.decisions)
                self._on_decisions(message.decisions)
        attempt.progressed_at = time.monotonic()
