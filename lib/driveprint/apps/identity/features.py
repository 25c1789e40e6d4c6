"""The identity app's features: the controls each second, and the inputs that a model makes of them.

A row has a column for each of `trip_controls`, and then whether cruise control is on. A model reads
only the controls that it was fitted on, at the rate that it was fitted on.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.gearing import NO_GEAR, NO_RATIOS, gear_bins
from driveprint.batching import Batched, Stacked, State, record
from driveprint.codec import Floats
from driveprint.features.controls import CONTROLS, JITTERS, SPEEDS, ControlInputs, speed_level
from driveprint.features.cruise_control import CruiseDetector
from driveprint.features.interpolation import Column, Downsampler, Interpolator, delay_of
from driveprint.features.stuck_controls import StuckControls
from driveprint.learning.network import ACTIVATION_BITS, HiddenLayer
from driveprint.recordings.block_batch import BatchedExtractor, BlockBatch
from driveprint.recordings.trip import TripInfo
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

RATE_HZ = 1
STEP_S = 8
"""Evidence comes in steps of this many usable seconds."""
STEP_SCALE = STEP_S << ACTIVATION_BITS
"""A step's sum of activations, divided by this, is the mean of sigmoid - 1/2."""
WINDOW_STEPS = 4
WINDOW_S = WINDOW_STEPS * STEP_S
"""Models are fitted on the mean activations of windows of this length."""
_BAND_EDGES = STEP_S * np.array([speed_level(speed) for speed in (3, 6, 9, 12, 16, 21, 27)])
BANDS = len(_BAND_EDGES) + 1
"""A step's speed band stands for its kind of road, from a car park to a motorway."""
ALIKE_PERIODS = 1.25
"""Loggers whose sampling periods differ by less than this factor give the same features."""
REPORTED_CRUISE, NOTICED_CRUISE = 1, 2

_MOST_CONTROLS = 8
"""More would leave too few neurons for each."""
_LEAST_JITTER_HZ = 1.8
_LEAST_HEADING_SPEED = 4
"""Below it, GPS has no heading and so no yaw rate. The other controls must still count there."""
_UNKNOWN_PERIOD_S = 3
"""A live OBD-II adapter does not know its rate when a trip starts."""
_CHUNK_S = 8 * STEP_S
"""So many seconds' activations stay in the processor's cache."""


def trip_controls(trip: TripInfo) -> dict[str, float]:
    """A trip's controls, each with its sampling period in seconds, of at least 1.

    The catalogue's come first, then those that the user declared, then the jitters.
    """
    origins = trip.signals
    own = sorted(name for name, origin in origins.items() if origin.signal(name).control)
    recorded = [name for name in CONTROLS if name in origins and name not in JITTERS] + own
    periods_s = {name: max(1 / (origins[name].rate_hz or RATE_HZ), 1) for name in recorded}
    fast = [name for name in recorded if origins[name].rate_hz >= _LEAST_JITTER_HZ]
    return periods_s | {jitter: 1 for jitter, name in JITTERS.items() if name in fast}


def model_signals(controls: Collection[str]) -> tuple[str, ...]:
    """One speed, the user's own controls, then the most useful others. Empty without a speed."""
    speeds = [name for name in SPEEDS if name in controls]
    others = sorted(name for name in controls if name not in CATALOGUE and name not in CONTROLS)
    others += [name for name in CONTROLS if name in controls and name not in SPEEDS]
    return (speeds[0], *others)[:_MOST_CONTROLS] if speeds else ()


class _ExtractorKernel:
    rate_hz = RATE_HZ

    def __init__(self, signals: tuple[str, ...], units: tuple[float, ...]) -> None:
        """`signals` are the interpolator's, and begin with a recorded control for each unit."""
        self.signals = signals
        self._interpolator = Interpolator(signals)
        self._units, self._recorded = np.array(units), len(units)
        recorded = signals[: len(units)]
        twice_more = [name for name in signals[len(units) :] if name != "cruise_active"]
        self._jittery = [recorded.index(name) for name in twice_more[: len(twice_more) // 2]]
        self._yaw = recorded.index("yaw_rate") if "yaw_rate" in recorded else None
        self._cruise = None if "cruise_active" in signals else CruiseDetector(recorded)
        # A speed and a brake switch alone often repeat, however quick the logger.
        lively = any(name not in (*SPEEDS, "brake") for name in recorded)
        self._stuck = StuckControls(recorded, lively=lively)

    def start(self, columns: Sequence[Column]) -> State:
        cruise = self._cruise.start if self._cruise else False
        return record(samples=Interpolator.start(columns), cruise=cruise, stuck=self._stuck.start)

    def push(self, state: State, blocks: BlockBatch) -> NDArray[np.float32]:
        rows = self._interpolator.push(state["samples"], blocks)
        recorded, jitters = self._recorded, len(self._jittery)
        features = np.empty((*rows.shape[:2], recorded + jitters + 1), np.float32)
        if not blocks.tick_count:
            return features
        now = rows[..., :recorded] / self._units
        if self._cruise:
            features[..., -1] = self._cruise.push(state["cruise"], now) * NOTICED_CRUISE
        else:
            features[..., -1] = (rows[..., -1] > 0) * REPORTED_CRUISE
        now = self._stuck.blank(state["stuck"], np.where(features[..., -1:] > 0, np.nan, now))
        if self._yaw is not None:
            yaw_rates = now[..., self._yaw]
            yaw_rates[np.isnan(yaw_rates) & (now[..., 0] < _LEAST_HEADING_SPEED)] = 0
        features[..., :recorded] = now
        if jitters:
            earlier = rows[..., recorded : recorded + 2 * jitters]
            halfway, before = earlier[..., :jitters], earlier[..., jitters:]
            travel = np.abs(now[..., self._jittery] - halfway) + np.abs(halfway - before)
            features[..., recorded:-1] = travel / 2
        return features


_extractor_kernel = lru_cache(maxsize=1024)(_ExtractorKernel)


class IdentityExtractor(BatchedExtractor[_ExtractorKernel]):
    """Interpolates the controls, with NaN while one is stuck or cruise control is on."""

    def __init__(self, trip: TripInfo) -> None:
        controls = trip_controls(trip)
        recorded = [name for name in controls if name not in JITTERS]
        jittery = [JITTERS[name] for name in controls if name in JITTERS]
        columns = [
            Column(name, controls[name] if trip.signals[name].rate_hz else _UNKNOWN_PERIOD_S)
            for name in recorded
        ]
        columns += [Column(name, 1, earlier_s) for earlier_s in (0.5, 1) for name in jittery]
        if "cruise_active" in trip.signals:
            columns.append(Column("cruise_active", 1))
        self.delay_s = delay_of(columns)
        declared = (trip.signals[name].declared for name in recorded)
        units = tuple(max(-own.low, own.high) if own else 1.0 for own in declared)
        kernel = _extractor_kernel(tuple(column.signal for column in columns), units)
        super().__init__(kernel, kernel.start(columns))


class Seconds(NamedTuple):
    """Rows of features as one model sees them. Those of a batch have the trip as first axis."""

    inputs: Floats
    """The network's inputs. The first column is the speed's level."""
    gear_bins: NDArray[np.int16]
    moving: NDArray[np.bool_]
    """Under cruise control too, but not while the speed is missing."""
    cruise: Floats
    """0, `REPORTED_CRUISE` or `NOTICED_CRUISE`."""
    usable: NDArray[np.bool_]
    """Whether a person drives, the car moves, and no input is missing."""

    def usable_inputs(self) -> NDArray[np.int16]:
        return self.inputs[self.usable].astype(np.int16)


class _ReaderKernel:
    def __init__(self, controls: tuple[str, ...], signals: tuple[str, ...], delay_s: int) -> None:
        self._columns = np.array([*map(controls.index, signals), len(controls)])
        self._downsampler = Downsampler(len(self._columns), delay_s) if delay_s else None
        self._inputs = ControlInputs(signals)
        self._engine = signals.index("engine_speed") if "engine_speed" in signals else None

    def start(self, periods_s: Sequence[float]) -> State:
        slower = self._downsampler.start([*periods_s, 1]) if self._downsampler else False
        return record(slower=slower, inputs=self._inputs.start, ratios=NO_RATIOS)

    def read(self, state: State, features: Floats) -> Seconds:
        rows: Floats = features.take(self._columns, axis=2).astype(np.float64)
        if self._downsampler:
            rows = self._downsampler.push(state["slower"], rows)
        speeds, cruise = rows[..., 0], np.fmax(rows[..., -1], 0)
        inputs = self._inputs.push(state["inputs"], rows[..., :-1]).reshape(*speeds.shape, -1)
        if self._engine is None:
            bins = np.full(speeds.shape, NO_GEAR, np.int16)
        else:
            bins = gear_bins(state["ratios"], speeds, rows[..., self._engine])
        driven = speeds >= STANDSTILL_SPEED
        usable = driven & ~np.isnan(inputs.sum(axis=2))
        return Seconds(inputs, bins, driven | (cruise > 0), cruise, usable)


_reader_kernel = lru_cache(maxsize=1024)(_ReaderKernel)


class FeatureReader(Batched[_ReaderKernel]):
    """Follows a trip's features, and makes a model's inputs."""

    def __init__(self, trip: TripInfo, periods_s: Mapping[str, float]) -> None:
        """`periods_s` has the model's signals, a speed first, and the period of each."""
        own = trip_controls(trip)
        slower = [s if s > ALIKE_PERIODS * own[name] else 1 for name, s in periods_s.items()]
        self.delay_s = ceil(max(slower)) if max(slower) > 1 else 0
        kernel = _reader_kernel(tuple(own), tuple(periods_s), self.delay_s)
        super().__init__(kernel, kernel.start(slower))

    def read(self, features: Floats) -> Seconds:
        return Seconds._make(part[0] for part in read_together([self], features[None]))


def read_together(readers: Sequence[FeatureReader], features: Floats) -> Seconds:
    """For readers that share a kernel. `features` is indexed by trip, second and column."""
    with Stacked(readers) as state:
        return readers[0].kernel.read(state, features)


class Steps(NamedTuple):
    """Usable seconds in groups of `STEP_S`, with a row for each group."""

    bands: NDArray[np.intp]
    activations: NDArray[np.integer]
    """The sum of each neuron's."""
    gear_bins: NDArray[np.int16]

    @classmethod
    def of(
        cls, inputs: NDArray[np.int16], gear_bins: NDArray[np.int16], layer: HiddenLayer
    ) -> "Steps":
        """Seconds that are left over at the end are ignored."""
        whole = whole_steps(inputs)
        chunks = np.split(whole, range(_CHUNK_S, len(whole), _CHUNK_S))
        sums = np.concatenate([step_sums(layer.activate(chunk), np.int16) for chunk in chunks])
        return cls(speed_bands(whole), sums, whole_steps(gear_bins).reshape(-1, STEP_S))

    @property
    def driving_s(self) -> int:
        return len(self.bands) * STEP_S


def whole_steps(seconds: NDArray[np.int16]) -> NDArray[np.int16]:
    """As many rows as make whole steps."""
    return seconds[: len(seconds) - len(seconds) % STEP_S]


def speed_bands(inputs: NDArray[np.int16]) -> NDArray[np.intp]:
    """Each step's band, from the inputs of whole steps."""
    return np.asarray(_BAND_EDGES.searchsorted(inputs[:, 0].reshape(-1, STEP_S).sum(axis=1)))


def step_sums(seconds: NDArray[np.integer], dtype: type[np.integer]) -> NDArray[np.integer]:
    sums: NDArray[np.integer] = seconds.reshape(-1, STEP_S, seconds.shape[1]).sum(1, dtype)
    return sums


def window_means(
    trips: Sequence[NDArray[Any]], hop: int, length: int = WINDOW_STEPS
) -> NDArray[np.float32]:
    """The mean activations of each run of `length` steps, with one starting every `hop` steps."""
    windows = []
    for steps in trips:
        count = max(len(steps) - length + 1, 0)
        windows.append(steps[:count:hop].astype(np.float32))
        for later in range(1, length):
            windows[-1] += steps[later : later + count : hop]
    return np.concatenate(windows) / np.float32(length * STEP_SCALE)
