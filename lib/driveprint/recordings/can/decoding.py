"""From batches of CAN frames to signals: the one decoder, for logs and for live data."""

import dataclasses
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import Dbc, load_dbc
from driveprint.recordings.can.fields import Field, Payloads
from driveprint.recordings.can.frames import EXTENDED, CanFrames, distinct, no_value_reason
from driveprint.recordings.can.obd import ObdDecoder
from driveprint.recordings.can.senders import SenderChoice
from driveprint.recordings.can.signal_selection import SignalSelection, choose, is_standalone
from driveprint.recordings.can.survey import Survey
from driveprint.recordings.mapping import Mapping, Rule, ask_for_unit, load_mapping
from driveprint.recordings.plausibility.samples import within_range
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.signals import CATALOGUE

Rows = NDArray[np.intp]

SHORT_FRAME = "signal past the end of its frame"
_SOURCE_ADDRESS = 0xFF
_LARGE_SHARE = 0.1


@dataclass(eq=False)
class _Stream:
    """The frames of one message on one bus: the bus named, or else the first that carries it."""

    name: str
    key: int
    group_mask: int | None
    named_bus: str | None
    rate_hz: float
    buses_heard: list[str] = field(default_factory=list)

    def arrivals(self, frames: CanFrames, keys: NDArray[np.int64]) -> "_Arrivals":
        rows = self._rows(frames, keys)
        lengths = frames.lengths[rows]
        shortest = int(lengths.min()) if len(rows) else 0
        return _Arrivals(rows, frames.data.take(rows, 0), lengths, shortest)

    def _rows(self, frames: CanFrames, keys: NDArray[np.int64]) -> Rows:
        mask = self.group_mask
        rows = np.flatnonzero(keys & mask == self.key & mask if mask else keys == self.key)
        if not len(rows):
            return rows
        is_one_bus = frames.buses is None or len(frames.bus_names) == 1
        buses = None if frames.buses is None or is_one_bus else frames.buses[rows]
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
    senders: SenderChoice | None = None
    """For a J1939 parameter, which any unit may send."""
    keys_decoded: set[int] = dataclasses.field(default_factory=set)
    frames: int = 0
    short_frames: int = 0

    def read(self, arrivals: "_Arrivals") -> tuple[Rows, Floats, int]:
        """The rows that hold it, its values there, and how many frames were too short for it."""
        rows, payloads, short = arrivals.rows, arrivals.payloads, 0
        if len(rows) and arrivals.shortest < self.field.bytes_needed:
            whole = arrivals.lengths >= self.field.bytes_needed
            rows, payloads, short = rows[whole], payloads[whole], int((~whole).sum())
        if not len(rows):
            return rows, np.empty(0), short
        carried = self.field.carried_by(payloads)
        if self.senders:
            carried = self.field.available(payloads) & (True if carried is None else carried)
        if carried is not None:
            rows, payloads = rows[carried], payloads[carried]
        return rows, self.field.values(payloads), short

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
    """Decodes one source's frames. How they are cut into batches never changes a sample.

    `heard` are the source's first frames, which settle the mapping and each message's bus. Unless
    the mapping names the speed itself, OBD-II replies give those that the DBC does not.
    """

    def __init__(self, dbc: Dbc | None, mapping: Mapping, heard: CanFrames | None = None) -> None:
        self.skipped: Counter[str] = Counter()
        self.survey = None if dbc is None or heard is None else Survey(dbc, heard, mapping.bus)
        self.choice = SignalSelection({}, "OBD-II replies need no mapping")
        self._streams: dict[tuple[int, str | None], _Stream] = {}
        self._inputs: dict[str, list[_Input]] = {}
        self._latest_us = np.iinfo(np.int64).min
        if dbc:
            self.choice = choose(dbc, mapping, self.survey)
            self._inputs = {
                signal: [self._compile(dbc, signal, rule, source) for source in rule.inputs]
                for signal, rule in self.choice.rules.items()
            }
        others = (CATALOGUE.keys() - self._inputs.keys() | {"speed"}) - mapping.ignored
        self._obd = None if dbc and is_standalone(mapping) else ObdDecoder(others)
        self.replied_speed: Samples | None = None
        """The last batch's speed by OBD-II, where the DBC gives the speed that is used."""
        if self._obd:
            self._obd.skipped = self.skipped
        if heard is not None:
            self._preview(heard)

    @classmethod
    def load(cls, dbc_path: str | Path, mapping_path: str | Path | None = None) -> "CanDecoder":
        """Without a mapping, the built-in one that fits the DBC is used."""
        return cls(load_dbc(dbc_path), load_mapping(mapping_path))

    @property
    def origins(self) -> dict[str, Origin]:
        """Each signal that is mapped or was replied, with the rate that the DBC promises, or 0."""
        replied = self._obd.sources if self._obd else {}
        return {signal: Origin(source, 0.0) for signal, source in replied.items()} | {
            signal: Origin(rule.description, self._inputs[signal][0].stream.rate_hz, rule.declared)
            for signal, rule in self.choice.rules.items()
        }

    @property
    def keys_decoded(self) -> set[int]:
        inputs = (each for inputs in self._inputs.values() for each in inputs)
        replies = self._obd.keys_decoded if self._obd else set()
        return replies.union(*(each.keys_decoded for each in inputs))

    @property
    def warnings(self) -> list[str]:
        return [
            f"{share:.0%} of the frames with {self.choice.rules[signal].description} are shorter "
            f"than the DBC says, and give no {signal}; check that the DBC is this car's"
            for signal, inputs in self._inputs.items()
            if (share := max(x.short_frames / (x.frames or 1) for x in inputs)) > _LARGE_SHARE
        ]

    @property
    def ambiguous_buses(self) -> dict[str, list[str]]:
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
        arrivals = {stream: stream.arrivals(frames, keys) for stream in self._streams.values()}
        decoded = self._obd.decode(frames, keys, times_us) if self._obd else {}
        self.replied_speed = decoded.pop("speed", None) if "speed" in self._inputs else None
        # Signals of one message share their times, which halves the memory of a long log.
        shared_us = {id(each.rows): times_us[each.rows] for each in arrivals.values()}
        # A float field can hold any bits, infinities among them.
        with np.errstate(invalid="ignore", over="ignore"):
            for signal, inputs in self._inputs.items():
                readings = [
                    self._read(signal, x, arrivals[x.stream], keys, times_us) for x in inputs
                ]
                if any(len(rows) for rows, _ in readings):
                    at, values = self._combine(signal, readings, times_us)
                    at_us = shared_us[id(at)] if id(at) in shared_us else times_us[at]
                    known = self.choice.rules[signal].declared or signal
                    decoded[signal] = Samples(at_us, within_range(known, values, self.skipped))
        return decoded

    def _compile(self, dbc: Dbc, signal: str, rule: Rule, source: str) -> _Input:
        message, dbc_signal = dbc.find(source)
        factor = 1.0 if source == rule.sign else rule.factor(signal, dbc_signal.unit)
        if factor is None:
            raise RecordingError(f"{dbc.path}: {ask_for_unit(signal, source)}")
        is_j1939 = bool(message.key & EXTENDED) and (self.survey or dbc).is_j1939
        mask = message.group_mask if is_j1939 else None
        stream = _Stream(message.name, message.key, mask, rule.bus, message.rate_hz)
        stream = self._streams.setdefault((message.key, rule.bus), stream)
        dbc_field = Field(message, dbc_signal, meant=[old for old, _ in rule.replace])
        return _Input(stream, dbc_field, factor, senders=SenderChoice() if is_j1939 else None)

    def _preview(self, heard: CanFrames) -> None:
        keys = heard.keys()
        if self._obd:
            self._obd.preview(heard, keys)
        for source in (each for inputs in self._inputs.values() for each in inputs):
            if source.senders:
                with np.errstate(invalid="ignore", over="ignore"):
                    rows, values, _ = source.read(source.stream.arrivals(heard, keys))
                source.senders.preview(keys[rows] & _SOURCE_ADDRESS, np.nan_to_num(values))

    def _read(
        self,
        signal: str,
        source: _Input,
        arrivals: "_Arrivals",
        keys: NDArray[np.int64],
        times_us: NDArray[np.int64],
    ) -> tuple[Rows, Floats]:
        rows, values, short = source.read(arrivals)
        source.frames += len(arrivals.rows)
        if short:
            source.short_frames += short
            self.skipped[SHORT_FRAME] += short
        if source.senders:
            senders = keys[rows] & _SOURCE_ADDRESS
            taken = source.senders.select(senders, times_us[rows], np.nan_to_num(values))
            if taken is not None:
                rows, values = rows[taken], values[taken]
            source.keys_decoded.update(distinct(keys[rows]))
        elif len(arrivals.rows) > short:
            source.keys_decoded.add(source.stream.key)
        if source.field.has_codes and (codes := np.count_nonzero(np.isnan(values))):
            self.skipped[no_value_reason(signal)] += int(codes)
        return rows, values

    def _combine(
        self, signal: str, readings: list[tuple[Rows, Floats]], times_us: NDArray[np.int64]
    ) -> tuple[Rows, Floats]:
        inputs = self._inputs[signal]
        at, columns = readings[0][0], [values for _, values in readings]
        if all(rows is at or np.array_equal(rows, at) for rows, _ in readings[1:]):
            for each, values in zip(inputs, columns, strict=True):
                each.latest, each.latest_us = values[-1], times_us[at[-1]]
        else:
            at = np.unique(np.concatenate([rows for rows, _ in readings]))
            stale_us = CATALOGUE[signal].stale_after_s * MICROSECONDS
            columns = [
                each.held(rows, values, at, times_us, stale_us)
                for each, (rows, values) in zip(inputs, readings, strict=True)
            ]
        return at, self.choice.rules[signal].apply(columns, [each.factor for each in inputs])


class _Arrivals(NamedTuple):
    """One stream's frames in one batch."""

    rows: Rows
    payloads: Payloads
    lengths: NDArray[np.integer]
    shortest: int
