"""Where a system's broker is, and how a command finds the one that runs on this machine."""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from driveprint.errors import DriveprintError
from driveprint.home import private_file

Channel = Literal["publish", "subscribe", "observe", "request"]

LOCK_FILE = "running"
_FOLDER_PREFIX = "driveprint-bus-"


class BusError(DriveprintError):
    """No system runs, or it does not answer."""


@dataclass(frozen=True)
class Address:
    folder: Path

    def endpoint(self, channel: Channel) -> str:
        return f"ipc://{self.folder / channel}"

    def __str__(self) -> str:
        return str(self.folder)

    @classmethod
    def parse(cls, text: str) -> "Address":
        return cls(Path(text))


def _take(lock: IO[str], kind: int) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def claim(home: Path) -> Iterator[Address]:
    """Be the one system of this home, and get a private folder for its sockets.

    The folder is not under the home, because a socket's path may have only about 100 bytes.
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
        with tempfile.TemporaryDirectory(prefix=_FOLDER_PREFIX) as folder:
            (home / LOCK_FILE).write_text(folder)
            try:
                yield Address(Path(folder))
            finally:
                (home / LOCK_FILE).write_text("")


def find_system(home: Path) -> Address:
    if (home / LOCK_FILE).exists():
        with (home / LOCK_FILE).open() as lock:
            if not _take(lock, fcntl.LOCK_SH) and (folder := lock.read()):
                return Address.parse(folder)
    raise BusError(f"{home}: Driveprint is not running on this home; start it with `driveprint up`")
