"""Decisions as JSON Lines."""

import fcntl
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from driveprint.apps.base import Decision
from driveprint.errors import DriveprintError

_encode_lines = msgspec.json.Encoder().encode_lines


def check_output(path: Path, inputs: Iterable[Path | str | None]) -> None:
    """Refuse an output file that cannot be made, or that would replace one of the inputs."""
    if path.is_dir() or not path.parent.is_dir():
        raise DriveprintError(f"{path}: cannot be written; name a file in a folder that exists")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise DriveprintError(f"{path}: cannot be written; name a place that is not read-only")
    # A folder's files are inputs too, but for what an earlier run has left there.
    places = [path] if path.suffix.lower() in (".html", ".jsonl") else [path, path.parent]
    given = [file for file in inputs if file and Path(file).exists()] if path.exists() else []
    if any(place.samefile(file) for place in places for file in given):
        raise DriveprintError(f"{path}: is also an input, and would be lost; name another file")


class NewDecisions:
    """Lets one of each (vehicle, trip, app, t) pass, however often a trip is sent again."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str, str], float] = {}

    def among(self, decisions: Iterable[Decision]) -> list[Decision]:
        new = []
        for decision in decisions:
            key = decision["vehicle"], decision["trip"], decision["app"]
            if decision["t"] > self._latest.get(key, -1.0):
                self._latest[key] = decision["t"]
                new.append(decision)
        return new


class DecisionLog:
    """With `resume`, carries on a file whose writer died; otherwise replaces the file."""

    def __init__(self, path: Path, *, resume: bool = False) -> None:
        self._new = NewDecisions()
        resume = resume and path.is_file()
        self._file = path.open("r+b" if resume else "wb")
        # The writer that this one replaces may not have ended yet.
        fcntl.flock(self._file, fcntl.LOCK_EX)
        if resume:
            whole_bytes = 0
            for line in self._file:
                if line.endswith(b"\n"):
                    self._new.among([msgspec.json.decode(line)])
                    whole_bytes += len(line)
            self._file.truncate(self._file.seek(whole_bytes))

    def write(self, decisions: Sequence[Decision]) -> None:
        self._file.write(_encode_lines(self._new.among(decisions)))
        self._file.flush()

    def close(self) -> None:
        self._file.close()
