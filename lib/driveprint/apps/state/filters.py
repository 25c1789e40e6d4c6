"""From signals to the value of each cue's filter at each second.

Signals are held at 10 Hz, and become series with a value for each half second. Those are rounded to
whole numbers, so that a filter's sum is exact in whatever order it is added up.
"""

from collections.abc import Collection, Sequence

import numpy as np

from driveprint.apps.state.cues import SIGNALS, Filter
from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import extend, no_history
from driveprint.recordings.block_batch import BlockBatch
from driveprint.recordings.resampling import SampleAndHold
from driveprint.signals import CATALOGUE

OPEN_ROAD_S = 10.0
"""The time gap while no car is seen ahead."""

_SAMPLE_HZ = 10
_SAMPLES_PER_HALF = _SAMPLE_HZ // 2
_STEPS = 4096
"""Of a series' SI unit."""
_AVERAGED = ("acceleration_x", "acceleration_y", "yaw_rate", "steering_angle", "pedal", "turning")
_SAMPLED = (
    *("speed", "lane_offset", "road_type", "cruise_active"),
    *("time_gap", "over_limit", "kinetic_energy"),
)
"""These are slow, or have holes that a mean would widen."""


def _series_of(signals: dict[str, Floats]) -> dict[str, Floats]:
    """The signals, of which speed is one, and all that can be derived from them."""
    speed, series = signals["speed"], dict(signals)
    series["time_gap"] = np.fmin(signals.get("gap", np.nan) / np.maximum(speed, 3), OPEN_ROAD_S)
    series["kinetic_energy"] = speed * (speed / 2)
    if "yaw_rate" in signals:
        # Unlike a lateral accelerometer, this does not feel the road's camber or a slipping mount.
        series["turning"] = signals["yaw_rate"] * speed
    if "speed_limit" in signals:
        series["over_limit"] = speed - signals["speed_limit"]
    return series


class FilterBank:
    """Applies all filters with one matrix product. It follows only the signals that are given."""

    def __init__(self, filters: Sequence[Filter], given: Collection[str]) -> None:
        self._signals = [name for name in SIGNALS if name in given]
        self._hold = SampleAndHold([CATALOGUE[name] for name in self._signals], 1, _SAMPLE_HZ)
        possible = _series_of({name: np.empty(0) for name in given})
        self._series = [name for name in _AVERAGED + _SAMPLED if name in possible]
        self._averaged = sum(name in possible for name in _AVERAGED)
        self.works = np.array([own.series in possible for own in filters])
        """For each filter, whether the given signals feed it."""
        self._length = max(len(own.taps) for own in filters if own.series in possible)
        taps = np.zeros((self._length, len(self._series), len(filters)))
        for place, (series, own, _) in enumerate(filters):
            if series in possible:
                taps[-len(own) :, self._series.index(series), place] = own
        self._taps = taps.reshape(-1, len(filters))
        self._used = (self._taps != 0).astype(np.float32)
        divisors = np.array([own.divisor for own in filters]) * _STEPS * _SAMPLES_PER_HALF
        self._divisors = np.where(self.works, divisors, np.nan)
        halves = no_history(self._length - 2, len(self._series))
        self.start = record(held=self._hold.start, halves=halves)

    def taken_over(self, narrower: "FilterBank", old: State) -> State:
        """The state of a trip that a bank of fewer signals has followed so far."""
        state = self.start.copy()
        state["held"]["signals"][np.isin(self._signals, narrower._signals)] = old["held"]["signals"]
        known = np.isin(self._series, narrower._series)
        state["halves"][-len(old["halves"]) :, known] = old["halves"]
        return state

    def push(self, state: State, blocks: BlockBatch) -> Floats:
        """By trip, second and filter, in SI units; NaN where a filter reaches a missing sample."""
        held = self._hold.held(state["held"], *self._hold.latest(state["held"], blocks))
        halves = extend(state["halves"], self._halves(held.astype(np.float64)))
        windows = np.arange(0, 2 * blocks.tick_count, 2)[:, None] + np.arange(self._length)
        missing = np.isnan(halves)
        known, holes = (
            part.take(windows, axis=1).reshape(-1, len(self._taps))
            for part in (np.where(missing, 0, halves), missing.astype(np.float32))
        )
        values: Floats = known @ self._taps / self._divisors
        np.putmask(values, holes @ self._used > 0, np.nan)
        return values.reshape(len(state), blocks.tick_count, len(self.works))

    def _halves(self, held: Floats) -> Floats:
        """Each half second's sum of steps, by trip, half second and series."""
        series = _series_of(dict(zip(self._signals, held.transpose(1, 0, 2), strict=True)))
        steps = np.rint(np.array([series[name] for name in self._series]) * _STEPS)
        parts = steps.reshape(len(steps), len(held), -1, _SAMPLES_PER_HALF)
        halves: Floats = parts[..., -1] * _SAMPLES_PER_HALF
        halves[: self._averaged] = parts[: self._averaged].sum(axis=3)
        return halves.transpose(1, 2, 0)
