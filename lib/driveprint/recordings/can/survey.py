"""Matches the first frames of a log or a live bus with a DBC: which messages, on which bus."""

from collections import Counter
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import Dbc, Message, Signal
from driveprint.recordings.can.fields import Field
from driveprint.recordings.can.frames import EXTENDED, CanFrames, distinct
from driveprint.recordings.can.obd import is_reply
from driveprint.recordings.recording import Samples


class Survey:
    def __init__(self, dbc: Dbc, frames: CanFrames, bus: str | None = None) -> None:
        """If `bus` is given, frames on other buses are ignored."""
        self._dbc, self._frames, self._keys = dbc, frames, frames.keys()
        self._buses = np.zeros(len(frames), int) if frames.buses is None else frames.buses
        self._lengths: dict[int, dict[str, int]] = {}
        for mark in distinct(self._keys << 24 | self._buses << 8 | frames.lengths):
            if bus in (None, name := frames.bus_names[mark >> 8 & 0xFFFF]):
                self._lengths.setdefault(mark >> 24, {})[name] = mark & 0xFF
        self.keys = np.array(list(self._lengths), np.int64)

    @cached_property
    def is_j1939(self) -> bool:
        """The DBC says so, or its ids come from other source addresses or at other priorities."""
        by_group = [
            message
            for message in self._dbc.messages
            if message.key & EXTENDED and message.key >> 16 & 0x3FF in range(240, 256)
            if (self.keys & message.group_mask == message.key & message.group_mask).any()
        ]
        return self._dbc.is_j1939 or any(m.key not in self._lengths for m in by_group)

    @property
    def has_obd(self) -> bool:
        return bool(is_reply(self.keys).any())

    @cached_property
    def known_keys(self) -> set[int]:
        return {key for message in self._dbc.messages for key in self._keys_of(message)}

    @property
    def fitting_ids(self) -> int:
        """How many ids of the best bus are in the DBC, and have the length that it gives."""
        return max(self._fitting.values(), default=0)

    @property
    def fits(self) -> bool:
        """Whether the DBC is this car's. Another's seldom shares a fifth of the ids and lengths."""
        fewest = 0.2 * min(len(self.keys), len(self._dbc.messages))
        is_standard = self.is_j1939 and bool(self.known_keys)
        return is_standard or self.fitting_ids >= max(fewest, 1)

    @cached_property
    def _fitting(self) -> Counter[str]:
        return Counter(
            bus
            for message in self._dbc.messages
            for key in self._keys_of(message)
            for bus, length in self._lengths[key].items()
            if length == message.length
        )

    @cached_property
    def _fit(self) -> dict[str, float]:
        """For each bus, the share of its ids that fit the DBC."""
        heard = Counter(bus for buses in self._lengths.values() for bus in buses)
        return {b: self._fitting[b] / heard[b] for b in self._frames.bus_names if b in heard}

    def hears(self, message: Message) -> bool:
        return bool(self._carriers(message))

    def bus_of(self, message: Message) -> str | None:
        """The bus that the DBC describes best, of those with this id. None if there is but one."""
        if len(self._fit) < 2:
            return None
        carriers = self._carriers(message) or [max(self._fit, key=self._fit.__getitem__)]
        best, *others = sorted(carriers, key=lambda bus: -self._fit[bus])
        for rival in others:
            if self._fit[rival] >= 0.8 * self._fit[best] and not self._is_forwarded(
                message, best, rival
            ):
                raise RecordingError(ambiguous_bus(message.name, [best, rival]))
        return best

    def values(self, message: Message, signal: Signal) -> Samples:
        """In the DBC's own unit, and without the codes for "no value"."""
        field, frames = Field(message, signal), self._frames
        rows = self._rows(message, max(self._carriers(message), key=self._fit.__getitem__))
        rows = rows[frames.lengths[rows] >= field.bytes_needed]
        if len(rows) and (carried := field.carried_by(frames.data[rows])) is not None:
            rows = rows[carried]
        if len(rows) and self.is_j1939 and message.key & EXTENDED:
            rows = rows[field.available(frames.data[rows])]
        with np.errstate(invalid="ignore", over="ignore"):
            values = field.values(frames.data[rows]) if len(rows) else np.empty(0)
            times_us, known = np.maximum.accumulate(frames.times_us[rows]), ~np.isnan(values)
            return Samples(times_us[known], values[known].astype(np.float32))

    def _keys_of(self, message: Message) -> list[int]:
        if not (message.key & EXTENDED and self.is_j1939):
            return [message.key] * (message.key in self._lengths)
        alike = self.keys[self.keys & message.group_mask == message.key & message.group_mask]
        return list(map(int, alike))

    def _carriers(self, message: Message) -> list[str]:
        """The buses that carry the message, except those that the DBC hardly describes."""
        buses = {bus for key in self._keys_of(message) for bus in self._lengths[key]}
        least = max(self._fit.values(), default=0) / 2
        return [bus for bus, fit in self._fit.items() if bus in buses and fit >= least]

    def _rows(self, message: Message, bus: str) -> NDArray[np.intp]:
        keys = self._keys_of(message)
        rows = np.flatnonzero(
            self._keys == keys[0] if len(keys) == 1 else np.isin(self._keys, keys)
        )
        return rows.compress(self._buses[rows] == self._frames.bus_names.index(bus))

    def _is_forwarded(self, message: Message, bus: str, other: str) -> bool:
        """Whether a gateway copies the message from one bus to the other."""
        frames = self._frames
        first, second = (
            {frames.data[row, : frames.lengths[row]].tobytes() for row in rows[:500]}
            for rows in (self._rows(message, bus), self._rows(message, other))
        )
        return len(first & second) > min(len(first), len(second)) / 2


def ambiguous_bus(message: str, buses: list[str]) -> str:
    return (
        f"the id of {message} is on {' and '.join(buses)}, where it may mean different things; "
        f'choose in a --mapping file with a line such as: bus = "{buses[0]}"'
    )
