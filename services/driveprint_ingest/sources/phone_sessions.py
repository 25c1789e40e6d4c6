"""Puts one phone's uploads in order, and turns them into signals. It is told the time."""

import math
from bisect import insort
from collections import deque
from datetime import UTC, datetime, timedelta
from statistics import median_low
from typing import NamedTuple

import numpy as np

from driveprint.codec import Floats
from driveprint.recordings.recording import LONG_GAP_US, MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint_ingest.sources.base import SourceBlock
from driveprint_ingest.sources.phone_signals import SensorLoggerSignals, TorqueSignals
from driveprint_ingest.sources.phone_uploads import SENSOR_LOGGER, Upload

HOLD_S, HOLD_AFTER_GAP_S = 5.0, 60.0
"""How long an upload waits for earlier ones: always, and when one seems to be missing."""
SILENT_AFTER_S = LONG_GAP_US / MICROSECONDS
# Read ten times a second, a backlog thus plays at up to a hundred times real time.
_LONGEST_BLOCK_US = 10 * MICROSECONDS
_STEPS_REMEMBERED = 31


class _Held(NamedTuple):
    end_us: int
    arrived_s: float
    upload: Upload


class PhoneSession:
    """One recording by one app. Times are the phone's, in microseconds since 1970."""

    def __init__(self, vehicle: str, first: Upload, now_s: float, after_us: int = 0) -> None:
        self.heard_s = now_s
        self.until_us = after_us
        """Everything before this was given out, so a reading from then is a repeat or too late."""
        self.waiting = 0
        """The readings in uploads that are held."""
        self._vehicle, self._name = vehicle, f"{first.app} {first.session}"
        self._signals = SensorLoggerSignals() if first.app == SENSOR_LOGGER else TorqueSignals()
        self._held: list[_Held] = []
        self._steps_us = deque[int](maxlen=_STEPS_REMEMBERED)
        self._rows: dict[str, Floats] = {}
        """What was let through. Each sensor also keeps its last row from before `until_us`."""
        self._let_through_us = 0
        self._zero_us: int | None = None

    def add(self, upload: Upload, now_s: float) -> None:
        if upload.end_us >= self.until_us:
            insort(self._held, _Held(upload.end_us, now_s, upload), key=lambda held: held.end_us)
            self.heard_s, self.waiting = now_s, self.waiting + upload.size

    def read(self, now_s: float, *, is_over: bool) -> SourceBlock | None:
        """The next block, if one is due. Once `is_over` nothing is waited for, and it soon ends."""
        self._let_through(math.inf if is_over else now_s)
        step_s = median_low(self._steps_us or [0]) / MICROSECONDS
        is_idle = not self._held and (is_over or now_s - self.heard_s > HOLD_S + 2 * step_s)
        settled_us = self._let_through_us + 1 - (0 if is_idle else self._signals.lag_us)
        later = (rows[rows[:, 0].searchsorted(self.until_us) :, 0] for rows in self._rows.values())
        next_us = min((int(times[0]) for times in later if len(times)), default=settled_us)
        if next_us >= settled_us:
            return self._block(self.until_us, {}, ends=True) if is_over and is_idle else None
        if self._zero_us is None:
            self._zero_us = self.until_us = next_us
        until_us = min(settled_us, next_us + _LONGEST_BLOCK_US)
        block = self._block(until_us, self._signals.between(self._rows, next_us, until_us))
        self._drop_before(until_us)
        return block

    def _let_through(self, now_s: float) -> None:
        due: dict[str, list[Floats]] = {}
        # The rest stays held, where it counts against the vehicle's limit.
        horizon_us = max(self.until_us, self._let_through_us) + 2 * _LONGEST_BLOCK_US
        while self._held and self._is_due(self._held[0], now_s):
            if self._is_backed_up() or (due and self._held[0].end_us > horizon_us):
                break
            end_us, _, upload = self._held.pop(0)
            self.waiting -= upload.size
            if end_us > self._let_through_us > 0:
                self._steps_us.append(end_us - self._let_through_us)
            self._let_through_us = max(self._let_through_us, end_us)
            for name, rows in upload.readings.items():
                due.setdefault(name, []).append(rows[rows[:, 0] >= self.until_us])
        for name, parts in due.items():
            rows = np.concatenate([self._rows[name], *parts] if name in self._rows else parts)
            if len(rows):
                self._rows[name] = rows[np.unique(rows[:, 0], return_index=True)[1]]

    def _is_backed_up(self) -> bool:
        ahead_us = self._let_through_us - self._signals.lag_us - self.until_us
        has_more = any(rows[-1, 0] >= self.until_us for rows in self._rows.values())
        return self._zero_us is not None and has_more and ahead_us > 2 * _LONGEST_BLOCK_US

    def _is_due(self, held: _Held, now_s: float) -> bool:
        usual_us = median_low(self._steps_us) if self._steps_us else math.inf
        follows_gap = held.end_us - self._let_through_us > 1.7 * usual_us
        return now_s - held.arrived_s >= (HOLD_AFTER_GAP_S if follows_gap else HOLD_S)

    def _drop_before(self, until_us: int) -> None:
        self.until_us = max(self.until_us, until_us)
        for name, rows in self._rows.items():
            self._rows[name] = rows[max(int(rows[:, 0].searchsorted(until_us)) - 1, 0) :]

    def _block(self, until_us: int, samples: dict[str, Samples], ends: bool = False) -> SourceBlock:
        zero_us = self.until_us if self._zero_us is None else self._zero_us
        shifted = {name: own.shifted(-zero_us) for name, own in samples.items() if len(own.values)}
        signals = SignalBlock(self.until_us - zero_us, until_us - zero_us, shifted)
        clock_zero = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=zero_us)
        origins = dict(self._signals.origins)
        return SourceBlock(self._vehicle, signals, origins, self._name, clock_zero, ends)
