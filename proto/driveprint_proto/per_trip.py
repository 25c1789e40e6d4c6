"""A service's state for each trip under way, and the rules for blocks that come out of turn."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import msgspec

from driveprint.codec import encode
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Message, Resend, Setup, Signals
from driveprint_proto.metrics import DROPPED, MISSED
from driveprint_proto.plans import feature_settings
from driveprint_proto.topics import checked, split

BlockT = TypeVar("BlockT", Signals, Features)
ConsumerT = TypeVar("ConsumerT", bound="Consumer")

ABANDONED_AFTER_S = 600.0
MAX_TRIPS = 32_768
"""Bounds what a faulty source can make a service hold. No machine carries so many."""
TRIPS_IN_A_FLEET = 64
"""From so many on, blocks are gathered and handled together: for longer as the fleet grows."""
_GATHER_S_PER_TRIP, _LONGEST_GATHER_S = 1e-4, 0.03


class _Replicas(msgspec.Struct):
    replicas: dict[str, str] = {}


class _Route(msgspec.Struct):
    """Just enough of a block to tell whether it is worth decoding."""

    setup: _Replicas


class Consumer(Protocol):
    def push(self, message: Any) -> None: ...


@dataclass
class _Stream(Generic[ConsumerT]):
    consumer: ConsumerT
    setup: Setup
    next_seq: int
    next_us: int
    heard_at: float = 0.0


def _same_features(one: Setup, other: Setup) -> bool:
    settings = one.plan.settings, other.plan.settings
    return one is other or feature_settings(settings[0]) == feature_settings(settings[1])


class PerTrip(Generic[BlockT, ConsumerT]):
    """Hands each trip's blocks, in order, to a consumer of its own.

    A replay with a block missing is asked for again. A live trip cannot be, so it carries on with
    a fresh consumer, or with the old one if that `survives_gaps`. It also gets a fresh one if
    its features change, as when it began while the trainer was down and its settings come late.
    A replica of the `sharded` service leaves alone the trips that name another.
    """

    def __init__(
        self,
        bus: Bus,
        kind: type[BlockT],
        start: Callable[[BlockT], ConsumerT],
        *,
        sharded: str | None = None,
        survives_gaps: bool = False,
        abandon: Callable[[ConsumerT], None] = lambda _: None,
    ) -> None:
        self._bus = bus
        self._start: Callable[[BlockT], ConsumerT] = start
        self._survives_gaps = survives_gaps
        self._abandon = abandon
        self._sharded = sharded
        self._streams: dict[tuple[str, str, int], _Stream[ConsumerT]] = {}
        self._entry = encode({sharded: bus.name})[1:] if sharded else b""
        """This instance's entry in a setup's `replicas`, as bytes."""
        bus.on(kind, self._on_block, only_if=self._may_be_ours if sharded else None)

    def abandon_all(self) -> None:
        while self._streams:
            self._abandon(self._streams.popitem()[1].consumer)

    def expire(self) -> None:
        """Let go of trips whose source went away. The longest silent come first."""
        trips = len(self._streams) if len(self._streams) >= TRIPS_IN_A_FLEET else 0
        self._bus.gather_s = min(trips * _GATHER_S_PER_TRIP, _LONGEST_GATHER_S)
        since = time.monotonic() - ABANDONED_AFTER_S
        while self._streams:
            key, stream = next(iter(self._streams.items()))
            if stream.heard_at >= since and len(self._streams) <= MAX_TRIPS:
                return
            self._abandon(self._streams.pop(key).consumer)

    def report_fault(self, message: Message, error: Exception) -> None:
        """Give up on this sending of the trip, and tell its source why."""
        stream = self._streams.pop(message.stream, None)
        fault = str(error) or type(error).__name__
        self._bus.publish(Resend(**message.header(), service=self._bus.name, fault=fault))
        if stream:
            self._abandon(stream.consumer)

    def _may_be_ours(self, frame: bytes) -> bool:
        """Searching is far quicker than decoding even a part, and settles it for a lone replica."""
        return self._entry in frame or self._is_ours(checked(split(frame)[2], _Route).setup)

    def _is_ours(self, setup: Setup | _Replicas) -> bool:
        name = self._bus.name
        return not self._sharded or setup.replicas.get(self._sharded, name) == name

    def _on_block(self, message: BlockT) -> None:
        if not self._is_ours(message.setup):
            return
        try:
            if (stream := self._stream_for(message, key := message.stream)) is None:
                DROPPED.labels("out_of_order").inc()
                return
            stream.next_seq, stream.next_us = message.seq + 1, message.block.until_us
            stream.setup, stream.heard_at = message.setup, time.monotonic()
            self._streams.pop(key, None)
            if not message.last:
                self._streams[key] = stream
            stream.consumer.push(message)
        except Exception as error:
            self.report_fault(message, error)
            raise

    def _stream_for(self, message: BlockT, key: tuple[str, str, int]) -> _Stream[ConsumerT] | None:
        stream, setup = self._streams.get(key), message.setup
        place = message.seq, message.block.start_us
        expected = (stream.next_seq, stream.next_us) if stream else (0, 0)
        is_alike = stream is None or not self._sharded or _same_features(stream.setup, setup)
        if place == expected and is_alike:
            return stream or _Stream(self._start(message), setup, *place)
        if place[0] < expected[0] or place[1] < expected[1]:
            return None
        if not setup.live:
            self._bus.publish(Resend(**message.header(), service=self._bus.name))
            return None
        if stream:
            MISSED.inc(message.seq - stream.next_seq)
            if self._survives_gaps and is_alike:
                return stream
            self._abandon(stream.consumer)
        return _Stream(self._start(message), setup, *place)
