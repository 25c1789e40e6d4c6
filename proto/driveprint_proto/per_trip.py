"""A service's state for each trip under way, and the rules for blocks that come out of turn."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Message, Resend, Signals
from driveprint_proto.metrics import DROPPED, MISSED

BlockT = TypeVar("BlockT", Signals, Features)
FollowerT = TypeVar("FollowerT", bound="Follower")

ABANDONED_AFTER_S = 600.0
MAX_TRIPS = 4096


class Follower(Protocol):
    def push(self, message: Any) -> None: ...


@dataclass
class _Stream(Generic[FollowerT]):
    follower: FollowerT
    next_seq: int
    next_us: int
    heard_at: float = 0.0


class PerTrip(Generic[BlockT, FollowerT]):
    """Hands each trip's blocks, in order, to a follower of its own.

    A replay with a block missing is asked for again. A live trip cannot be, so it carries on with
    a fresh follower, or with what `resume` makes of the old one.
    """

    def __init__(
        self,
        bus: Bus,
        kind: type[BlockT],
        start: Callable[[BlockT], FollowerT],
        *,
        resume: Callable[[FollowerT], FollowerT] | None = None,
        abandon: Callable[[FollowerT], None] = lambda _: None,
    ) -> None:
        self._bus = bus
        self._start: Callable[[BlockT], FollowerT] = start
        self._resume = resume
        self._abandon = abandon
        self._streams: dict[tuple[str, str, int], _Stream[FollowerT]] = {}
        bus.on(kind, self._on_block)

    def followers(self) -> list[FollowerT]:
        return [stream.follower for stream in self._streams.values()]

    def abandon_all(self) -> None:
        while self._streams:
            self._abandon(self._streams.popitem()[1].follower)

    def expire(self) -> None:
        """Let go of trips whose source went away. The longest silent come first."""
        since = time.monotonic() - ABANDONED_AFTER_S
        while self._streams:
            key, stream = next(iter(self._streams.items()))
            if stream.heard_at >= since and len(self._streams) <= MAX_TRIPS:
                return
            self._abandon(self._streams.pop(key).follower)

    def report_fault(self, message: Message, error: Exception) -> None:
        """Give up on this sending of the trip, and tell its source why."""
        self._streams.pop(message.stream, None)
        fault = str(error) or type(error).__name__
        self._bus.publish(Resend(**message.envelope(), service=self._bus.name, fault=fault))

    def _on_block(self, message: BlockT) -> None:
        try:
            if (stream := self._stream_for(message)) is None:
                DROPPED.labels("out_of_order").inc()
                return
            stream.next_seq, stream.next_us = message.seq + 1, message.block.until_us
            stream.heard_at = time.monotonic()
            self._streams.pop(message.stream, None)
            if not message.last:
                self._streams[message.stream] = stream
            stream.follower.push(message)
        except Exception as error:
            self.report_fault(message, error)
            raise

    def _stream_for(self, message: BlockT) -> _Stream[FollowerT] | None:
        stream, place = self._streams.get(message.stream), (message.seq, message.block.start_us)
        expected = (stream.next_seq, stream.next_us) if stream else (0, 0)
        if place == expected:
            return stream or _Stream(self._start(message), *place)
        if place[0] < expected[0] or place[1] < expected[1]:
            return None
        if not message.setup.live:
            self._bus.publish(Resend(**message.envelope(), service=self._bus.name))
            return None
        MISSED.inc(message.seq - expected[0])
        if stream and self._resume:
            return _Stream(self._resume(stream.follower), *place)
        return _Stream(self._start(message), *place)
