"""The state app's row of features for each second.

A row holds each cue's mean over each window, then the columns from `SPEED` to `EVENTS`. Samples
are rounded to whole numbers before anything is added up, so no sum depends on the blocks.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import (
    CUES,
    INTERMITTENT,
    MOVED_BY_CRUISE,
    SIGNALS,
    UNIT,
    WINDOWS_S,
    column,
    mean,
)
from driveprint.apps.state.events import EVENT_FILTERS, event_bits, usable_sensors
from driveprint.apps.state.filters import OPEN_ROAD_S, FilterBank
from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import accumulate, extend
from driveprint.recordings.block_batch import BatchedExtractor, BlockBatch, Packed
from driveprint.recordings.trip import TripInfo
from driveprint.signals import STANDSTILL_SPEED

RATE_HZ = 1
INPUTS = len(CUES) * len(WINDOWS_S)
SPEED, MEAN_SPEED, ROAD, SEEN, EVENTS = range(INPUTS, INPUTS + 5)
"""The speed now and over the longest window, in cm/s; the road type; and two sets of bits."""
NO_SPEED, NO_SIGNAL = -1, -2
"""In place of a speed, when it is missing and when everything else is too."""
MOVING = round(100 * STANDSTILL_SPEED)

Rows = NDArray[np.int16]

_RAMP_STEPS = 1024
_INPUT_GAIN = 12 * UNIT
_PRIOR_S = 3
"""A window starts out as if it held this many typical seconds."""
_BEND_RAD_S = 0.02
_ROAD_SPEEDS = np.array([60, 100]) * 100 / 3.6
"""Without a map, these part a town from a secondary road, and that from a motorway."""

_ONE_SECOND = 1 << 20
"""A window's total counts its seconds in these, and the sum of its ramp in the bits below."""

_FILTERS = (*(cue.filter for cue in CUES), mean("cruise_active"), *EVENT_FILTERS)
_SPEED_CUE, _BEND_CUE, _GAP_CUE, _ROAD_CUE = (
    column(n, WINDOWS_S[0]) for n in ("speed", "bend", "tailgating", "road")
)
_CM_S_PER_STEP = 100 * CUES[_SPEED_CUE].high / _RAMP_STEPS
_WINDOW_STARTS = WINDOWS_S[-1] - np.array(WINDOWS_S)
_LEADER_BIT = 1 << INTERMITTENT.index("gap")


def driven(rows: Rows) -> NDArray[np.bool_]:
    """Which seconds can be judged: those in which the car moves, or its speed is unknown."""
    speeds = rows[:, SPEED]
    known: NDArray[np.bool_] = (speeds == NO_SPEED) | (speeds >= MOVING)
    return known


class _StateKernel:
    """Works only on the cues that some signals give. The others stay at 0, their typical value."""

    rate_hz, signals = RATE_HZ, SIGNALS

    def __init__(self, given: frozenset[str]) -> None:
        self.lacking = frozenset(SIGNALS) - given
        self._bank = FilterBank(_FILTERS, given)
        # The speed is always given, so its cue keeps its place.
        self._cues = np.flatnonzero(self._bank.works[: len(CUES)])
        self._inputs = (len(CUES) * np.arange(len(WINDOWS_S))[:, None] + self._cues).ravel()
        cues = [CUES[place] for place in self._cues]
        self._low, high, typical = np.array([(c.low, c.high, c.typical) for c in cues]).T
        self._range = high - self._low
        self._prior, self._centre = _PRIOR_S * _RAMP_STEPS * typical, np.sqrt(typical)
        self._unsigned = np.array([not cue.signed for cue in cues])
        self._on_straights = np.array([cue.on_straights for cue in cues])
        self._moved_by_cruise = np.array([cue.source in MOVED_BY_CRUISE for cue in cues])
        sources = [cue.source for cue in cues]
        self._steady = np.flatnonzero([name not in ("gap", "road_type") for name in sources])
        coming_and_going = [name for name in INTERMITTENT if name in sources and name != "gap"]
        self._seen_cues = np.array([sources.index(name) for name in coming_and_going], np.intp)
        self._seen_bits = 1 << np.array([INTERMITTENT.index(n) for n in coming_and_going], np.intp)

    def start(self, sensors: Sequence[bool]) -> State:
        # They may wrap around, which leaves their differences right.
        totals = np.zeros((WINDOWS_S[-1], len(self._cues)), np.int32)
        return record(bank=self._bank.start, totals=totals, sensors=sensors, saw_leader=False)

    def taken_over(self, narrower: "_StateKernel", old: State) -> State:
        """A trip's state, as if this kernel had followed it while its other signals were silent."""
        state = self.start(old["sensors"].tolist())
        state["bank"] = self._bank.taken_over(narrower._bank, old["bank"])
        state["totals"][:, np.isin(self._cues, narrower._cues)] = old["totals"]
        state["saw_leader"] = old["saw_leader"]
        return state

    def push(self, state: State, blocks: BlockBatch) -> Rows:
        filtered = self._bank.push(state["bank"], blocks)
        rows = np.zeros((*filtered.shape[:2], EVENTS + 1), np.int16)
        if not blocks.tick_count:
            return rows
        values, speeds = filtered.take(self._cues, axis=2), filtered[..., _SPEED_CUE]
        missing = np.isnan(values)
        silent = missing[..., self._steady].all(axis=2)
        moving = ~(silent | (speeds < STANDSTILL_SPEED))
        in_bend = np.abs(filtered[..., _BEND_CUE, None]) > _BEND_RAD_S
        cruising = filtered[..., len(CUES), None] > 0
        counted = moving[..., None] & ~(
            missing | in_bend & self._on_straights | cruising & self._moved_by_cruise
        )
        sums, counts = self._windowed(state["totals"], values, counted)
        means = (sums + self._prior) / ((counts + _PRIOR_S) * _RAMP_STEPS)

        inputs = np.rint((np.sqrt(means) - self._centre) * _INPUT_GAIN)
        rows[..., self._inputs] = inputs.reshape(*speeds.shape, -1)
        rows[..., SPEED] = np.fmax(100 * speeds, np.where(silent, NO_SIGNAL, NO_SPEED))
        timed = counts[..., -1, _SPEED_CUE]
        mean_speeds = sums[..., -1, _SPEED_CUE] / np.maximum(timed, 1) * _CM_S_PER_STEP
        rows[..., MEAN_SPEED] = np.where(timed, mean_speeds, NO_SPEED)
        mapped, guessed = filtered[..., _ROAD_CUE], _ROAD_SPEEDS.searchsorted(mean_speeds)
        rows[..., ROAD] = np.where(np.isnan(mapped), guessed, mapped)
        # A gap sensor that has seen a car counts even on an empty road.
        led = accumulate(np.logical_or, state["saw_leader"], filtered[..., _GAP_CUE] < OPEN_ROAD_S)
        lately = counts[..., -1, self._seen_cues] > 0
        rows[..., SEEN] = lately @ self._seen_bits + led * _LEADER_BIT
        rows[..., EVENTS] = event_bits(state["sensors"], filtered[..., len(CUES) + 1 :]) * moving
        return rows

    def _windowed(
        self, history: NDArray[np.int32], values: Floats, counted: NDArray[np.bool_]
    ) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The ramps' sums and how many seconds they hold, by trip, second, window and cue."""
        ramps = (np.where(self._unsigned, np.abs(values), values) - self._low) / self._range
        steps = np.rint(np.fmin(np.fmax(ramps, 0), 1) * _RAMP_STEPS).astype(np.int32)
        latest = ((steps + _ONE_SECOND) * counted).cumsum(axis=1, dtype=np.int32) + history[:, -1:]
        earlier = np.arange(latest.shape[1])[:, None] + _WINDOW_STARTS
        windows = latest[:, :, None] - extend(history, latest).take(earlier, axis=1)
        return windows & (_ONE_SECOND - 1), windows // _ONE_SECOND


_kernel = cache(_StateKernel)


class StateExtractor(BatchedExtractor[_StateKernel]):
    """Turns blocks of signals into a row of features for each second."""

    def __init__(self, trip: TripInfo) -> None:
        kernel = _kernel(frozenset(SIGNALS).intersection(trip.signals) | {"speed"})
        super().__init__(kernel, kernel.start(usable_sensors(trip)))

    def prepare(self, parts: Sequence[Packed]) -> None:
        """A live source may bring a signal that it did not know of when the trip began."""
        for part in parts:
            if not self.kernel.lacking.isdisjoint(part.signals):
                wider = _kernel(frozenset(SIGNALS) - self.kernel.lacking.difference(part.signals))
                super().__init__(wider, wider.taken_over(self.kernel, self.state))
