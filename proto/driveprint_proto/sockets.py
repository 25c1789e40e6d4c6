"""ZeroMQ sockets with the options that every part of the bus agrees on."""

import zmq

from driveprint_proto.address import Address, Channel, TcpAddress
from driveprint_proto.admission import Audience, admission
from driveprint_proto.topics import MAX_FRAME_BYTES

HIGH_WATER_MARK = 4096
_LINGER_MS = 200
_RECONNECT_MS = 20
_TCP_RECONNECT_MS, _TCP_LONGEST_RECONNECT_MS = 100, 1000
_DEAD_AFTER_S = 4

Socket = zmq.Socket[bytes]


def _new(kind: int, address: Address, context: zmq.Context[Socket] | None = None) -> Socket:
    socket: Socket = (context or zmq.Context.instance()).socket(kind)
    socket.hwm = HIGH_WATER_MARK
    socket.linger = _LINGER_MS
    socket.maxmsgsize = MAX_FRAME_BYTES
    socket.reconnect_ivl = _RECONNECT_MS
    if isinstance(address, TcpAddress):
        socket.reconnect_ivl = _TCP_RECONNECT_MS
        socket.reconnect_ivl_max = _TCP_LONGEST_RECONNECT_MS
        # A cut network closes nothing, so it must be probed. ZMTP's own heartbeats abort the
        # process when they time out on a full queue (github.com/zeromq/libzmq/issues/3937).
        socket.tcp_keepalive = socket.tcp_keepalive_idle = socket.tcp_keepalive_intvl = 1
        socket.tcp_keepalive_cnt = _DEAD_AFTER_S
    return socket


def connected(
    kind: int,
    address: Address,
    channel: Channel,
    name: str | None = None,
    context: zmq.Context[Socket] | None = None,
) -> Socket:
    socket = _new(kind, address, context)
    if isinstance(address, TcpAddress):
        address.set_curve_keys(socket)
        socket.connect_timeout = socket.tcp_maxrt = _DEAD_AFTER_S * 1000
        if address.key.role != "service":
            # Guests may share a name, and all of them read from one socket.
            name, channel = None, "subscribe" if channel == "observe" else channel
    if name is not None:
        socket.routing_id = name.encode()
    socket.connect(address.endpoint(channel))
    return socket


def listener(kind: int, address: Address, audience: Audience) -> Socket:
    """A socket to bind. On TCP it admits only the keys of that audience."""
    socket = _new(kind, address)
    if isinstance(address, TcpAddress):
        socket.curve_secretkey = admission().broker_secret.encode()
        socket.curve_server = True
        socket.zap_domain = audience.encode()
    return socket


def bound(kind: int, address: Address, channel: Channel) -> Socket:
    socket = listener(kind, address, "services")
    if kind == zmq.ROUTER:
        # A restarted instance takes over its name.
        socket.router_handover = True
        socket.router_mandatory = True
    socket.bind(address.endpoint(channel))
    return socket
