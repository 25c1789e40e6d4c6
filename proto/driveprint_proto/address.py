"""Where a system's broker is, and how a command finds the one that it should talk to."""

import argparse
import fcntl
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Literal, get_args
from urllib.parse import urlsplit

import zmq

from driveprint.errors import DriveprintError
from driveprint.home import private_file
from driveprint_proto.keys import Key, Keyring, KeysError, read_key

# On TCP they take consecutive ports, in this order.
Channel = Literal["subscribe", "publish", "request", "observe"]

LOCK_FILE = "running"
DEFAULT_GATE = "tcp://127.0.0.1:5560"
_FOLDER_PREFIX = "driveprint-bus-"
_LONGEST_TEMP_FOLDER_BYTES = 64
_HANDSHAKE_TIMEOUT_MS = 5000


class BusError(DriveprintError):
    """No system runs, or it does not answer."""


class Address(ABC):
    @abstractmethod
    def endpoint(self, channel: Channel) -> str: ...

    @abstractmethod
    def has_ended(self) -> bool:
        """Whether the system is known to have stopped for good."""

    @staticmethod
    def parse(text: str) -> "Address":
        """A folder of sockets, or `tcp://HOST:PORT`."""
        return TcpAddress.parse(text) if "://" in text else LocalAddress(Path(text))


@dataclass(frozen=True)
class LocalAddress(Address):
    folder: Path

    def endpoint(self, channel: Channel) -> str:
        return f"ipc://{self.folder / channel}"

    def has_ended(self) -> bool:
        return not self.folder.exists()

    def __str__(self) -> str:
        return str(self.folder)


@dataclass(frozen=True)
class TcpAddress(Address):
    host: str
    port: int
    key_file: Path

    @staticmethod
    def parse(text: str) -> "TcpAddress":
        """With the key that DRIVEPRINT_KEY names, or else the services' own."""
        try:
            url = urlsplit(text if "://" in text else f"tcp://{text}")
            host, port = url.hostname, url.port
        except ValueError:
            host = port = None
        if not host or ":" in host or not port or port > 65532 or url.scheme != "tcp":
            raise argparse.ArgumentTypeError(f"{text!r} is not an address such as {DEFAULT_GATE}")
        key_file = os.environ.get("DRIVEPRINT_KEY") or Keyring().service_file
        return TcpAddress(host, port, Path(key_file))

    @cached_property
    def key(self) -> Key:
        return read_key(self.key_file)

    def endpoint(self, channel: Channel) -> str:
        return f"tcp://{self.host}:{self.port + get_args(Channel).index(channel)}"

    def has_ended(self) -> bool:
        return False

    def set_curve_keys(self, socket: zmq.Socket[bytes]) -> None:
        socket.curve_serverkey = self.key.broker.encode()
        socket.curve_publickey = self.key.public.encode()
        socket.curve_secretkey = self.key.secret.encode()

    def check_admitted(self) -> None:
        """Raise unless the broker admits the key. ZeroMQ itself would wait in silence."""
        from zmq.utils.monitor import recv_monitor_message  # It brings asyncio, and 2 MB with it.

        outcomes = zmq.Event.HANDSHAKE_SUCCEEDED | zmq.Event.HANDSHAKE_FAILED_AUTH
        socket: zmq.Socket[bytes] = zmq.Context.instance().socket(zmq.SUB)
        with socket, socket.get_monitor_socket(outcomes) as monitor:
            self.set_curve_keys(socket)
            socket.connect(self.endpoint("subscribe"))
            event = monitor.poll(_HANDSHAKE_TIMEOUT_MS) and recv_monitor_message(monitor)["event"]
            socket.disable_monitor()
        if not event:
            raise BusError(
                f"{self}: no broker answers to {self.key_file}; check that the system is up, "
                "that DRIVEPRINT_BUS is its address, and that it issued this key"
            )
        if event != zmq.Event.HANDSHAKE_SUCCEEDED:
            raise KeysError(
                f"{self}: the broker refuses {self.key_file}; "
                "get a new key with `driveprint keys issue`"
            )

    def __str__(self) -> str:
        return f"tcp://{self.host}:{self.port}"


def _take(lock: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def claim(home: Path) -> Iterator[LocalAddress]:
    """Be the one system of this home, and get a private folder for its sockets.

    The folder is not under the home, because a socket's path may have only about 100 bytes.
    For the same reason, /tmp stands in for a long TMPDIR.
    """
    with private_file(home / LOCK_FILE).open("r+") as lock:
        # A shared lock is only some command looking; an exclusive one is another system.
        while not _take(lock, fcntl.LOCK_EX):
            if not _take(lock, fcntl.LOCK_SH):
                raise BusError(
                    f"{home}: Driveprint is already running on this home; "
                    "stop it, or set DRIVEPRINT_HOME to another folder"
                )
            fcntl.flock(lock, fcntl.LOCK_UN)
        left_by_a_kill = Path(lock.read())
        if left_by_a_kill.name.startswith(_FOLDER_PREFIX):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        is_short = len(os.fsencode(tempfile.gettempdir())) <= _LONGEST_TEMP_FOLDER_BYTES
        parent = None if is_short else "/tmp"
        with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX, dir=parent) as folder:
            (home / LOCK_FILE).write_text(folder)
            try:
                yield LocalAddress(Path(folder))
            finally:
                (home / LOCK_FILE).write_text("")


def find_system(home: Path) -> Address:
    """The system that DRIVEPRINT_BUS or DRIVEPRINT_KEY points to, or else this home's."""
    if os.environ.get("DRIVEPRINT_BUS") or os.environ.get("DRIVEPRINT_KEY"):
        try:
            address = TcpAddress.parse(os.environ.get("DRIVEPRINT_BUS") or DEFAULT_GATE)
        except argparse.ArgumentTypeError as error:
            raise BusError(f"DRIVEPRINT_BUS: {error}") from None
        address.check_admitted()
        return address
    if (home / LOCK_FILE).exists():
        with (home / LOCK_FILE).open() as lock:
            if not _take(lock, fcntl.LOCK_SH) and (folder := lock.read()):
                return LocalAddress(Path(folder))
    raise BusError(f"{home}: Driveprint is not running on this home; start it with `driveprint up`")
