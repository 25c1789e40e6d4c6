"""Standard OBD-II replies (SAE J1979, and ISO 27145's form of it), which need no DBC."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.can.frames import EXTENDED, CanFrames
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import CATALOGUE


class _Parameter(NamedTuple):
    signal: str
    step: float


_PARAMETERS = {
    0x0C: _Parameter("engine_speed", math.pi / 120),
    0x0D: _Parameter("speed", 1 / 3.6),
    0x11: _Parameter("throttle", 1 / 255),
    0x45: _Parameter("throttle", 1 / 255),
    0x49: _Parameter("pedal", 1 / 255),
    0x5A: _Parameter("pedal", 1 / 255),
}
# The bytes of each parameter from 0x00 to 0x63, to step over it in a reply that holds several.
_SIZES = [
    int(size)
    for size in "4422111111112111 2111222222221112 4222444444441111 1221444444442222 "
    "4422211111111224 4112222222111221 4112".replace(" ", "")
]
_CURRENT_DATA, _DATA_BY_IDENTIFIER = b"\x41", b"\x62\xf4"


def is_reply(keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray((keys >> 3 == 0x7E8 >> 3) | (keys >> 8 == (EXTENDED | 0x18DAF100) >> 8))


class ObdDecoder:
    """Decodes replies. If several control units answer, a signal follows one until it stops."""

    def __init__(self, signals: Collection[str]) -> None:
        self.sources: dict[str, str] = {}
        self.keys_decoded: set[int] = set()
        self._wanted = {pid: known for pid, known in _PARAMETERS.items() if known.signal in signals}
        self._followed: dict[str, tuple[tuple[int, int], int]] = {}
        self._unfinished: dict[int, tuple[int, int, bytes]] = {}

    def decode(
        self, frames: CanFrames, keys: NDArray[np.int64], times_us: NDArray[np.int64]
    ) -> dict[str, Samples]:
        rows = np.flatnonzero(is_reply(keys))
        found: dict[str, list[tuple[int, float]]] = {}
        data, width = frames.data[rows].tobytes(), frames.data.shape[1]
        columns = (keys[rows].tolist(), times_us[rows].tolist(), frames.lengths[rows].tolist())
        for row, (key, time_us, length) in enumerate(zip(*columns, strict=True)):
            reply = self._assemble(key, data[row * width : row * width + length])
            for pid, value in _readings(reply):
                known = self._wanted.get(pid)
                if known and self._follows(known.signal, (key, pid), time_us):
                    found.setdefault(known.signal, []).append((time_us, value * known.step))
        return {
            signal: Samples(np.array(times, np.int64), np.array(values, np.float32))
            for signal, pairs in found.items()
            for times, values in [zip(*pairs, strict=True)]
        }

    def _follows(self, signal: str, sender: tuple[int, int], time_us: int) -> bool:
        followed, heard_us = self._followed.get(signal, (sender, time_us))
        patience_us = 4 * CATALOGUE[signal].stale_after_s * MICROSECONDS
        if followed != sender and time_us - heard_us <= patience_us:
            return False
        self._followed[signal] = sender, time_us
        self.keys_decoded.add(sender[0])
        if signal not in self.sources:
            self.sources[signal] = f"OBD-II PID {sender[1]:02X}"
        return True

    def _assemble(self, key: int, frame: bytes) -> bytes:
        """The reply that this frame completes (ISO 15765-2); empty if none."""
        if len(frame) < 2:
            return b""
        kind, low = divmod(frame[0], 16)
        if kind == 0:
            size, body = (low, frame[1:]) if low else (frame[1], frame[2:])
            return body[:size] if size <= len(body) else b""
        if kind == 1:
            self._unfinished[key] = low << 8 | frame[1], 1, frame[2:]
        elif kind == 2 and key in self._unfinished:
            size, expected, body = self._unfinished.pop(key)
            if low == expected:
                if len(body := body + frame[1:]) >= size:
                    return body[:size]
                self._unfinished[key] = size, (expected + 1) % 16, body
        return b""


def _readings(reply: bytes) -> Iterator[tuple[int, int]]:
    if not reply.startswith((_CURRENT_DATA, _DATA_BY_IDENTIFIER)):
        return
    prefix = b"" if reply.startswith(_CURRENT_DATA) else _DATA_BY_IDENTIFIER[1:]
    place = 1
    while reply.startswith(prefix, place) and (place := place + len(prefix)) < len(reply):
        pid = reply[place]
        if pid >= len(_SIZES) or (end := place + 1 + _SIZES[pid]) > len(reply):
            return
        yield pid, int.from_bytes(reply[place + 1 : end])
        place = end
