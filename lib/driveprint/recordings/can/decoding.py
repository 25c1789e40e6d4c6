"""From batches of CAN frames to signals: the one decoder, for logs and for live data."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.assembling import plausible
from driveprint.recordings.can.dbc import Dbc
from driveprint.recordings.can.fields import Field, Payloads
from driveprint.recordings.can.frames import CanFrames, message_key
from driveprint.recordings.mapping import Mapping, Rule, ask_for_unit, load_mapping
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.signals import CATALOGUE

Rows = NDArray[np.intp]


@dataclass(eq=False)
class _Stream:
    """The frames of one message on one bus: the bus named, or else the first that carries it."""

    name: str
    key: int
    named_bus: str | None
    rate_hz: float
    buses_heard: list[str] = field(default_factory=list)

    def rows(self, frames: CanFrames, keys: NDArray[np.int64]) -> Rows:
        rows = np.flatnonzero(keys == self.key)
        if not len(rows):
            return rows
        buses = None if frames.buses is None else frames.buses[rows]
        heard = [0] if buses is None else buses[np.sort(np.unique(buses, return_index=True)[1])]
        names = [frames.bus_names[bus] for bus in heard]
        self.buses_heard += [name for name in names if name not in self.buses_heard]
        wanted = self.named_bus or self.buses_heard[0]
        if wanted not in names:
            return rows[:0]
        return rows if len(names) == 1 else rows[buses == frames.bus_names.index(wanted)]


@dataclass
class _Input:
    """One DBC signal, and its latest value for sums that span several messages."""

    stream: _Stream
    field: Field
    factor: float
    latest: float = np.nan
    latest_us: int = 0

    def held(
        self, rows: Rows, values: Floats, at: Rows, times_us: NDArray[np.int64], stale_us: float
    ) -> Floats:
        """The value in force at each of the frames `at`, given its own `values` at `rows`."""
        values = np.concatenate(([self.latest], values))
        since_us = np.concatenate(([self.latest_us], times_us[rows]))
        self.latest, self.latest_us = values[-1], since_us[-1]
        latest = rows.searchsorted(at, side="right")
        return np.where(times_us[at] - since_us[latest] <= stale_us, values[latest], np.nan)


class CanDecoder:
    """Decodes one source's frames. How they are cut into batches never changes a sample."""

    def __init__(self, dbc: Dbc, mapping: Mapping) -> None:
        mapping = dbc.complete_mapping(mapping)
        self.skipped: Counter[str] = Counter()
        self._rules = mapping.rules
        self._streams: dict[tuple[int, str | None], _Stream] = {}
        self._latest_us = np.iinfo(np.int64).min
        self._inputs = {
            signal: [self._compile(dbc, signal, rule, name, mapping.bus) for name in rule.sources]
            for signal, rule in mapping.rules.items()
        }

    @classmethod
    def load(cls, dbc_path: str | Path, mapping_path: str | Path | None = None) -> "CanDecoder":
        """Without a mapping, the built-in one that fits the DBC is used."""
        return cls(Dbc(dbc_path), load_mapping(mapping_path) if mapping_path else Mapping())

    @property
    def origins(self) -> dict[str, Origin]:
        """Each mapped signal, with the rate that the DBC promises; 0 where it gives none."""
        return {
            signal: Origin(rule.description, self._inputs[signal][0].stream.rate_hz)
            for signal, rule in self._rules.items()
        }

    @property
    def doubtful_buses(self) -> dict[str, list[str]]:
        """The messages that came on several buses, of which the mapping names none."""
        return {
            stream.name: stream.buses_heard
            for stream in self._streams.values()
            if stream.named_bus is None and len(stream.buses_heard) > 1
        }

    def decode(self, frames: CanFrames) -> dict[str, Samples]:
        """The signals that these frames hold, in SI units and on the frames' clock."""
        if not len(frames):
            return {}
        times_us = np.maximum.accumulate(np.maximum(frames.times_us, self._latest_us))
        self._latest_us = int(times_us[-1])
        keys = frames.keys()
        arrivals = {}
        for stream in self._streams.values():
            rows = stream.rows(frames, keys)
            lengths = frames.lengths[rows]
            shortest = int(lengths.min()) if len(rows) else 0
            arrivals[stream] = _Arrivals(rows, frames.data[rows], lengths, shortest)
        decoded = {}
        # A float field can hold any bits, infinities among them.
        with np.errstate(invalid="ignore", over="ignore"):
            for signal, inputs in self._inputs.items():
                readings = [self._read(each.field, arrivals[each.stream]) for each in inputs]
                if any(len(rows) for rows, _ in readings):
                    decoded[signal] = self._combine(signal, readings, times_us)
        return decoded

    def _compile(self, dbc: Dbc, signal: str, rule: Rule, source: str, bus: str | None) -> _Input:
        message, dbc_signal = dbc.find(source)
        factor = rule.factor(signal, dbc_signal.unit)
        if factor is None:
            raise RecordingError(f"{dbc.path}: {ask_for_unit(signal, source)}")
        key, bus = (
            message_key(message.frame_id, extended=message.is_extended_frame),
            rule.bus or bus,
        )
        rate_hz = 1000 / message.cycle_time if message.cycle_time else 0.0
        stream = self._streams.setdefault((key, bus), _Stream(message.name, key, bus, rate_hz))
        return _Input(stream, Field(message, dbc_signal), factor)

    def _read(self, dbc_field: Field, arrivals: "_Arrivals") -> tuple[Rows, Floats]:
        rows, payloads = arrivals.rows, arrivals.payloads
        if len(rows) and arrivals.shortest < dbc_field.bytes_needed:
            whole = arrivals.lengths >= dbc_field.bytes_needed
            self.skipped["signal past the end of its frame"] += int((~whole).sum())
            rows, payloads = rows[whole], payloads[whole]
        if not len(rows):
            return rows, np.empty(0)
        if (carried := dbc_field.carried_by(payloads)) is not None:
            rows, payloads = rows[carried], payloads[carried]
        return rows, dbc_field.values(payloads)

    def _combine(
        self, signal: str, readings: list[tuple[Rows, Floats]], times_us: NDArray[np.int64]
    ) -> Samples:
        inputs = self._inputs[signal]
        at, columns = readings[0][0], [values for _, values in readings]
        if all(np.array_equal(rows, at) for rows, _ in readings[1:]):
            for each, values in zip(inputs, columns, strict=True):
                each.latest, each.latest_us = values[-1], times_us[at[-1]]
        else:
            at = np.unique(np.concatenate([rows for rows, _ in readings]))
            stale_us = CATALOGUE[signal].stale_after_s * MICROSECONDS
            columns = [
                each.held(rows, values, at, times_us, stale_us)
                for each, (rows, values) in zip(inputs, readings, strict=True)
            ]
        values = self._rules[signal].apply(columns, [each.factor for each in inputs])
        return Samples(times_us[at], plausible(signal, values, self.skipped))


@dataclass(frozen=True)
class _Arrivals:
    """One stream's frames in one batch."""

    rows: Rows
    payloads: Payloads
    lengths: NDArray[np.integer]
    shortest: int
