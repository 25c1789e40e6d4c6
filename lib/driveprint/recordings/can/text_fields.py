"""The fields of many lines at once. Digits are converted eight at a time, as 64-bit words."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.can.frames import BusNames

Int64s = NDArray[np.int64]
Words = NDArray[np.uint64]

_MARGIN = 32
_EACH_BYTE = 0x0101010101010101
_LAST_BYTES = np.array([2**64 - 2 ** (64 - 8 * count) for count in range(9)], np.uint64)


class Layout(NamedTuple):
    """Where the fields of one shape end, and how wide they are."""

    is_frame: int = 0
    whole_end: int = 0
    whole_width: int = 0
    fraction_end: int = 0
    fraction_width: int = 0
    bus_end: int = 0
    bus_width: int = 0
    id_end: int = 0
    id_width: int = 0
    length_end: int = 0
    length_width: int = 0
    bits_end: int = 0
    bits_width: int = 0
    is_extended: int = 0
    is_negative: int = 0
    data_start: int = 0
    data_end: int = 0
    byte_count: int = 0
    stride: int = 0
    """From one byte's digits to the next; 0 where that varies."""


class Lines:
    """Lines that start at `starts` in `text`, each laid out as its shape's row of `layouts`."""

    def __init__(
        self,
        text: bytes,
        starts: Int64s,
        shapes: NDArray[np.intp],
        layouts: Int64s,
        in_use: NDArray[np.bool_],
    ) -> None:
        self.garbled = np.zeros(len(starts), bool)
        """Which lines have turned out to hold a letter in a decimal number."""
        self._text = b"".join((bytes(_MARGIN), text, bytes(256)))
        self._words = np.ndarray(len(self._text) - 7, "<u8", self._text, strides=(1,))
        self._starts = starts + _MARGIN
        self._shapes = shapes
        self._columns = dict(zip(Layout._fields, layouts.T, strict=True))
        used = layouts[in_use] if in_use.any() else layouts
        self._least = dict(zip(Layout._fields, used.min(axis=0), strict=True))
        self._most = dict(zip(Layout._fields, used.max(axis=0), strict=True))

    def layout(self, field: str) -> Int64s:
        """A value for each line, or just one where all agree."""
        if self._least[field] == self._most[field]:
            return np.asarray(self._most[field])
        return np.asarray(self._columns[field].take(self._shapes))

    def number(self, field: str, base: int) -> Int64s:
        """Up to 16 digits."""
        ends, widths = self._starts + self.layout(f"{field}_end"), self.layout(f"{field}_width")
        value = self._value(self._word(ends, widths), base)
        if self._most[f"{field}_width"] > 8:
            value += self._value(self._word(ends - 8, widths - 8), base) * base**8
        return value

    def times_us(self, unit_us: int) -> Int64s:
        times_us = self.number("whole", 10) * unit_us
        if self._most["fraction_width"]:
            widths = self.layout("fraction_width")
            starts = self._starts + (self.layout("fraction_end") - widths)
            word = self._words[starts] & ~_LAST_BYTES.take(8 - widths, mode="clip")
            times_us += (self._value(word, 10) * unit_us + 50_000_000) // 100_000_000
        return (
            times_us * (1 - 2 * self.layout("is_negative"))
            if self._most["is_negative"]
            else times_us
        )

    def buses(self, known: BusNames) -> Int64s:
        """Each line's bus, told by the last 16 characters of its name."""
        ends, widths = self._starts + self.layout("bus_end"), self.layout("bus_width")
        marks = self._word(ends, widths)
        if self._most["bus_width"] > 8:
            marks += self._word(ends - 8, widths - 8) * np.uint64(1_000_003)
        is_one = (marks == marks[:1]).all()
        firsts, places = (
            (np.arange(len(marks[:1])), np.zeros(len(marks), np.intp))
            if is_one
            else np.unique(marks, return_index=True, return_inverse=True)[1:]
        )
        numbers, widths = np.zeros(len(firsts), np.int64), np.broadcast_to(widths, ends.shape)
        for place in firsts.argsort():
            end, width = ends[firsts[place]], widths[firsts[place]]
            numbers[place] = known.number(self._text[end - width : end].decode("latin-1") or "0")
        return numbers.take(places)

    def payloads(self, base: int) -> NDArray[np.uint8]:
        width = max(int(self._most["byte_count"]), 8)
        starts, strides = self._starts + self.layout("data_start"), self.layout("stride")
        if strides.ndim == 0 and strides:
            return self._regular_payloads(starts, int(strides), width)
        data = np.zeros((len(starts), width), np.uint8)
        strides = np.broadcast_to(strides, starts.shape)
        for stride in (2, 3):
            data[strides == stride] = self._regular_payloads(
                starts[strides == stride], stride, width
            )
        ends = self._starts + self.layout("data_end")
        for row in np.flatnonzero(strides == 0).tolist():
            cells = re.findall(rb"\w+", self._text[starts[row] : ends[row]])[:width]
            try:
                data[row, : len(cells)] = [int(cell, base) for cell in cells]
            except (ValueError, OverflowError):
                self.garbled[row] = True
        return data

    def _regular_payloads(self, starts: Int64s, stride: int, width: int) -> NDArray[np.uint8]:
        size = stride * width
        windows = np.ndarray(len(self._text) - size, f"V{size}", self._text, strides=(1,))
        characters = windows[starts].view(np.uint8)
        pairs = np.ndarray(len(characters) // stride, "<u2", characters, strides=(stride,))
        # In place, since fresh memory of this size costs more than the arithmetic.
        letters = pairs >> 6
        letters &= 0x0101
        letters *= 9
        pairs &= 0x0F0F
        pairs += letters
        pairs *= 0x1001  # Puts the first digit above the second, in the upper byte.
        pairs >>= 8
        data: NDArray[np.uint8] = pairs.astype(np.uint8)
        return data.reshape(-1, width)

    def _word(self, ends: Int64s, widths: Int64s) -> Words:
        """The characters before each of `ends`, at most eight, with zero bytes ahead of them."""
        word: Words = self._words[ends - 8] & _LAST_BYTES.take(widths, mode="clip")
        return word

    def _value(self, word: Words, base: int) -> Int64s:
        letters = word >> 6 & _EACH_BYTE
        digits = word & 15 * _EACH_BYTE
        if base == 16:
            digits += letters * 9
        else:
            self.garbled |= letters > 0
        # Each step joins neighbours: digits to pairs, pairs to fours, and fours to the number.
        digits = (digits * (1 + (base << 8)) >> 8) & 0x00FF00FF00FF00FF
        digits = (digits * (1 + (base**2 << 16)) >> 16) & 0x0000FFFF0000FFFF
        return (digits * (1 + (base**4 << 32)) >> 32).view(np.int64)
