"""Routes requests to the service that answers them, and replies back to whoever asked."""

import time
from collections.abc import Callable

import zmq
from prometheus_client import Gauge

from driveprint_broker.pool import POOL, Pool
from driveprint_proto.bus import NO_WAIT
from driveprint_proto.messages import Forget, Heartbeat, Infer, Message, Reply
from driveprint_proto.metrics import DROPPED
from driveprint_proto.roster import REMOTE_PREFIX, Roster
from driveprint_proto.service import Service
from driveprint_proto.sockets import bound
from driveprint_proto.topics import pack, split, unpack

QUEUE_DEPTH = Gauge("driveprint_inference_queue_depth", "Questions that wait for a core.")
_HAS_MORE, _MORE_TO_COME = int(zmq.RCVMORE), int(zmq.SNDMORE) | NO_WAIT


class RequestRouter:
    def __init__(self, service: Service) -> None:
        self._router = bound(zmq.ROUTER, service.address, "request")
        self._pool = Pool(self._send, first_number=time.time_ns())
        self._roster = Roster()
        self.send_to_remote: Callable[[str, Message], bool] = lambda *_: False
        """Set by the gate. Says whether the instance is an accelerator that it can reach."""
        QUEUE_DEPTH.set_function(lambda: self._pool.depth)
        service.watch(self._router, self._route)
        service.on(Heartbeat, self._roster.hear)
        service.on(Forget, lambda _: self._pool.forget())

    def check_cores(self) -> None:
        boots = {name: beat.boot for name, beat in self._roster.alive("accelerator").items()}
        self._pool.set_cores(boots, time.monotonic())
        self._pool.dispatch(time.monotonic())

    def on_remote_reply(self, instance: str, reply: Reply) -> None:
        self._to_pool(instance.encode(), reply)

    def _route(self) -> None:
        sender, frame = self._router.recv(NO_WAIT), self._router.recv()
        while self._router.get(_HAS_MORE):
            frame = self._router.recv()
        topic, asker, _ = split(frame)
        if topic.message is Infer or (topic.message is Reply and asker == POOL.encode()):
            self._to_pool(sender, unpack(frame))
        elif topic.message is Reply:
            self._forward(asker, frame)
        elif topic.answered_by:
            self._forward(topic.answered_by.encode(), frame)
        else:
            DROPPED.labels("unexpected").inc()

    def _to_pool(self, sender: bytes, message: Message) -> None:
        now = time.monotonic()
        if isinstance(message, Reply):
            self._pool.on_reply(sender.decode(errors="replace"), message, now)
        elif isinstance(message, Infer) and not self._pool.submit(message):
            DROPPED.labels("overload").inc()
        self._pool.dispatch(now)

    def _send(self, instance: str, message: Message) -> bool:
        if isinstance(message, Infer) and instance.startswith(REMOTE_PREFIX):
            return self.send_to_remote(instance, message)
        return self._forward(instance.encode(), pack(message))

    def _forward(self, instance: bytes, frame: bytes) -> bool:
        try:
            self._router.send(instance, _MORE_TO_COME)
            self._router.send(frame, NO_WAIT)
        except zmq.ZMQError:
            DROPPED.labels("unroutable").inc()
            return False
        return True
