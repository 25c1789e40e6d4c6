"""Answers libzmq's question (ZAP, RFC 27) of whether a key may connect. CURVE alone admits any."""

import threading
from collections.abc import Container
from functools import cache
from typing import Literal

import zmq
from zmq.utils import z85

from driveprint_proto.keys import Keyring, read_key
from driveprint_proto.metrics import REFUSED

Audience = Literal["services", "guests"]


class Admission:
    def __init__(self, keyring: Keyring) -> None:
        self.broker_secret = read_key(keyring.broker_file).secret
        self._keyring = keyring
        self._service_key = read_key(keyring.service_file).public
        # Never closed: with no handler bound, libzmq would admit everybody.
        self._socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.REP)
        self._socket.bind("inproc://zeromq.zap.01")
        threading.Thread(target=self._answer_forever, daemon=True).start()

    def _answer_forever(self) -> None:
        while True:
            version, number, audience, _, _, _, *credentials = self._socket.recv_multipart()
            key = z85.encode(b"".join(credentials))
            if key.decode() in self._admitted_to(audience):
                # The key comes back with each message, as its User-Id.
                self._socket.send_multipart([version, number, b"200", b"", key, b""])
            else:
                REFUSED.labels("connect").inc()
                self._socket.send_multipart([version, number, b"400", b"unknown key", b"", b""])

    def _admitted_to(self, audience: bytes) -> Container[str]:
        return {self._service_key} if audience == b"services" else self._keyring.admitted()


@cache
def admission() -> Admission:
    """This process's one handler, started on first use."""
    return Admission(Keyring())
