"""One DBC signal's place in a frame and its codes for "no value", for whole batches."""

import re
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.can.dbc import Message, Signal

Payloads = NDArray[np.uint8]

_ENTRY = re.compile(r'(?<![-\d])(-?\d{1,20})\s*+"([^"]*+)"')
_NO_VALUE = re.compile(
    r"\b(init\w*|err|error|fehler\w*|fault\w*|fail\w*|defe[ck]t\w*|invalid\w*|ung(ü|ue)ltig\w*|sna"
    r"|n a|na|nv|unavailable|undefined|unknown|unbekannt|reserved|unused|void|timeout|implausible"
    r"|not ?(avail\w*|valid|init\w*|calibrated|used|present|supported|installed|ready)"
    r"|no (data|value|signal|info\w*)|kein\w* (wert|signal|anzeige|info\w*)|nicht ver\w+)\b"
)
_DENIED = re.compile(r"\b(no|not|without|kein\w*|ohne) (err|fehler|fault|fail)")
_TOP_CODES_SHARE = 1 / 40
"""J1939 reserves the highest fiftieth of a parameter's codes, and car makers do much the same."""
_LEAST_RANGE_SHARE = 1 / 16
"""A range that leaves out more of the codes is an editor's default, such as [0|1]."""


class Field:
    def __init__(self, message: Message, signal: Signal, meant: Collection[float] = ()) -> None:
        """`meant` are values to which a mapping gives a meaning, whatever the DBC calls them."""
        self._signal = signal
        self._no_value = [
            (first, last)
            for first, last in (*_named_codes(signal), *_codes_beyond_range(signal))
            if not any(first <= (x - signal.offset) / (signal.scale or 1) <= last for x in meant)
        ]
        self.has_codes = bool(self._no_value)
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
        """In the DBC's own unit. A code for "no value" gives NaN."""
        signal, bits = self._signal, self._bits(payloads)
        raw: NDArray[np.generic] = bits
        if signal.is_float:
            raw = bits.astype(f"u{signal.length // 8}").view(f"f{signal.length // 8}")
        elif signal.is_signed:
            spare = 64 - signal.length
            raw = (bits << spare).view(np.int64) >> spare
        codes = raw.astype(np.float64)
        values = codes * float(signal.scale) + float(signal.offset)
        for first, last in self._no_value:
            values[(codes >= first) & (codes <= last)] = np.nan
        return values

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


def _named_codes(signal: Signal) -> list[tuple[float, float]]:
    """Those that the value table calls an error or the like. Zero is a reading all the same."""
    codes = []
    for text, meaning in _ENTRY.findall(signal.value_table):
        words = " ".join(re.findall(r"[A-ZÄÖÜ]+(?![a-zäöü])|[A-ZÄÖÜ]?[a-zäöü]+", meaning)).lower()
        # Tools write a signed signal's code either way.
        code = int(text) - (signal.is_signed and int(text) >= 2 ** (signal.length - 1)) * (
            2**signal.length
        )
        if _NO_VALUE.search(words) and not _DENIED.search(words):
            codes += [(float(code), float(code))] * bool(code * signal.scale + signal.offset)
    return codes


def _codes_beyond_range(signal: Signal) -> list[tuple[float, float]]:
    """The codes at the ends of the field that the stated range leaves out.

    Many DBCs state ranges that real values exceed, so nothing between is dropped.
    """
    size = 2**signal.length
    if signal.is_float or not signal.scale or signal.minimum >= signal.maximum:
        return []
    low, high = sorted((x - signal.offset) / signal.scale for x in (signal.minimum, signal.maximum))
    if not high - low >= size * _LEAST_RANGE_SHARE:
        return []
    bottom = -size // 2 if signal.is_signed else 0
    top = bottom + size - 1
    ends = (
        (max(high + 0.5, top - max(size * _TOP_CODES_SHARE, 1)), top),
        (bottom, min(low - 0.5, bottom + 1)),
    )
    zero = -signal.offset / signal.scale
    return [(first, last) for first, last in ends if first <= last and not first <= zero <= last]
