"""The identity app's row of features for each second, and how a model reads it.

A row has the same columns for each control that the trip records: the core's inputs, then the
window percentiles of the level and of its change. A model reads only the controls it was fitted on.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.controls import (
    CONTROLS,
    INPUTS_PER_CONTROL,
    STANDSTILL_LEVEL,
    ControlInputs,
)
from driveprint.features.window_statistics import PERCENTILES, WindowPercentiles
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo

RATE_HZ = 1
_SERIES_PER_CONTROL = 2
STATISTICS_PER_CONTROL = _SERIES_PER_CONTROL * len(PERCENTILES)
_COLUMNS_PER_CONTROL = INPUTS_PER_CONTROL + STATISTICS_PER_CONTROL


def controls_among(signals: Collection[str]) -> list[str]:
    return [name for name in CONTROLS if name in signals]


def effective_rates_hz(trip: TripInfo, signals: Sequence[str]) -> tuple[float, ...]:
    """How often each signal is new to the features, which cannot tell faster rates apart."""
    return tuple(float(min(trip.signals[name].rate_hz, RATE_HZ)) for name in signals)


class IdentityExtractor:
    def __init__(self, trip: TripInfo) -> None:
        controls = controls_among(trip.signals)
        self._width = len(controls) * _COLUMNS_PER_CONTROL
        self._resampler = Resampler(controls, RATE_HZ)
        self._inputs = ControlInputs(controls)
        self._statistics = WindowPercentiles(len(controls) * _SERIES_PER_CONTROL)

    def push(self, block: SignalBlock) -> Floats:
        rows = self._resampler.push(block)
        if not (seconds := len(rows)):
            return np.empty((0, self._width), dtype=np.float32)
        inputs = self._inputs.push(rows)
        statistics = self._statistics.push(inputs[..., :_SERIES_PER_CONTROL].reshape(seconds, -1))
        statistics = statistics.reshape(seconds, -1, STATISTICS_PER_CONTROL)
        return np.concatenate((inputs, statistics), axis=2).reshape(seconds, self._width)


class Seconds(NamedTuple):
    """A frame as one model sees it."""

    missing: NDArray[np.bool_]
    """For each second and each of the model's signals."""
    telling: NDArray[np.bool_]
    """The seconds that count: the car moves, and no feature is missing."""
    inputs: NDArray[np.int16]
    statistics: Floats
    """Like `inputs`, a row for each telling second."""


class FeatureReader:
    """Picks `signals`, of which the first is a speed, out of the features of `trip`."""

    def __init__(self, trip: TripInfo, signals: Sequence[str]) -> None:
        recorded = controls_among(trip.signals)
        self._places = [recorded.index(name) for name in signals]

    def read(self, features: Floats) -> Seconds:
        controls = features.reshape(len(features), -1, _COLUMNS_PER_CONTROL)[:, self._places]
        levels = controls[..., 0]
        telling = (levels[:, 0] >= STANDSTILL_LEVEL) & ~np.isnan(controls).any(axis=(1, 2))
        inputs = controls[telling, :, :INPUTS_PER_CONTROL]
        statistics = controls[telling, :, INPUTS_PER_CONTROL:]
        return Seconds(np.isnan(levels), telling, _flat(inputs).astype(np.int16), _flat(statistics))


def _flat(controls: Floats) -> Floats:
    seconds, signals, columns = controls.shape
    return controls.reshape(seconds, signals * columns)
