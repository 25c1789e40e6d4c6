"""Takes a port, and makes the link that leads to it."""

import argparse
import errno
import ipaddress
import logging
import re
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

from driveprint_proto.dashboard_link import read_link, write_link

LOOPBACK, DEFAULT_PORT = "127.0.0.1", 8080
_ANY_PORT = 0
_LINK = re.compile(r"http://.+:(?P<port>\d{1,5})/\?token=(?P<token>[0-9a-f]{32})")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listener:
    socket: socket.socket
    host: str
    """The name in the link."""
    port: int
    token: str

    @property
    def link(self) -> str:
        return f"http://{self.host}:{self.port}/?token={self.token}"


def port_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port: choose 0 to 65535")
    return int(text)


def listen(host: str, port: int, home: Path) -> Listener:
    """Keeps the last link where it can, so that an open page carries on after a restart."""
    last = _LINK.fullmatch(read_link(home) or "")
    last_port = int(last["port"]) if last else _ANY_PORT
    bound = _first_free(host, [port or last_port, last_port])
    bound_host, bound_port = bound.getsockname()[:2]
    if port not in (_ANY_PORT, bound_port):
        _log.warning("port %d is taken or not allowed; using %d instead", port, bound_port)
    # Whoever holds the old port now may be sent the old token by a reload.
    token = last["token"] if last and bound_port == last_port else secrets.token_hex(16)
    if ipaddress.ip_address(bound_host).is_unspecified:
        host = "::1" if ":" in host else LOOPBACK
    host = f"[{host}]" if ":" in host else host.lower()
    listener = Listener(bound, host, bound_port, token)
    write_link(home, listener.link)
    return listener


def _first_free(host: str, ports: list[int]) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    for port in ports:
        try:
            return socket.create_server((host, port), family=family)
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
    return socket.create_server((host, _ANY_PORT), family=family)
