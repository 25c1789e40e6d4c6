"""Adds a board's core to the pool of a Driveprint system on another machine.

It evaluates the networks that the broker sends, and decides nothing. It needs only NumPy, pyzmq and
msgpack, so it speaks the few messages of docs/protocol.md that it needs by itself.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import re
import secrets
import signal
import sys
import threading
import time
from collections import OrderedDict
from pathlib import Path
from typing import Any

import msgpack
import numpy as np
import zmq
from numpy.typing import NDArray

from driveprint.errors import CoreError
from driveprint.learning.network import HiddenLayer, Network
from driveprint_hdl.board.devices import DEVICE_FORMS, open_core
from driveprint_hdl.driver import Driver

HEARTBEAT_INTERVAL_S = 0.25
SILENCE_S = 3.0
NETWORKS_IN_MEMORY = 256
_REQUEST_PORT_OFFSET = 2
_WORKER = "inproc://worker"


class Accelerator:
    """Answers `infer` and `forget` messages with one core."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._networks: OrderedDict[str, Network] = OrderedDict()
        self.details: dict[str, Any] = {
            "backend": "board",
            "inferences": 0,
            "cycles": 0,
            "busy_s": 0.0,
        }

    def handle(self, frame: bytes) -> bytes | None:
        """The frame that answers this one, if it needs an answer."""
        topic, message = _unpack(frame)
        if topic == "forget":
            self._networks.clear()
            self._driver.clear()
            return None
        started = time.perf_counter()
        answers = [self._answer(question) for question in message["questions"]]
        self.details["busy_s"] += time.perf_counter() - started
        return _pack("reply", message["sender"], seq=message["seq"], result=answers)

    def _answer(self, question: dict[str, Any]) -> dict[str, Any]:
        name, weights = question["network"], question["weights"]
        if weights is not None:
            self._networks[name] = _network(weights)
        if name not in self._networks:
            return {}  # asks for the weights
        self._networks.move_to_end(name)
        if len(self._networks) > NETWORKS_IN_MEMORY:
            self._networks.popitem(last=False)
        try:
            outputs = self._driver.infer(self._networks[name], _array(question["inputs"]))
        except CoreError as error:
            return {"error": str(error)}
        self.details["inferences"] += len(outputs)
        data = outputs.astype("<i8").tobytes()
        return {"outputs": {"dtype": "int64", "shape": outputs.shape, "data": data}}


def _array(packed: dict[str, Any]) -> NDArray[Any]:
    dtype = np.dtype(packed["dtype"]).newbyteorder("<")
    return np.frombuffer(packed["data"], dtype).reshape(packed["shape"])


def _network(packed: dict[str, Any]) -> Network:
    layer = packed["hidden"]
    weights, biases = _array(layer["weights"]), _array(layer["biases"])
    hidden = HiddenLayer(weights, biases, layer["shift"], layer["activation_bits"])
    return Network(hidden, _array(packed["output_weights"]))


def _pack(topic: str, address: str = "", /, **fields: Any) -> bytes:
    payload: bytes = msgpack.packb({"version": 1, **fields})
    return f"{topic}/{address}\0".encode() + payload


def _unpack(frame: bytes) -> tuple[str, dict[str, Any]]:
    header, _, payload = frame.partition(b"\0")
    return header.partition(b"/")[0].decode(), msgpack.unpackb(payload)


def _connect(gate: str, key_file: Path) -> zmq.Socket[bytes]:
    if not (address := re.fullmatch(r"(?:tcp://)?([\w.-]+):(\d{1,5})", gate)):
        raise CoreError(f"{gate!r} is not an address such as tcp://192.168.2.1:5560.")
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.DEALER)
    try:
        key = json.loads(key_file.read_bytes())
        socket.curve_serverkey = key["broker"].encode()
        socket.curve_publickey = key["public"].encode()
        socket.curve_secretkey = key["secret"].encode()
    except (ValueError, LookupError, TypeError, AttributeError, zmq.ZMQError):
        raise CoreError(
            f"{key_file} is no key; make one with `driveprint keys issue --role accelerator`."
        ) from None
    # A cut network closes nothing, so it must be probed.
    socket.tcp_keepalive = socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 1
    socket.tcp_keepalive_cnt = 4
    socket.setsockopt(zmq.TCP_MAXRT, 4000)
    socket.linger, socket.immediate = 200, True
    socket.connect(f"tcp://{address[1]}:{int(address[2]) + _REQUEST_PORT_OFFSET}")
    return socket


def _work(accelerator: Accelerator, pipe: zmq.Socket[bytes], failures: list[Exception]) -> None:
    """Has a thread of its own, so that the heartbeats go on while a large network loads."""
    try:
        while frame := pipe.recv():
            if (reply := accelerator.handle(frame)) is not None:
                pipe.send(reply)
    except Exception as error:
        failures.append(error)


class Connection:
    """Passes frames between the broker and the worker, and sends the heartbeats."""

    def __init__(self, broker: zmq.Socket[bytes], accelerator: Accelerator) -> None:
        self._broker, self._accelerator = broker, accelerator
        self._boot = secrets.token_hex(8)
        self._heard_at = time.monotonic()
        self._is_joined: bool | None = None
        self._failures: list[Exception] = []
        context: zmq.Context[zmq.Socket[bytes]] = zmq.Context.instance()
        self._to_worker, pipe = context.socket(zmq.PAIR), context.socket(zmq.PAIR)
        self._to_worker.bind(_WORKER)
        pipe.connect(_WORKER)
        arguments = accelerator, pipe, self._failures
        self._worker = threading.Thread(target=_work, args=arguments, daemon=True)
        self._worker.start()

    def run(self) -> None:
        """Serve until interrupted or refused. The core's weights are erased at the end."""
        poller, beat_at = zmq.Poller(), 0.0
        poller.register(self._broker, zmq.POLLIN)
        poller.register(self._to_worker, zmq.POLLIN)
        try:
            while not self._failures:
                for socket, _ in poller.poll(int(HEARTBEAT_INTERVAL_S * 500)):
                    if socket is self._broker:
                        self._receive(socket.recv())
                    else:
                        self._send(socket.recv())
                if time.monotonic() >= beat_at:
                    beat_at = time.monotonic() + HEARTBEAT_INTERVAL_S
                    self._beat()
                    self._check_silence()
            raise self._failures[0]
        finally:
            self._beat(stopping=True)
            self._to_worker.send(_pack("forget"))
            self._to_worker.send(b"")
            self._worker.join()

    def _receive(self, frame: bytes) -> None:
        self._heard_at = time.monotonic()
        if frame.startswith((b"infer/", b"forget/")):
            self._to_worker.send(frame)
        elif frame.startswith(b"reply/"):
            raise CoreError(f"The broker refuses this agent: {_unpack(frame)[1]['error']}.")
        if not self._is_joined:
            self._is_joined = True
            print("Joined the pool.", file=sys.stderr, flush=True)

    def _check_silence(self) -> None:
        if self._is_joined is not False and time.monotonic() - self._heard_at > SILENCE_S:
            self._is_joined = False
            # Somebody may be forgotten meanwhile, and the agent would not hear of it.
            self._to_worker.send(_pack("forget"))
            print(
                "The broker does not answer. Check that the system is up with --listen, and that "
                "it issued this key and has not revoked it. Still trying.",
                file=sys.stderr,
                flush=True,
            )

    def _beat(self, stopping: bool = False) -> None:
        identity = {"service": "accelerator", "instance": "", "pid": os.getpid(), "metrics_url": ""}
        state = {"stopping": stopping, "details": dict(self._accelerator.details)}
        self._send(_pack("heartbeat", boot=self._boot, **identity, **state))

    def _send(self, frame: bytes) -> None:
        # What is lost on the way, the pool gives to a core again.
        with contextlib.suppress(zmq.Again):
            self._broker.send(frame, zmq.NOBLOCK)


def main() -> None:
    parser = argparse.ArgumentParser(description="Add this board's core to a system's pool.")
    parser.add_argument("--device", required=True, help=DEVICE_FORMS)
    parser.add_argument("--bus", required=True, metavar="HOST:PORT", help="the system's --listen")
    parser.add_argument("--key", required=True, type=Path, help="a key of the role accelerator")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        broker = _connect(options.bus, options.key)
        with broker:
            Connection(broker, Accelerator(open_core(options.device))).run()
    except (CoreError, OSError) as error:
        sys.exit(f"agent: {error}")
    except KeyboardInterrupt:
        pass


if __name__ == "__main__":
    main()
