"""One DBC signal's place in a frame, compiled for whole batches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.can.dbc import Message, Signal

Payloads = NDArray[np.uint8]


@dataclass(frozen=True)
class _Piece:
    """Bits that lie together in one byte."""

    byte: int
    lowest_bit: int
    width: int
    place: int


def _pieces(signal: Signal) -> list[_Piece]:
    byte, bit = divmod(signal.start, 8)
    pieces, remaining = [], signal.length
    while remaining:
        if signal.is_little_endian:
            width = min(8 - bit, remaining)
            pieces.append(_Piece(byte, bit, width, signal.length - remaining))
            bit = 0
        else:
            # A big-endian signal starts at its highest bit.
            width = min(bit + 1, remaining)
            pieces.append(_Piece(byte, bit + 1 - width, width, remaining - width))
            bit = 7
        byte, remaining = byte + 1, remaining - width
    return pieces


class Field:
    def __init__(self, message: Message, signal: Signal) -> None:
        self._signal = signal
        self._pieces = _pieces(signal)
        self._selector = None
        self.bytes_needed: int = self._pieces[-1].byte + 1
        if signal.selector:
            self._selector = Field(message, message.signals[signal.selector])
            self.bytes_needed = max(self.bytes_needed, self._selector.bytes_needed)

    def carried_by(self, payloads: Payloads) -> NDArray[np.bool_] | None:
        """Which frames of a multiplexed message hold this signal; None when they all do."""
        if self._selector is None:
            return None
        page, selected = self._selector._bits(payloads), np.zeros(len(payloads), bool)
        for first, last in self._signal.pages:
            selected |= (page >= first) & (page <= last)
        outer = self._selector.carried_by(payloads)
        return selected if outer is None else selected & outer

    def available(self, payloads: Payloads) -> NDArray[np.bool_]:
        """J1939 keeps each parameter's highest codes for "error" and "not available"."""
        length = self._signal.length
        if length == 1 or self._signal.is_signed or self._signal.is_float:
            return np.ones(len(payloads), bool)
        return self._bits(payloads) < (0xFB << (length - 8) if length >= 8 else 2**length - 2)

    def values(self, payloads: Payloads) -> Floats:
        """In the DBC's own unit."""
        signal, bits = self._signal, self._bits(payloads)
        raw: NDArray[np.generic] = bits
        if signal.is_float:
            raw = bits.astype(f"u{signal.length // 8}").view(f"f{signal.length // 8}")
        elif signal.is_signed:
            spare = 64 - signal.length
            raw = (bits << spare).view(np.int64) >> spare
        return raw.astype(np.float64) * float(signal.scale) + float(signal.offset)

    def _bits(self, payloads: Payloads) -> NDArray[np.uint64]:
        bits = np.zeros(len(payloads), np.uint64)
        for piece in self._pieces:
            part: NDArray[np.integer] = payloads[:, piece.byte]
            if piece.width < 8:
                part = (part >> piece.lowest_bit) & ((1 << piece.width) - 1)
            bits |= part.astype(np.uint64) << piece.place
        return bits
