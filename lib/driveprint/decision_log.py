"""Decisions as JSON Lines."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from driveprint.apps.base import Decision
from driveprint.outputs import Output, OutputKind, RecordStream

_encode_lines = msgspec.json.Encoder().encode_lines
_LONGEST_LINE_BYTES = 1 << 20


class _Stamp(msgspec.Struct):
    vehicle: str
    trip: str
    app: str
    t: float


def _holds_decisions(path: Path) -> bool:
    with path.open("rb") as file:
        first = file.readline(_LONGEST_LINE_BYTES)
    try:
        msgspec.json.decode(first, type=_Stamp)
    except (ValueError, msgspec.DecodeError):
        return False
    return True


DECISIONS = OutputKind("a file of decisions", _holds_decisions)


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

    def as_lines(self, decisions: Iterable[Decision]) -> bytes:
        return _encode_lines(self.among(decisions))


class DecisionLog:
    """Decisions written as they are made. With `resume`, it carries on a file whose writer died."""

    def __init__(self, output: Output, *, resume: bool = False) -> None:
        self._new = NewDecisions()
        self._stream = RecordStream(output, self._read_whole_lines if resume else None)

    def write(self, decisions: Sequence[Decision]) -> None:
        self._stream.append(self._new.as_lines(decisions))

    def close(self) -> None:
        self._stream.close()

    def _read_whole_lines(self, file: BinaryIO) -> int:
        whole_bytes = 0
        for line in file:
            if line.endswith(b"\n"):
                self._new.among([msgspec.json.decode(line)])
                whole_bytes += len(line)
        return whole_bytes
