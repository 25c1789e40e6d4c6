"""A source with pyzmq and msgpack alone. It sends 20 s of a car that speeds up.

python zmq_source.py van.key van tcp://127.0.0.1 5560
"""

import json
import secrets
import struct
import sys
import time
from pathlib import Path
from typing import Any

import msgpack
import zmq

key_file, vehicle, host, first_port = sys.argv[1:]
key = json.loads(Path(key_file).read_text())


def connect(kind: int, port_offset: int) -> zmq.Socket[bytes]:
    socket: zmq.Socket[bytes] = zmq.Context.instance().socket(kind)
    socket.curve_serverkey = key["broker"].encode()
    socket.curve_publickey, socket.curve_secretkey = key["public"].encode(), key["secret"].encode()
    socket.rcvtimeo = socket.sndtimeo = 60_000
    socket.linger = 0
    socket.connect(f"{host}:{int(first_port) + port_offset}")
    return socket


def send(socket: zmq.Socket[bytes], topic: str, name: str = vehicle, **fields: Any) -> None:
    socket.send(f"{topic}/{name}\0".encode() + msgpack.packb({"vehicle": name, **fields}))


def receive(socket: zmq.Socket[bytes]) -> tuple[str, Any]:
    start, _, payload = socket.recv().partition(b"\0")
    return start.decode().partition("/")[0], msgpack.unpackb(payload)


def array(dtype: str, code: str, numbers: list[Any]) -> dict[str, Any]:
    data = struct.pack(f"<{len(numbers)}{code}", *numbers)
    return {"dtype": dtype, "shape": [len(numbers)], "data": data}


subscriber, publisher, asker = connect(zmq.SUB, 0), connect(zmq.PUSH, 1), connect(zmq.DEALER, 2)

# 1. Subscribe, and say hello until it comes back. The subscriptions before it then stand.
token = secrets.token_hex(8)
for start in (f"decisions/{vehicle}", f"kept/{vehicle}", f"notice/{vehicle}", f"hello/{token}"):
    subscriber.subscribe(f"{start}\0")
for _ in range(300):
    send(publisher, "hello", token)
    if subscriber.poll(100) and receive(subscriber)[0] == "hello":
        break
else:
    sys.exit("no answer: the system is down, or the key is wrong or revoked")

# 2. Describe the trip, and ask for its plan.
trip = secrets.token_hex(8)
signals = {name: {"source": name, "rate_hz": 10} for name in ("speed", "pedal")}
info = {"id": trip, "vehicle": vehicle, "signals": signals, "recording": "my source"}
send(asker, "plan", sender=token, seq=1, info=info, live=True)
if (reply := receive(asker)[1])["error"]:
    sys.exit(reply["error"])
setup = {"info": info, "plan": reply["result"], "live": True}

# 3. Send blocks that follow each other. A real source sends each as soon as it has it.
epoch, seconds = time.time_ns() // 1000, 20
for second in range(seconds):
    times_us = [second * 1_000_000 + tenth * 100_000 for tenth in range(10)]
    block = {
        "start_us": second * 1_000_000,
        "until_us": (second + 1) * 1_000_000,
        "signals": ["speed", "pedal"],
        "counts": [10, 10],
        "times_us": array("int64", "q", times_us + times_us),
        "values": array("float64", "d", [t / 1e6 for t in times_us] + [0.3] * 10),
    }
    header = {"trip": trip, "epoch": epoch, "seq": second, "t": second + 1}
    send(publisher, "signals", **header, setup=setup, block=block, last=second == seconds - 1)

# 4. Read until the last block is decided and the trip is stored.
awaited = {"decisions", "kept"}
while awaited:
    topic, message = receive(subscriber)
    if topic == "notice" and message["text"].startswith("refused"):
        sys.exit(message["text"])
    for decision in message.get("decisions", ()):
        print(json.dumps(decision))
    if message["trip"] == trip and message["seq"] == seconds - 1:
        awaited.discard(topic)
