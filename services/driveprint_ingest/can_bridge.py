"""A live CAN bus as blocks of signals. It only ever listens."""

import logging
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import prometheus_client
from msgspec import structs
from numpy.typing import NDArray

from driveprint.errors import RecordingError
from driveprint.recordings.can.dbc import load_dbc
from driveprint.recordings.can.decoding import SHORT_FRAME, CanDecoder
from driveprint.recordings.can.frames import ERROR_FRAME, CanFrames, join_frames
from driveprint.recordings.can.reader import check_dbc_matches, why_undecoded
from driveprint.recordings.mapping import Mapping, load_mapping
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE
from driveprint_ingest.can_interfaces import Interface
from driveprint_ingest.can_receiver import OVERFLOW, RECONNECT, Receiver, host_time_us

FRAMES = prometheus_client.Counter("driveprint_can_frames", "CAN data frames received.")
FAULTS = prometheus_client.Counter("driveprint_can_faults", "Frames or values of no use.", ["kind"])
RECONNECTS = prometheus_client.Counter("driveprint_can_reconnects", "Times the adapter came back.")
CONNECTED = prometheus_client.Gauge("driveprint_can_connected", "1 while the adapter is open.")
STALE = prometheus_client.Gauge("driveprint_can_stale_signals", "Signals that have stopped coming.")

_FAULT_KINDS = {
    ERROR_FRAME: "error_frame",
    OVERFLOW: "overflow",
    SHORT_FRAME: "short_frame",
    **{f"{name} out of range": "out_of_range" for name in CATALOGUE},
}
# Long enough to hear each message once. OBD-II replies come only as fast as a tool asks.
_SURVEY_US, _OBD_SURVEY_US = MICROSECONDS, 6 * MICROSECONDS
_QUIET_US = MICROSECONDS // 2
_COMPLAIN_AFTER_SURVEYS = 3

log = logging.getLogger(__name__)


class _BusClock:
    """The source's time. The frames' own stamps move it, and the host's clock while none come."""

    def __init__(self) -> None:
        self._time_us, self._stamp_us = 0, 0
        self._arrival_us = host_time_us()
        self._has_heard = False

    def times_us(
        self, stamps_us: NDArray[np.int64], arrivals_us: NDArray[np.int64], not_before_us: int
    ) -> NDArray[np.int64]:
        steps = np.diff(stamps_us, prepend=self._stamp_us)
        waits = np.diff(arrivals_us, prepend=self._arrival_us)
        # An adapter's clock may be reset, wrap around, or not be there at all.
        is_off = (steps < -_QUIET_US) | (steps > waits + 2 * _QUIET_US) | (stamps_us == 0)
        is_off[0] |= not self._has_heard
        times_us: NDArray[np.int64] = self._time_us + np.where(is_off, waits, steps).cumsum()
        if waits[0] > _QUIET_US:
            times_us += max(not_before_us - int(times_us[0]), 0)
        self._time_us, self._stamp_us = int(times_us[-1]), int(stamps_us[-1])
        self._arrival_us, self._has_heard = int(arrivals_us[-1]), True
        return np.maximum.accumulate(np.maximum(times_us, not_before_us))

    def settled_us(self, now_us: int) -> int:
        """No frame that is yet to come lies before this."""
        return self._time_us + max(now_us - self._arrival_us - _QUIET_US, 0)


class CanBridge:
    """Use it in a `with` block, which opens the adapter or raises `DriveprintError`."""

    def __init__(
        self,
        interface: str,
        bitrate: int | None,
        dbc: str | Path | None,
        mapping: str | Path | None,
        allow_ack: bool,
    ) -> None:
        self.problem: str | None = None
        """Why frames come but signals do not."""
        self._interface = Interface(interface, bitrate, allow_ack)
        self._dbc = load_dbc(dbc) if dbc else None
        self._mapping = load_mapping(mapping) if mapping else Mapping()
        if self._dbc and self._mapping.rules:
            CanDecoder(self._dbc, self._mapping)  # Its faults need not wait for a frame.
        self._decoder: CanDecoder | None = None
        self._held: list[CanFrames] = []
        self._until_us = self._failed_surveys = 0
        self._heard: dict[str, tuple[int, int, int]] = {}
        """For each signal: how many samples, and the times of the first and the latest."""
        self._frame_count = 0
        self._published: Counter[str] = Counter()

    def __enter__(self) -> Self:
        self._clock = _BusClock()
        self._receiver = Receiver(self._interface)
        for warning in self._dbc.warnings if self._dbc else ():
            log.warning("%s", warning)
        self._update_metrics()
        return self

    def __exit__(self, *_: object) -> None:
        self._receiver.close()
        CONNECTED.set(0)

    @property
    def origins(self) -> dict[str, Origin]:
        """The signals that have come so far, with their measured rates."""
        mapped = self._decoder.origins if self._decoder else {}
        return {
            name: structs.replace(
                mapped[name], rate_hz=round((count - 1) * MICROSECONDS / span_us, 3)
            )
            for name, (count, first_us, latest_us) in self._heard.items()
            for span_us in [max(latest_us - first_us, 1)]
        }

    @property
    def stale(self) -> list[str]:
        """The signals that have stopped coming. Apps get them as missing."""
        return [
            name
            for name, (_, _, latest_us) in self._heard.items()
            if self._until_us - latest_us > CATALOGUE[name].stale_after_s * MICROSECONDS
        ]

    @property
    def counts(self) -> dict[str, int]:
        events = self._receiver.events + (self._decoder.skipped if self._decoder else Counter())
        faults = dict.fromkeys(_FAULT_KINDS.values(), 0)
        for reason in events.keys() & _FAULT_KINDS.keys():
            faults[_FAULT_KINDS[reason]] += events[reason]
        return {"frames": self._frame_count, "reconnects": events[RECONNECT], **faults}

    def read(self, timeout_s: float) -> SignalBlock:
        """Listen for this long. The block starts where the one before it ended."""
        time.sleep(timeout_s)
        now_us = host_time_us()
        self._hold_arrivals()
        start_us = self._until_us
        until_us, samples = max(self._clock.settled_us(now_us), start_us), {}
        if self._held:
            frames = join_frames(self._held)
            survey_us = _SURVEY_US if self._dbc else _OBD_SURVEY_US
            if not self._decoder and until_us - frames.times_us[0] < survey_us:
                self._held, until_us = [frames], start_us
            else:
                due = int(frames.times_us.searchsorted(until_us))
                self._held = [frames[due:]] if due < len(frames) else []
                samples = self._decode(frames[:due])
        self._until_us = until_us
        self._update_metrics()
        return SignalBlock(start_us, until_us, samples)

    def _hold_arrivals(self) -> None:
        frames, arrivals_us = self._receiver.take()
        if len(frames):
            floor_us = int(self._held[-1].times_us[-1]) if self._held else self._until_us
            times_us = self._clock.times_us(frames.times_us, arrivals_us, floor_us)
            # The one bus goes by whatever name the mapping has for it, as from a log.
            buses = (rule.bus for rule in self._mapping.rules.values())
            bus = self._mapping.bus or next(filter(None, buses), self._interface.channel)
            self._held.append(replace(frames, times_us=times_us, bus_names=(bus,)))
            self._frame_count += len(frames)

    def _decode(self, frames: CanFrames) -> dict[str, Samples]:
        samples = self._decoder.decode(frames) if self._decoder else self._start_decoding(frames)
        for name, part in samples.items():
            count, first_us, _ = self._heard.get(name, (0, int(part.times_us[0]), 0))
            self._heard[name] = count + len(part.values), first_us, int(part.times_us[-1])
        return samples

    def _start_decoding(self, frames: CanFrames) -> dict[str, Samples]:
        """A car that is only half awake sends too little to tell, so each survey tries again."""
        try:
            decoder = CanDecoder(self._dbc, self._mapping, frames)
            check_dbc_matches(decoder, self._dbc, self._mapping)
            samples = decoder.decode(frames)
            problem = why_undecoded(decoder, self._dbc, has_samples=bool(samples))
        except RecordingError as error:
            problem = str(error)
        if problem is None:
            self._decoder, self.problem = decoder, None
            return samples
        self._failed_surveys += 1
        if self._failed_surveys >= _COMPLAIN_AFTER_SURVEYS:
            self.problem = problem
        return {}

    def _update_metrics(self) -> None:
        totals = {"frames": FRAMES, "reconnects": RECONNECTS}
        for name, count in self.counts.items():
            (totals.get(name) or FAULTS.labels(name)).inc(count - self._published[name])
            self._published[name] = count
        CONNECTED.set(self._receiver.is_connected)
        STALE.set(len(self.stale))
