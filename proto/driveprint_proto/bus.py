"""A client of the bus: publish, subscribe, ask and answer, on one thread."""

import itertools
import math
import secrets
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, Self, TypeVar

import msgspec
import zmq
from cachetools import LRUCache

from driveprint.codec import decode, encode
from driveprint.errors import DriveprintError
from driveprint_proto.address import Address, BusError
from driveprint_proto.messages import Hello, Message, Reply, Request
from driveprint_proto.metrics import DROPPED, RECEIVED, SENT
from driveprint_proto.refusals import reply_to_malformed
from driveprint_proto.sockets import Socket, connected
from driveprint_proto.topics import BY_MESSAGE, checked, pack, prefix, split

MessageT = TypeVar("MessageT", bound=Message)
ResultT = TypeVar("ResultT")

ANSWER_TIMEOUT_S = 15.0
_FIRST_REPEAT_S, _LONGEST_REPEAT_S = 0.5, 2.0
_HELLO_INTERVAL_S = 0.01
_DEFERRED_CHECK_S = 0.01
_LONGEST_BURST_S = 0.02
_ANSWERS_REMEMBERED = 256
# As plain numbers, which are quicker than the enums.
NO_WAIT, _READABLE = int(zmq.NOBLOCK), int(zmq.POLLIN)


@dataclass
class _Pending:
    request: Request[Any]
    on_result: Callable[[Any], None]
    on_error: Callable[[DriveprintError], None]
    deadline: float
    repeat_at: float
    patience_s: float = _FIRST_REPEAT_S


def _send_frame(socket: Socket, kind: type[Message], frame: bytes) -> None:
    try:
        socket.send(frame, NO_WAIT)
    except zmq.Again:
        DROPPED.labels("overload").inc()
    else:
        SENT.counts[BY_MESSAGE[kind].name] += 1


class Bus:
    """Register handlers, `join`, then call `poll` in a loop.

    An `observer` reads from the broker's lossy socket, so it can never slow the pipeline.
    """

    def __init__(self, address: Address, name: str | None = None, *, observer: bool = False):
        self.address = address
        self.gather_s = 0.0
        """How long published messages pile up, since a burst costs far less than each alone.

        Requests and replies never wait for this.
        """
        self.after_burst: list[Callable[[], None]] = []
        """Called once `poll` has handled what had arrived."""
        self.on_malformed: dict[type[Message], Callable[[str, str], None]] = {}
        """By kind of message: called with the frame's vehicle and what is wrong."""
        self._gather_until = 0.0
        self._held: list[tuple[type[Message], bytes]] | None = None
        self.name = name or f"client-{secrets.token_hex(6)}"
        self._publisher = connected(zmq.PUSH, address, "publish")
        self._subscriber = connected(zmq.SUB, address, "observe" if observer else "subscribe")
        self._dealer = connected(zmq.DEALER, address, "request", self.name)
        self._handlers: dict[type[Message], list[Callable[[Any], None]]] = {Reply: [self._on_reply]}
        self._filters: dict[type[Message], Callable[[bytes], bool]] = {}
        self._pending: dict[int, _Pending] = {}
        self._deferred: dict[tuple[str, int], tuple[Future[Any], Callable[..., None]]] = {}
        self._next_repeat_at = math.inf
        # Numbered from the clock, so that a reply meant for an earlier boot matches no request.
        self._numbers = itertools.count(time.time_ns())
        self._poller = zmq.Poller()
        self._readers: dict[Socket, Callable[[], None]] = {}
        for socket in (self._dealer, self._subscriber):
            self.watch(socket, partial(self._read, socket))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for socket in (self._publisher, *self._readers):
            socket.close()

    def on(
        self,
        kind: type[MessageT],
        handler: Callable[[MessageT], None],
        vehicle: str | None = None,
        *,
        only_if: Callable[[bytes], bool] | None = None,
    ) -> None:
        """`only_if` sees each frame of this kind, and saves decoding those that it turns down."""
        if handler not in (handlers := self._handlers.setdefault(kind, [])):
            handlers.append(handler)
        if only_if:
            self._filters[kind] = only_if
        self._subscriber.subscribe(prefix(kind, vehicle))

    def off(self, kind: type[Message], vehicle: str | None = None) -> None:
        """Undo one `on`. Without a vehicle, the kind's handlers go too."""
        self._subscriber.unsubscribe(prefix(kind, vehicle))
        if vehicle is None:
            self._handlers[kind] = []

    def remove_handler(self, kind: type[MessageT], handler: Callable[[MessageT], None]) -> None:
        """Undo an `on` without a vehicle, and leave the kind's other handlers."""
        self._subscriber.unsubscribe(prefix(kind))
        self._handlers[kind].remove(handler)

    def answer(
        self, kind: type[MessageT], handler: Callable[[MessageT], object], *, once: bool = False
    ) -> None:
        """Reply to each such request with what `handler` returns, or with its error.

        If it returns a `Future`, the reply waits for that, while other messages are handled.
        With `once`, a repeated request gets the first answer again, and nothing is done twice.
        """
        answers = LRUCache[tuple[str, int], Reply](_ANSWERS_REMEMBERED)

        def reply(key: tuple[str, int], result_of: Callable[[], object]) -> None:
            sender, seq = key
            answer: Reply | None = Reply(seq=seq, error=f"{self.name} failed; see its log")
            try:
                if isinstance(result := result_of(), Future):
                    self._deferred[key], answer = (result, reply), None
                else:
                    answer = Reply(seq=seq, result=msgspec.Raw(encode(result)))
            except DriveprintError as error:
                answer = Reply(seq=seq, error=str(error))
            finally:
                if answer:
                    if once:
                        answers[key] = answer
                    self._send(self._dealer, answer, to=sender)

        def on_request(request: Any) -> None:
            if answer := answers.get(key := (request.sender, request.seq)):
                self._send(self._dealer, answer, to=request.sender)
            elif key not in self._deferred:
                reply(key, partial(handler, request))

        self._handlers[kind] = [on_request]

    def watch(self, socket: Socket, read: Callable[[], None]) -> None:
        """Call `read`, which takes one message without waiting, whenever `socket` has some."""
        self._readers[socket] = read
        self._poller.register(socket, _READABLE)

    def join(self, timeout_s: float = ANSWER_TIMEOUT_S) -> None:
        self.sync_subscriptions(timeout_s)

    def sync_subscriptions(self, timeout_s: float) -> None:
        """Return once the broker has every subscription made so far.

        Subscriptions arrive in order, so an echo on the last proves the others.
        """
        echoes: set[str] = set()
        token = secrets.token_hex(8)
        self._handlers[Hello] = [lambda hello: echoes.add(hello.vehicle)]
        self._subscriber.subscribe(prefix(Hello, token))
        deadline = time.monotonic() + timeout_s
        while token not in echoes:
            if time.monotonic() > deadline:
                raise BusError(f"{self.address}: the broker does not answer; see `driveprint up`")
            self.publish(Hello(vehicle=token))
            self.poll(_HELLO_INTERVAL_S)
        self._subscriber.unsubscribe(prefix(Hello, token))

    def publish(self, message: Message) -> None:
        if self._held is None:
            self._send(self._publisher, message)
        else:
            self._held.append((type(message), pack(message)))

    def ask(
        self,
        request: Request[ResultT],
        on_result: Callable[[ResultT], None],
        on_error: Callable[[DriveprintError], None],
        timeout_s: float = math.inf,
    ) -> int:
        """Send a request, and again until it is answered. Returns its number, for `cancel`."""
        request = msgspec.structs.replace(request, sender=self.name, seq=next(self._numbers))
        now = time.monotonic()
        self._pending[request.seq] = _Pending(
            request, on_result, on_error, now + timeout_s, now + _FIRST_REPEAT_S
        )
        self._next_repeat_at = min(self._next_repeat_at, now + min(timeout_s, _FIRST_REPEAT_S))
        self._send(self._dealer, request)
        return request.seq

    def cancel(self, number: int | None) -> None:
        if number is not None:
            self._pending.pop(number, None)

    def call(
        self,
        request: Request[ResultT],
        timeout_s: float = ANSWER_TIMEOUT_S,
        meanwhile: Callable[[], object] = lambda: None,
    ) -> ResultT:
        """Ask, and handle other messages until the answer comes."""
        results: list[ResultT] = []
        errors: list[DriveprintError] = []
        self.ask(request, results.append, errors.append, timeout_s)
        while not results:
            if errors:
                raise errors[0]
            self.poll(0.1)
            meanwhile()
        return results[0]

    def poll(self, timeout_s: float) -> None:
        """Handle what has arrived, waiting up to `timeout_s` for something to."""
        if self._deferred:
            timeout_s = min(timeout_s, _DEFERRED_CHECK_S)
        if is_gathering := (left_s := self._gather_until - time.monotonic()) > 0:
            timeout_s = min(timeout_s, left_s)
        self._poller.modify(self._subscriber, 0 if is_gathering else _READABLE)
        ready = self._poller.poll(math.ceil(max(timeout_s, 0) * 1000))
        # Sent one by one between other work, each message would wake four threads on its way.
        self._held = [] if self.gather_s else None
        for socket, _ in ready:
            began = time.monotonic()
            if self._read_burst(socket, began + _LONGEST_BURST_S) and socket is self._subscriber:
                self._gather_until = began + self.gather_s
        if time.monotonic() >= self._next_repeat_at:
            self._repeat_requests()
        if self._deferred:
            self._reply_to_deferred()
        for finish in self.after_burst:
            finish()
        held, self._held = self._held, None
        for kind, frame in held or ():
            _send_frame(self._publisher, kind, frame)

    def _read_burst(self, socket: Socket, deadline: float) -> bool:
        """Returns whether every message was read, before other work had to have its turn."""
        read = self._readers[socket]
        while True:
            try:
                read()
            except zmq.Again:
                return True
            except msgspec.DecodeError:
                DROPPED.labels("malformed").inc()
            except Exception:
                self.on_failure()
            if time.monotonic() > deadline:
                return False

    def on_failure(self) -> None:
        """Called while a handler's exception is being handled. A client lets it rise."""
        raise

    def _read(self, socket: Socket) -> None:
        topic, vehicle, payload = split(frame := socket.recv(NO_WAIT))
        if (handlers := self._handlers.get(topic.message)) is None:
            DROPPED.labels("unexpected").inc()
            return
        if (wanted := self._filters.get(topic.message)) and not wanted(frame):
            return
        try:
            message = checked(payload, topic.message)
        except msgspec.DecodeError as error:
            if topic.answered_by and (refused := reply_to_malformed(frame, error)):
                self._send(self._dealer, refused[1], to=refused[0])
            if tell := self.on_malformed.get(topic.message):
                tell(vehicle.decode(errors="replace"), str(error))
            raise
        RECEIVED.counts[topic.name] += 1
        for handler in handlers:
            handler(message)

    def _send(self, socket: Socket, message: Message, to: str | None = None) -> None:
        _send_frame(socket, type(message), pack(message, to))

    def _on_reply(self, reply: Reply) -> None:
        if (pending := self._pending.get(reply.seq)) is None:
            return
        if reply.error is not None:
            self._pending.pop(reply.seq).on_error(DriveprintError(reply.error))
            return
        result = decode(memoryview(reply.result), BY_MESSAGE[type(pending.request)].result)
        self._pending.pop(reply.seq).on_result(result)

    def _reply_to_deferred(self) -> None:
        for key, (future, reply) in list(self._deferred.items()):
            if future.done():
                del self._deferred[key]
                try:
                    reply(key, future.result)
                except Exception:
                    self.on_failure()

    def _repeat_requests(self) -> None:
        now = time.monotonic()
        for number, pending in list(self._pending.items()):
            if number not in self._pending:
                continue
            if now >= pending.deadline:
                del self._pending[number]
                service = BY_MESSAGE[type(pending.request)].answered_by
                try:
                    pending.on_error(BusError(f"the {service} does not answer; try again shortly"))
                except Exception:
                    self.on_failure()
            elif now >= pending.repeat_at:
                pending.patience_s = min(2 * pending.patience_s, _LONGEST_REPEAT_S)
                pending.repeat_at = now + pending.patience_s
                self._send(self._dealer, pending.request)
        due = (min(pending.deadline, pending.repeat_at) for pending in self._pending.values())
        self._next_repeat_at = min(due, default=math.inf)
