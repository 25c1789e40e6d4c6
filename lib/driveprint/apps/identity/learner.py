"""Learns each driver chunk by chunk, into sums that are exact in any order."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from driveprint.apps.base import Frame, Label, Lesson
from driveprint.apps.identity.features import (
    STATISTICS_PER_CONTROL,
    FeatureReader,
    effective_rates_hz,
)
from driveprint.apps.identity.fitting import EXAMPLE_S, DriverSums, fit
from driveprint.apps.identity.model import IdentityModel, hidden_layer
from driveprint.features.controls import INPUTS_PER_CONTROL
from driveprint.learning.network import HiddenLayer
from driveprint.learning.normal_equations import NormalEquations
from driveprint.recordings.trip import TripInfo

_STEP_S = 16
"""An example starts this often; closer ones would be near copies of each other."""
_STEPS_PER_EXAMPLE = EXAMPLE_S // _STEP_S
_CHUNK_S = 512
"""Adding to the sums costs much the same for one example as for dozens."""


class IdentityLearner:
    def __init__(self, signals: tuple[str, ...], neurons: int, ridge: float, seed: int) -> None:
        self._signals = signals
        self._ridge = ridge
        self._hidden = hidden_layer(len(signals) * INPUTS_PER_CONTROL, neurons, seed)
        self._width = neurons + len(signals) * STATISTICS_PER_CONTROL
        self._drivers: dict[str, DriverSums] = defaultdict(partial(DriverSums, self._width))

    def begin(self, trip: TripInfo, labels: Sequence[Label]) -> Lesson:
        has_signals = self._signals and all(name in trip.signals for name in self._signals)
        if trip.driver is None or not has_signals:
            return _EmptyLesson()
        deliver = partial(self._add, trip.driver, effective_rates_hz(trip, self._signals))
        return _TripLesson(FeatureReader(trip, self._signals), self._hidden, self._width, deliver)

    def _add(self, driver: str, rates_hz: tuple[float, ...], trip: NormalEquations) -> None:
        if trip.count:
            self._drivers[driver].add(trip, rates_hz)

    def model(self) -> IdentityModel | None:
        if not self._drivers:
            return None
        return fit(self._drivers, self._signals, self._hidden, self._ridge)


class _TripLesson:
    """An example is the sum of the activations and statistics of `EXAMPLE_S` telling seconds."""

    def __init__(
        self,
        reader: FeatureReader,
        hidden: HiddenLayer,
        width: int,
        deliver: Callable[[NormalEquations], None],
    ) -> None:
        self._reader = reader
        self._hidden = hidden
        self._deliver = deliver
        self._sums = NormalEquations.empty(width)
        self._waiting = [np.empty((0, width), dtype=np.int16)]
        self._waiting_s = 0

    def push(self, frame: Frame) -> None:
        seconds = self._reader.read(frame.features)
        if not len(seconds.inputs):
            return
        activations = self._hidden.activate(seconds.inputs)
        self._waiting.append(np.hstack((activations, seconds.statistics.astype(np.int16))))
        self._waiting_s += len(activations)
        if self._waiting_s >= _CHUNK_S:
            self._add_waiting()

    def finish(self) -> None:
        self._add_waiting()
        self._deliver(self._sums)

    def _add_waiting(self) -> None:
        if self._waiting_s < EXAMPLE_S:
            return
        rows = np.concatenate(self._waiting)
        whole_steps = rows[: len(rows) - len(rows) % _STEP_S].reshape(-1, _STEP_S, rows.shape[1])
        steps = whole_steps.sum(axis=1, dtype=np.int32)
        examples = sliding_window_view(steps, _STEPS_PER_EXAMPLE, axis=0)
        self._sums.add(examples.sum(axis=2))
        self._waiting = [rows[len(examples) * _STEP_S :]]
        self._waiting_s = len(self._waiting[0])


class _EmptyLesson:
    """For a trip that names no driver, or lacks the learner's signals."""

    def push(self, frame: Frame) -> None:
        pass

    def finish(self) -> None:
        pass
