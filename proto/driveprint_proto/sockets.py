"""ZeroMQ sockets with the options that every part of the bus agrees on."""

import zmq

from driveprint_proto.address import Address, Channel
from driveprint_proto.topics import MAX_FRAME_BYTES

HIGH_WATER_MARK = 4096
_LINGER_MS = 200
_RECONNECT_MS = 20

Socket = zmq.Socket[bytes]


def _new(kind: int) -> Socket:
    socket: Socket = zmq.Context.instance().socket(kind)
    socket.hwm = HIGH_WATER_MARK
    socket.linger = _LINGER_MS
    socket.maxmsgsize = MAX_FRAME_BYTES
    socket.reconnect_ivl = _RECONNECT_MS
    return socket


def connected(kind: int, address: Address, channel: Channel, name: str | None = None) -> Socket:
    socket = _new(kind)
    if name is not None:
        socket.routing_id = name.encode()
    socket.connect(address.endpoint(channel))
    return socket


def bound(kind: int, address: Address, channel: Channel) -> Socket:
    socket = _new(kind)
    if kind == zmq.ROUTER:
        # A restarted instance takes over its name.
        socket.router_handover = True
        socket.router_mandatory = True
    socket.bind(address.endpoint(channel))
    return socket
