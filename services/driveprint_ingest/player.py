"""Plays trips onto the bus, losing nothing at any speed and whichever service restarts."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from prometheus_client import Counter

from driveprint.apps.base import Decision
from driveprint.errors import DriveprintError
from driveprint.profiles.plan import Plan
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import TripInfo
from driveprint_ingest.feeds import Feed, NewFeed
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    Decisions,
    Forget,
    Heartbeat,
    Kept,
    Message,
    Notice,
    PlanTrip,
    Resend,
    Setup,
    Signals,
)
from driveprint_proto.roster import Roster

PIPELINE = ("broker", "features", "trainer", "apps")
# Far below the sockets' high-water mark, where blocks would be dropped in silence.
WINDOW_BLOCKS = 8
STEP_S, LONGEST_BLOCK_S = 0.1, 256.0
BLOCK_INTERVAL_S = 0.05
FIRST_STALL_S = 10.0
MAX_FAULTS = 3
_POLL_S = 0.1

RESENT = Counter("driveprint_trips_resent", "Times that a trip was sent again from its start.")


@dataclass
class _Sending:
    """One epoch of one trip."""

    feed: Feed
    setup: Setup
    epoch: int
    boots: set[str]
    sent: int = 0
    decided: int = 0
    kept: int = 0
    position_s: float = 0.0
    ended: bool = False
    lost: bool = False
    replan: bool = False
    fault: str | None = None
    refusal: str | None = None
    progressed_at: float = field(default_factory=time.monotonic)

    @property
    def unacknowledged(self) -> int:
        return self.sent - min(self.decided, self.kept)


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
        self._bus = bus
        self._speed = speed
        self._on_decisions = on_decisions
        self._patience_s = patience_s
        self._roster = Roster()
        self._sending: _Sending | None = None
        self._epoch = 0
        self._reached_s = 0.0
        bus.on(Heartbeat, self._roster.hear)
        for kind in (Decisions, Kept, Resend, Forget):
            bus.on(kind, self._on_message)

    def plan(self, trip: TripInfo) -> Plan:
        plans: list[Plan] = []
        errors: list[DriveprintError] = []
        self._await_pipeline()
        self._bus.ask(PlanTrip(vehicle=trip.vehicle, info=trip), plans.append, errors.append)
        while not plans:
            if errors:
                raise errors[0]
            self._bus.poll(_POLL_S)
            self._await_pipeline()
        return plans[0]

    def play(self, new_feed: NewFeed, plan: Plan) -> None:
        """Return once every block is decided and the trip is stored."""
        self._reached_s, stall_s, faults = 0.0, FIRST_STALL_S, 0
        info = new_feed().info
        self._bus.publish(Notice(vehicle=info.vehicle, trip=info.id, text=info.recording))
        while True:
            # From the clock, so that it also rises across restarts of this process.
            self._epoch = max(self._epoch + 1, time.time_ns() // 1000)
            sending = _Sending(new_feed(), Setup(info, plan), self._epoch, self._await_pipeline())
            self._sending = sending
            self._send(sending, stall_s)
            if sending.refusal:
                raise DriveprintError(sending.refusal)
            if sending.ended and not sending.unacknowledged:
                return
            faults += sending.fault is not None
            if faults == MAX_FAULTS:
                raise DriveprintError(f"{info.recording}: {sending.fault}")
            if sending.replan or sending.fault:
                plan = self.plan(info)
            if not sending.lost:
                stall_s *= 2
            RESENT.inc()

    def _await_pipeline(self) -> set[str]:
        """The boots of the services on a block's way, once all of them are subscribed."""
        deadline = time.monotonic() + self._patience_s
        while True:
            beats = self._roster.alive(*PIPELINE).values()
            if not (absent := set(PIPELINE) - {beat.service for beat in beats}):
                return {beat.boot for beat in beats}
            if time.monotonic() > deadline:
                raise BusError(f"{', '.join(sorted(absent))}: not running; see `driveprint status`")
            self._bus.poll(_POLL_S)

    def _send(self, sending: _Sending, stall_s: float) -> None:
        """Until the trip is through, or this epoch cannot be completed."""
        feed, due = sending.feed, time.monotonic()
        while not sending.lost and (sending.unacknowledged or not sending.ended):
            now = time.monotonic()
            if self._await_pipeline() != sending.boots:
                sending.lost = True
            elif sending.unacknowledged and now - sending.progressed_at > stall_s:
                return
            elif sending.ended or not self._has_room(sending):
                self._bus.poll(_POLL_S)
            elif now < due:
                self._bus.poll(due - now)
            else:
                # What was played before a restart is caught up on at once.
                behind = sending.position_s < self._reached_s
                speed = math.inf if behind else self._speed or feed.pace or math.inf
                block_s = min(speed * BLOCK_INTERVAL_S, LONGEST_BLOCK_S)
                if behind:
                    block_s = min(block_s, self._reached_s - sending.position_s)
                played_s = self._send_block(sending, max(1, round(block_s / STEP_S)) * STEP_S)
                due = max(due, now - 1) + played_s / speed
                self._bus.poll(0)

    @staticmethod
    def _has_room(sending: _Sending) -> bool:
        if sending.feed.closed_loop and sending.decided < sending.sent:
            return False
        return sending.unacknowledged < WINDOW_BLOCKS

    def _send_block(self, sending: _Sending, seconds: float) -> float:
        block, info = sending.feed.advance(seconds), sending.setup.info
        sending.position_s = block.until_us / MICROSECONDS
        sending.ended = sending.position_s >= sending.feed.duration_s
        self._reached_s = max(self._reached_s, sending.position_s)
        if not sending.unacknowledged:
            sending.progressed_at = time.monotonic()
        self._bus.publish(
            Signals(
                vehicle=info.vehicle,
                trip=info.id,
                epoch=sending.epoch,
                seq=sending.sent,
                t=(info.offset_us + block.until_us) / MICROSECONDS,
                setup=sending.setup,
                last=sending.ended,
                block=block,
            )
        )
        sending.sent += 1
        return (block.until_us - block.start_us) / MICROSECONDS

    def _on_message(self, message: Message) -> None:
        if (sending := self._sending) is None:
            return
        info = sending.setup.info
        match message:
            case Forget():
                sending.lost = sending.replan = True
            case _ if message.stream != (info.vehicle, info.id, sending.epoch):
                return
            case Resend():
                sending.lost = True
                sending.fault = sending.fault or message.fault
            case Kept() if message.seq == sending.kept:
                sending.kept += 1
                sending.refusal = message.refusal
            case Decisions() if message.seq == sending.decided:
                sending.decided += 1
                sending.feed.hear(message.decisions)
                self._on_decisions(message.decisions)
        sending.progressed_at = time.monotonic()
