"""The state app's row of features for each second.

A row holds each cue's mean over each window, then the columns from `SPEED` to `EVENTS`. Samples
are rounded to whole numbers before anything is added up, so no sum depends on the blocks.
"""

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import (
    CUES,
    INTERMITTENT,
    MOVED_BY_CRUISE,
    SIGNALS,
    UNIT,
    WINDOWS_S,
    Filter,
    column,
    mean,
)
from driveprint.apps.state.events import HarshEvents
from driveprint.codec import Floats
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo, join_blocks
from driveprint.signals import STANDSTILL_SPEED

RATE_HZ = 1
INPUTS = len(CUES) * len(WINDOWS_S)
SPEED, MEAN_SPEED, ROAD, SEEN, EVENTS = range(INPUTS, INPUTS + 5)
"""The speed now and over the longest window, in cm/s; the road type; and two sets of bits."""
NO_SPEED, NO_SIGNAL = -1, -2
"""In place of a speed, when it is missing and when everything else is too."""
MOVING = round(100 * STANDSTILL_SPEED)

Rows = NDArray[np.int16]

_SAMPLE_HZ = 10
_SAMPLES_PER_HALF = _SAMPLE_HZ // 2
_STEPS = 4096
"""Of a series' SI unit."""
_RAMP_STEPS = 1024
_INPUT_GAIN = 12 * UNIT
_PRIOR_S = 3
"""A window starts out as if it held this many typical seconds."""
_BEND_RAD_S = 0.02
_OPEN_ROAD_S = 10.0
_ROAD_SPEEDS = np.array([60, 100]) * 100 / 3.6
"""Without a map, these part a town from a secondary road, and that from a motorway."""

_AVERAGED = ("acceleration_x", "acceleration_y", "yaw_rate", "steering_angle", "pedal", "turning")
_SAMPLED = (
    *("speed", "lane_offset", "road_type", "cruise_active"),
    *("time_gap", "over_limit", "kinetic_energy"),
)
"""These are slow, or have holes that a mean would widen."""
_SERIES = _AVERAGED + _SAMPLED
_DERIVED_FROM = {
    "turning": "yaw_rate",
    "time_gap": "gap",
    "over_limit": "speed_limit",
    "kinetic_energy": "speed",
}
_DERIVING = [_SERIES.index(name) for name in ("speed", *_DERIVED_FROM)]
_HISTORY = max(len(cue.filter.taps) for cue in CUES)

_LOW, _HIGH, _TYPICAL = np.array([(cue.low, cue.high, cue.typical) for cue in CUES]).T
_UNSIGNED = np.array([not cue.signed for cue in CUES])
_ON_STRAIGHTS = np.array([cue.on_straights for cue in CUES])
_MOVED_BY_CRUISE = np.array([cue.source in MOVED_BY_CRUISE for cue in CUES])
_PRIOR = _PRIOR_S * _RAMP_STEPS * _TYPICAL
_CENTRE = np.sqrt(_TYPICAL)
_INTERMITTENT_CUES = [[cue.source for cue in CUES].index(signal) for signal in INTERMITTENT]
_GAP = INTERMITTENT.index("gap")
_BITS = 1 << np.arange(len(INTERMITTENT))


def driven(rows: Rows) -> NDArray[np.bool_]:
    """Which seconds can be judged: those in which the car moves, or its speed is unknown."""
    speeds = rows[:, SPEED]
    known: NDArray[np.bool_] = (speeds == NO_SPEED) | (speeds >= MOVING)
    return known


class _Series:
    """The latest `_HISTORY` half seconds of every series, at each whole second."""

    def __init__(self) -> None:
        self._resampler = Resampler(SIGNALS, _SAMPLE_HZ)
        self._columns = [SIGNALS.index(_DERIVED_FROM.get(name, name)) for name in _SERIES]
        self._samples = np.full((_SAMPLE_HZ, len(SIGNALS)), np.nan)
        self._halves = np.full((_HISTORY - 2, len(_SERIES)), np.nan)

    def push(self, block: SignalBlock) -> Floats:
        """Indexed by second, half second and series. The block has at least one second."""
        seconds, ticks = block.ticks(RATE_HZ), block.ticks(_SAMPLE_HZ)
        samples = np.concatenate((self._samples, self._resampler.push(block)))
        self._samples = samples[-_SAMPLE_HZ:]
        first = seconds.start * _SAMPLE_HZ - ticks.start + 1
        series = samples[first : first + len(seconds) * _SAMPLE_HZ, self._columns]
        _derive(series)
        parts = np.rint(series * _STEPS).reshape(-1, _SAMPLES_PER_HALF, len(_SERIES))
        latest = parts[:, -1] * _SAMPLES_PER_HALF
        latest[:, : len(_AVERAGED)] = parts[..., : len(_AVERAGED)].sum(axis=1)
        halves = np.concatenate((self._halves, latest))
        self._halves = halves[len(latest) :]
        windows: Floats = halves[np.arange(0, len(latest), 2)[:, None] + np.arange(_HISTORY)]
        return windows


def _derive(series: Floats) -> None:
    """Turn the signals of `_DERIVED_FROM` into their series, in place."""
    speed, turning, gap, limit, energy = (series[:, place] for place in _DERIVING)
    # Unlike a lateral accelerometer, this does not feel the road's camber or a slipping mount.
    turning *= speed
    np.fmin(gap / np.maximum(speed, 3), _OPEN_ROAD_S, out=gap)
    np.subtract(speed, limit, out=limit)
    energy *= speed / 2


class _FilterBank:
    """Applies all filters with one matrix product."""

    def __init__(self, filters: list[Filter]) -> None:
        taps = np.zeros((_HISTORY, len(_SERIES), len(filters)))
        for place, (series, own, _) in enumerate(filters):
            taps[-len(own) :, _SERIES.index(series), place] = own
        self._taps = taps.reshape(-1, len(filters))
        self._used = (self._taps != 0).astype(np.float32)
        self._divisors = np.array([own.divisor for own in filters]) * _STEPS * _SAMPLES_PER_HALF

    def apply(self, windows: Floats) -> Floats:
        """In SI units; NaN where a filter reaches a missing sample."""
        flat = windows.reshape(len(windows), -1)
        missing = np.isnan(flat)
        values: Floats = np.where(missing, 0, flat) @ self._taps / self._divisors
        values[missing @ self._used > 0] = np.nan
        return values


_BANK = _FilterBank([*(cue.filter for cue in CUES), mean("cruise_active"), *HarshEvents.FILTERS])
_SPEED_CUE, _BEND_CUE, _GAP_CUE, _ROAD_CUE = (
    column(n, WINDOWS_S[0]) for n in ("speed", "bend", "tailgating", "road")
)
_STEADY_CUES = np.flatnonzero([cue.source not in ("gap", "road_type") for cue in CUES])
_CM_S_PER_STEP = 100 * CUES[_SPEED_CUE].high / _RAMP_STEPS
_WINDOW_STARTS = WINDOWS_S[-1] - np.array(WINDOWS_S)
_NO_ROWS = np.empty((0, EVENTS + 1), np.int16)


class StateExtractor:
    """Turns blocks of signals into a row of features for each second."""

    def __init__(self, trip: TripInfo) -> None:
        self._waiting: list[SignalBlock] = []
        self._series = _Series()
        self._events = HarshEvents(trip)
        # They may wrap around, which leaves their differences right.
        self._totals = np.zeros((WINDOWS_S[-1], 2, len(CUES)), np.int32)
        self._saw_leader = False

    def push(self, block: SignalBlock) -> Rows:
        # Nine live blocks in ten end no second, and cost nothing until the tenth comes.
        self._waiting.append(block)
        if not block.ticks(RATE_HZ):
            return _NO_ROWS
        waiting, self._waiting = self._waiting, []
        if len(waiting) > 1:
            block = join_blocks(map(_state_signals, waiting))
        filtered = _BANK.apply(self._series.push(block))
        values, speeds = filtered[:, : len(CUES)], filtered[:, _SPEED_CUE]
        missing = np.isnan(values)
        silent = missing[:, _STEADY_CUES].all(axis=1)
        moving = ~(silent | (speeds < STANDSTILL_SPEED))
        in_bend = np.abs(values[:, _BEND_CUE, None]) > _BEND_RAD_S
        cruising = filtered[:, len(CUES), None] > 0
        counted = moving[:, None] & ~(
            missing | in_bend & _ON_STRAIGHTS | cruising & _MOVED_BY_CRUISE
        )
        sums, counts = self._windowed(values, counted)
        means = (sums + _PRIOR) / ((counts + _PRIOR_S) * _RAMP_STEPS)

        rows = np.empty((len(speeds), EVENTS + 1), np.int16)
        rows[:, :INPUTS] = np.rint((np.sqrt(means) - _CENTRE) * _INPUT_GAIN).reshape(-1, INPUTS)
        rows[:, SPEED] = np.fmax(100 * speeds, np.where(silent, NO_SIGNAL, NO_SPEED))
        timed = counts[:, -1, _SPEED_CUE]
        mean_speeds = sums[:, -1, _SPEED_CUE] / np.maximum(timed, 1) * _CM_S_PER_STEP
        rows[:, MEAN_SPEED] = np.where(timed, mean_speeds, NO_SPEED)
        mapped = values[:, _ROAD_CUE]
        rows[:, ROAD] = np.where(np.isnan(mapped), _ROAD_SPEEDS.searchsorted(mean_speeds), mapped)
        rows[:, SEEN] = self._seen(counts[:, -1, _INTERMITTENT_CUES] > 0, values[:, _GAP_CUE])
        rows[:, EVENTS] = self._events.bits(filtered[:, len(CUES) + 1 :]) * moving
        return rows

    def _windowed(
        self, values: Floats, counted: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The ramps' sums and how many seconds they hold, by second, window and cue."""
        ramps = (np.where(_UNSIGNED, np.abs(values), values) - _LOW) / (_HIGH - _LOW)
        gained = np.empty((len(values), 2, len(CUES)), np.int32)
        gained[:, 0] = np.rint(np.fmin(np.fmax(ramps, 0), 1) * _RAMP_STEPS) * counted
        gained[:, 1] = counted
        latest = gained.cumsum(axis=0, dtype=np.int32) + self._totals[-1]
        totals = np.concatenate((self._totals, latest))
        self._totals = totals[len(latest) :]
        earlier = np.arange(len(latest))[:, None] + _WINDOW_STARTS
        windows = latest[:, None] - totals[earlier]
        return windows[:, :, 0], windows[:, :, 1]

    def _seen(self, lately: NDArray[np.bool_], time_gaps: Floats) -> NDArray[np.int64]:
        """Each row's `SEEN`. A gap sensor that has seen a car counts even on an empty road."""
        if not self._saw_leader:
            lately[:, _GAP] = np.logical_or.accumulate(time_gaps < _OPEN_ROAD_S)
            self._saw_leader = bool(lately[-1, _GAP])
        else:
            lately[:, _GAP] = True
        bits: NDArray[np.int64] = lately @ _BITS
        return bits


def _state_signals(block: SignalBlock) -> SignalBlock:
    samples = {name: block.samples[name] for name in SIGNALS if name in block.samples}
    return SignalBlock(block.start_us, block.until_us, samples)
