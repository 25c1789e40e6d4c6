"""Standard OBD-II replies (SAE J1979, and ISO 27145's form of it), which need no DBC."""

import math
from collections import Counter
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.can.frames import EXTENDED, CanFrames, no_value_reason
from driveprint.recordings.can.senders import SenderChoice
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import CATALOGUE


class Parameter(NamedTuple):
    signal: str
    step: float
    no_value: int | None = None
    """What a control unit answers while it has no reading, as after the engine is switched off."""


PARAMETERS = {
    0x0D: Parameter("speed", 1 / 3.6, no_value=0xFF),
    0x0C: Parameter("engine_speed", math.pi / 120, no_value=0xFFFF),
    0x11: Parameter("throttle", 1 / 255),
    0x45: Parameter("throttle", 1 / 255),
    0x49: Parameter("pedal", 1 / 255),
    0x5A: Parameter("pedal", 1 / 255),
    0x04: Parameter("engine_load", 1 / 255),
}
"""By PID. Of a signal's several, the usual one comes first."""

# The bytes of each parameter from 0x00, to step over it in a reply that holds several. They are
# digits in base 36, with 0 for a length that is not defined, or is too long for such a reply.
_SIZE_DIGITS = (
    "4422111111112111 2111222222221112 4222444444441111 1221444444442222 "
    "4422211111111224 4112222222111221 4112525377555b93 a65557759977911d "
    "40091a55d007h117 3323c0009964h429 4929444444"
).replace(" ", "")
_SIZES = {pid: int(digit, 36) for pid, digit in enumerate(_SIZE_DIGITS) if digit != "0"}
# Fuel trims grow with the engine's banks, and some lengths changed between editions.
_OTHER_SIZES = (
    _SIZES | dict.fromkeys(range(0x06, 0x0A), 2),
    _SIZES | dict.fromkeys(range(0x55, 0x59), 1),
    _SIZES | {0x68: 3, 0x6D: 6, 0x6E: 5, 0x70: 9, 0x71: 5, 0x83: 5, 0x91: 5},
)
_CURRENT_DATA, _DATA_BY_IDENTIFIER = b"\x41", b"\x62\xf4"


def is_reply(keys: NDArray[np.int64]) -> NDArray[np.bool_]:
    return np.asarray((keys >> 3 == 0x7E8 >> 3) | (keys >> 8 == (EXTENDED | 0x18DAF100) >> 8))


class _Readings(NamedTuple):
    senders: NDArray[np.int64]
    times_us: NDArray[np.int64]
    values: NDArray[np.float64]


class ObdDecoder:
    """Decodes replies. A signal keeps to one PID, and to one of the control units that answer."""

    def __init__(self, signals: Collection[str]) -> None:
        self.sources: dict[str, str] = {}
        self.skipped: Counter[str] = Counter()
        self._wanted = {pid: known for pid, known in PARAMETERS.items() if known.signal in signals}
        self._senders = {
            known.signal: SenderChoice(on_request=True) for known in self._wanted.values()
        }
        self._pids: dict[str, tuple[int, int]] = {}
        self._unfinished: dict[int, tuple[int, int, bytes]] = {}

    @property
    def keys_decoded(self) -> set[int]:
        return {key for choice in self._senders.values() for key in choice.followed}

    def preview(self, frames: CanFrames, keys: NDArray[np.int64]) -> None:
        """See `SenderChoice.preview`."""
        if len(replies := keys[is_reply(keys)]) and (replies != replies[0]).any():
            found = ObdDecoder(self._senders)._read(frames, keys, frames.times_us)
            for signal, readings in found.items():
                self._senders[signal].preview(readings.senders, readings.values)

    def decode(
        self, frames: CanFrames, keys: NDArray[np.int64], times_us: NDArray[np.int64]
    ) -> dict[str, Samples]:
        decoded = {}
        for signal, readings in self._read(frames, keys, times_us).items():
            taken = self._senders[signal].select(*readings)
            rows = slice(None) if taken is None else taken
            if len(values := readings.values[rows].astype(np.float32)):
                decoded[signal] = Samples(readings.times_us[rows], values)
        return decoded

    def _read(
        self, frames: CanFrames, keys: NDArray[np.int64], times_us: NDArray[np.int64]
    ) -> dict[str, _Readings]:
        rows = np.flatnonzero(is_reply(keys))
        found: dict[str, list[tuple[int, int, float]]] = {}
        data, width = frames.data[rows].tobytes(), frames.data.shape[1]
        columns = (keys[rows].tolist(), times_us[rows].tolist(), frames.lengths[rows].tolist())
        for row, (key, time_us, length) in enumerate(zip(*columns, strict=True)):
            reply = self._assemble(key, data[row * width : row * width + length])
            for pid, value in _parameters_in(reply):
                if not (known := self._wanted.get(pid)):
                    continue
                if value == known.no_value:
                    self.skipped[no_value_reason(known.signal)] += 1
                elif self._keeps_to(known.signal, pid, time_us):
                    found.setdefault(known.signal, []).append((key, time_us, value * known.step))
        return {
            signal: _Readings(*map(np.array, zip(*readings, strict=True)))
            for signal, readings in found.items()
        }

    def _keeps_to(self, signal: str, pid: int, time_us: int) -> bool:
        """A signal's PIDs have different scales, so it changes only after a long silence."""
        current, heard_us = self._pids.get(signal, (pid, time_us))
        if current != pid and (
            time_us - heard_us <= 4 * CATALOGUE[signal].stale_after_s * MICROSECONDS
        ):
            return False
        self._pids[signal] = pid, time_us
        if signal not in self.sources:
            self.sources[signal] = f"OBD-II PID {pid:02X}"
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


@lru_cache(maxsize=4096)
def _parameters_in(reply: bytes) -> list[tuple[int, int]]:
    """Each PID with its value, by the sizes that make the parameters fill the reply exactly."""
    if not reply.startswith((_CURRENT_DATA, _DATA_BY_IDENTIFIER)):
        return []
    for sizes in (_SIZES, *_OTHER_SIZES):
        parameters, end = _split(reply, sizes)
        if end == len(reply):
            return parameters
    return _split(reply, _SIZES)[0]


def _split(reply: bytes, sizes: dict[int, int]) -> tuple[list[tuple[int, int]], int]:
    prefix = b"" if reply.startswith(_CURRENT_DATA) else _DATA_BY_IDENTIFIER[1:]
    parameters, end = [], 1
    while reply.startswith(prefix, end) and (place := end + len(prefix)) < len(reply):
        pid = reply[place]
        if pid not in sizes or place + 1 + sizes[pid] > len(reply):
            break
        end = place + 1 + sizes[pid]
        parameters.append((pid, int.from_bytes(reply[place + 1 : end])))
    return parameters, end
