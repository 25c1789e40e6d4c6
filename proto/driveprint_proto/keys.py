"""The CURVE keys of a system on TCP: the broker's, the services', and those issued to guests."""

import fcntl
import logging
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import zmq

from driveprint.errors import DriveprintError
from driveprint.home import keys_folder, replacing

T = TypeVar("T")
Z85Key = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-zA-Z.\-:+=^!/*?&<>()\[\]{}@%$#]{40}\Z")]
GuestRole = Literal["reader", "vehicle", "accelerator"]

_log = logging.getLogger(__name__)


class KeysError(DriveprintError):
    """A key cannot be read, issued or revoked."""


class Key(msgspec.Struct, frozen=True):
    """What a client holds. Its role only tells it which ports to use: the broker goes by grants."""

    role: Literal["service", "broker"] | GuestRole
    broker: Z85Key
    public: Z85Key
    secret: Z85Key

    def to_json(self) -> bytes:
        return _pretty(self)


class Grant(msgspec.Struct, frozen=True):
    """What the holder of a guest's key may do."""

    name: str
    role: GuestRole
    vehicle: str | None = None
    """For a reader, None is every vehicle. An accelerator has none."""
    may_enroll: bool = False
    issued_at: float = msgspec.field(default_factory=time.time)


def read_key(path: Path) -> Key:
    return _read(path, Key, "set DRIVEPRINT_KEY to a file from `driveprint keys issue`")


class Keyring:
    """A folder that the broker reads as it runs, so that a change needs no restart."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or keys_folder()
        self.broker_file = self.folder / "broker.key"
        self.service_file = self.folder / "service.key"
        self._grants_file = self.folder / "guests.json"
        self._admitted: tuple[object, Mapping[str, Grant]] = (None, {})

    def create(self) -> None:
        """Make the broker's and the services' keys, unless they are there."""
        if self.broker_file.exists():
            return
        with self._locked():
            if not self.broker_file.exists():
                public, secret = _new_pair()
                _write(self.service_file, Key("service", public, *_new_pair()))
                _write(self.broker_file, Key("broker", public, public, secret))

    def grants(self) -> dict[str, Grant]:
        """By public key."""
        if not self._grants_file.exists():
            return {}
        return _read(self._grants_file, dict[str, Grant], "restore it, or remove it and issue anew")

    def admitted(self) -> Mapping[str, Grant]:
        """`grants`, cheaply enough for every message. A damaged list admits nobody."""
        try:
            stat = self._grants_file.stat()
        except OSError:
            return {}
        version = (stat.st_ino, stat.st_mtime_ns, stat.st_size)
        if version != self._admitted[0]:
            try:
                self._admitted = (version, self.grants())
            except KeysError as error:
                _log.error("%s", error)
                self._admitted = (version, {})
        return self._admitted[1]

    def issue(self, grant: Grant) -> Key:
        """The secret is returned, and kept nowhere."""
        self.create()
        key = Key(grant.role, read_key(self.service_file).broker, *_new_pair())
        with self._locked():
            grants = self.grants()
            if any(other.name == grant.name for other in grants.values()):
                raise KeysError(f"{grant.name}: a key has this name; revoke it, or choose another")
            _write(self._grants_file, grants | {key.public: grant})
        return key

    def revoke(self, name: str) -> None:
        with self._locked():
            grants = self.grants()
            kept = {public: grant for public, grant in grants.items() if grant.name != name}
            if len(kept) == len(grants):
                raise KeysError(f"{name}: no key has this name; see `driveprint keys list`")
            _write(self._grants_file, kept)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        folder = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)


def _new_pair() -> tuple[str, str]:
    public, secret = zmq.curve_keypair()
    return public.decode(), secret.decode()


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _read(path: Path, kind: type[T], remedy: str) -> T:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except OSError as error:
        raise KeysError(f"{path}: {error.strerror}; {remedy}") from None
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise KeysError(f"{path}: not a file of Driveprint's keys; {remedy}") from None


def _write(path: Path, value: object) -> None:
    # The folder's mode decides whether its group can read the file. By default it cannot.
    with replacing(path, mode=0o640) as draft:
        draft.write_bytes(_pretty(value))
