"""One DBC signal's place in a frame, compiled for whole batches."""

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.can.dbc import Message, Signal

Payloads = NDArray[np.uint8]


class Field:
    def __init__(self, message: Message, signal: Signal) -> None:
        self._signal = signal
        byte, bit = divmod(signal.start, 8)
        # Counted in the signal's own order. A big-endian signal starts at its highest bit.
        self._first_bit = 8 * byte + (bit if signal.is_little_endian else 7 - bit)
        self._selector = None
        self.bytes_needed: int = (self._first_bit + signal.length + 7) // 8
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
        """Cut from the 64-bit word that holds them, and at times from the byte after it."""
        if (width := payloads.shape[1]) < 8:
            payloads, width = np.pad(payloads, ((0, 0), (0, 8 - width))), 8
        length, byte = self._signal.length, min(self._first_bit // 8, width - 8)
        skipped = self._first_bit - 8 * byte
        overflows = skipped + length > 64
        words = payloads[:, byte : byte + 8]
        if self._signal.is_little_endian:
            bits = words.view("<u8")[:, 0] >> skipped
            if overflows:
                bits |= payloads[:, byte + 8].astype(np.uint64) << 64 - skipped
            return np.asarray(bits & 2**length - 1)
        bits = words.view(">u8")[:, 0] << skipped
        if overflows:
            bits |= payloads[:, byte + 8] >> 8 - skipped
        return np.asarray(bits >> 64 - length)
