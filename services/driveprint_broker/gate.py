"""Where guests connect: readers, remote vehicles and remote accelerators.

They never touch the services' own sockets. Each message is checked against its sender's grant,
so a revoked key stops at once.
"""

import contextlib

import msgspec
import zmq

from driveprint.codec import encode
from driveprint.errors import DriveprintError
from driveprint_broker.permissions import readable_prefixes, refusal
from driveprint_broker.remote_accelerators import RemoteAccelerators
from driveprint_broker.router import RequestRouter
from driveprint_proto.address import BusError, Channel, TcpAddress
from driveprint_proto.keys import Grant, Keyring
from driveprint_proto.messages import Forget, Heartbeat, Hello, Message, Reply, Request
from driveprint_proto.metrics import DROPPED, REFUSED
from driveprint_proto.refusals import RefusalNotices, reply_to_malformed
from driveprint_proto.service import Service
from driveprint_proto.sockets import Socket, connected, listener
from driveprint_proto.topics import BY_MESSAGE, pack, prefix, unpack

GUEST_BACKLOG = 512
MAX_GUEST_FRAME_BYTES = 16 << 20
MAX_REQUESTS_OF_A_KEY = 8
_RECEIVE_BACKLOG = 16
_LONGEST_SUBSCRIPTION_BYTES = 1024
_LONGEST_HELLO = 256
_ASK_TIMEOUT_S = 30.0
_SUBSCRIBE, _CANCEL = b"\x01", b"\x00"
_HEARTBEATS, _HELLOS = prefix(Heartbeat), prefix(Hello)


def _misaddressed(frame: bytes, message: Message) -> str | None:
    if not BY_MESSAGE[type(message)].is_published:
        return "a request goes to the request socket"
    if not frame.startswith(prefix(type(message), message.vehicle)):
        return "the frame's start names another vehicle than its message"
    return None


class Gate:
    def __init__(self, service: Service, address: TcpAddress, router: RequestRouter) -> None:
        self._service = service
        self._address = address
        self._keyring = Keyring()
        self._from_bus = connected(zmq.SUB, service.address, "subscribe")
        self._to_bus = connected(zmq.PUSH, service.address, "publish")
        self._to_guests = self._open(zmq.XPUB, "subscribe", _LONGEST_SUBSCRIPTION_BYTES)
        self._from_guests = self._open(zmq.PULL, "publish", MAX_GUEST_FRAME_BYTES)
        self._requests = self._open(zmq.ROUTER, "request", MAX_GUEST_FRAME_BYTES)
        self._to_guests_endpoint: str | None = self._to_guests.get_string(zmq.LAST_ENDPOINT)
        self._refusals = RefusalNotices()
        self._followed: set[bytes] = set()
        self._listening_keys: set[str] = set()
        self._pending_requests: dict[str, set[int]] = {}
        self._accelerators = RemoteAccelerators(
            self._keyring, self._send_to_guest, service.publish, router.on_remote_reply
        )
        router.send_to_remote = self._accelerators.send
        service.on(Forget, self._accelerators.forget)
        service.watch(self._from_bus, self._forward_to_guests)
        service.watch(self._to_guests, self._on_subscription)
        service.watch(self._from_guests, self._forward_to_bus)
        service.watch(self._requests, self._on_request)
        for action in ("connect", "subscribe", "publish", "request"):
            REFUSED.labels(action)

    def disconnect_revoked(self) -> None:
        if not self._listening_keys <= self._keyring.admitted().keys():
            self._disconnect_subscribers()
        elif self._to_guests_endpoint is None and not self._to_guests.poll(0):
            # libzmq frees the port in its own time.
            with contextlib.suppress(zmq.ZMQError):
                self._to_guests.bind(self._address.endpoint("subscribe"))
                self._to_guests_endpoint = self._to_guests.get_string(zmq.LAST_ENDPOINT)

    def _open(self, kind: int, channel: Channel, longest_bytes: int) -> Socket:
        socket = listener(kind, self._address, "guests")
        socket.maxmsgsize, socket.sndhwm = longest_bytes, GUEST_BACKLOG
        socket.linger = 0
        if kind == zmq.XPUB:
            socket.xpub_manual = True
        else:
            socket.rcvhwm = _RECEIVE_BACKLOG
        socket.bind(self._address.endpoint(channel))
        return socket

    def _disconnect_subscribers(self) -> None:
        """ZeroMQ cannot disconnect just one. Those with valid keys reconnect by themselves."""
        if self._to_guests_endpoint is not None:
            self._to_guests.unbind(self._to_guests_endpoint)
        self._to_guests_endpoint = None
        self._listening_keys.clear()

    def _sender(self, frame: zmq.Frame) -> tuple[str, Grant | None]:
        key = str(frame.get("User-Id"))
        return key, self._keyring.admitted().get(key)

    def _on_subscription(self) -> None:
        frame = self._to_guests.recv(zmq.NOBLOCK, copy=False)
        verb, wanted = frame.bytes[:1], frame.bytes[1:]
        if verb == _CANCEL or self._to_guests_endpoint is None:
            return
        key, grant = self._sender(frame)
        if verb != _SUBSCRIBE:
            # After such a message, libzmq would credit subscriptions to the wrong connections.
            self._disconnect_subscribers()
        elif grant is None:
            REFUSED.labels("subscribe").inc()
        else:
            starts = readable_prefixes(grant, wanted)
            for start in starts:
                self._listening_keys.add(key)
                self._to_guests.subscribe(start)
                self._follow(start[: start.index(b"/") + 1])
            may_greet = grant.role != "accelerator" or wanted.endswith(b"\0")
            if may_greet and (wanted.startswith(_HELLOS) or _HELLOS.startswith(wanted)):
                self._to_guests.subscribe(max(wanted, _HELLOS, key=len))
            elif not starts:
                topic = wanted.partition(b"\0")[0].decode(errors="replace")
                self._refuse("subscribe", grant, f"the key {grant.name!r} may not read {topic!r}")

    def _refuse(self, action: str, grant: Grant | None, cause: str) -> None:
        """A guest that subscribes to its notices is told why."""
        REFUSED.labels(action).inc()
        if grant and (notice := self._refusals.of(grant.vehicle or "", cause)):
            self._publish_to_guests(pack(notice))

    def _publish_to_guests(self, frame: bytes) -> None:
        if self._to_guests_endpoint is not None:
            self._to_guests.send(frame)

    def _follow(self, topic: bytes) -> None:
        """A topic that no guest subscribes to costs the broker nothing."""
        if topic not in self._followed:
            self._followed.add(topic)
            self._from_bus.subscribe(topic)

    def _forward_to_guests(self) -> None:
        frame = self._from_bus.recv(zmq.NOBLOCK)
        if frame.startswith(_HEARTBEATS):
            # The details may speak of any vehicle.
            frame = pack(msgspec.structs.replace(unpack(frame), details={}))
        self._publish_to_guests(frame)

    def _forward_to_bus(self) -> None:
        frame = self._from_guests.recv(zmq.NOBLOCK, copy=False)
        if (grant := self._sender(frame)[1]) is None:
            REFUSED.labels("publish").inc()
            return
        try:
            message = unpack(frame.bytes)
        except msgspec.DecodeError as error:
            self._refuse("publish", grant, f"a message is malformed: {error}")
            raise
        if isinstance(message, Hello):
            self._publish_to_guests(pack(Hello(vehicle=message.vehicle[:_LONGEST_HELLO])))
        elif isinstance(message, Heartbeat):
            pass  # Every service sends these. A guest's must not pass for one of the system's.
        elif cause := refusal(grant, message) or _misaddressed(frame.bytes, message):
            self._refuse("publish", grant, cause)
        else:
            try:
                self._to_bus.send(frame, zmq.NOBLOCK)
            except zmq.Again:
                DROPPED.labels("overload").inc()

    def _send_to_guest(self, peer: bytes, message: Message) -> None:
        self._requests.send_multipart([peer, pack(message)])

    def _on_request(self) -> None:
        guest, *_, frame = self._requests.recv_multipart(zmq.NOBLOCK, copy=False)
        key, grant = self._sender(frame)
        try:
            request = unpack(frame.bytes)
        except msgspec.DecodeError as error:
            if grant and (refused := reply_to_malformed(frame.bytes, error)):
                self._requests.send_multipart([guest, pack(refused[1], refused[0])])
            raise
        if grant and grant.role == "accelerator" and isinstance(request, Heartbeat | Reply):
            self._accelerators.receive(guest.bytes, key, grant.name, request)
            return
        if not isinstance(request, Request):
            REFUSED.labels("request").inc()
            if isinstance(request, Heartbeat):
                remedy = "issue one with `driveprint keys issue NAME --role accelerator`"
                cause = "is not an accelerator's" if grant else "was revoked"
                self._send_to_guest(guest.bytes, Reply(error=f"this key {cause}; {remedy}"))
            return
        pending = self._pending_requests.setdefault(key, set())

        def reply(result: object = None, error: str | None = None) -> None:
            answer = Reply(seq=request.seq, result=msgspec.Raw(encode(result)), error=error)
            pending.discard(request.seq)
            self._requests.send_multipart([guest, pack(answer, request.sender)])

        if why := refusal(grant, request) if grant else "this key was revoked":
            REFUSED.labels("request").inc()
            reply(error=why)
        elif request.seq not in pending and len(pending) < MAX_REQUESTS_OF_A_KEY:
            pending.add(request.seq)

            def fail(error: DriveprintError) -> None:
                if isinstance(error, BusError):
                    pending.discard(request.seq)  # The guest asks again for as long as it likes.
                else:
                    reply(error=str(error))

            self._service.ask(request, reply, fail, _ASK_TIMEOUT_S)
