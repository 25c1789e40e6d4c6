"""Finds a driver's adjustments in their confirmed trips."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from driveprint.apps.base import Frame, Label
from driveprint.apps.comfort.fitting import MOST_ADJUSTMENTS, fit_preference
from driveprint.apps.comfort.model import CONDITIONS, ComfortModel, columns_of, core_inputs
from driveprint.codec import Floats
from driveprint.recordings.trip import TripInfo

LEAST_ADJUSTMENTS = 5

_SETTLED_S = 3
"""A knob passes other positions on its way, so a setting counts once it has stood this long."""


class ComfortLearner:
    def __init__(self, signals: Sequence[str], neurons: int) -> None:
        self._signals = tuple(name for name in CONDITIONS if name in signals)
        self._columns = columns_of(signals)
        self._neurons = neurons
        self._trips: dict[str, dict[tuple[str, str], Floats]] = {}

    def begin(self, trip: TripInfo, labels: Sequence[Label]) -> "_Lesson":
        return _Lesson(labels, partial(self._learn, trip))

    def model(self) -> ComfortModel | None:
        drivers = {}
        for driver, trips in sorted(self._trips.items()):
            rows = np.concatenate([trips[when] for when in sorted(trips)])[-MOST_ADJUSTMENTS:]
            if len(rows) >= LEAST_ADJUSTMENTS:
                inputs, settings = core_inputs(rows, self._columns), rows[:, -1].astype(np.float64)
                drivers[driver] = fit_preference(inputs, settings, self._neurons)
        return ComfortModel(self._signals, drivers) if drivers else None

    def _learn(self, trip: TripInfo, adjustments: Floats) -> None:
        assert trip.driver is not None
        complete = adjustments[np.isfinite(adjustments[:, self._columns]).all(axis=1)]
        self._trips.setdefault(trip.driver, {})[trip.started_at or "", trip.id] = complete


class _Lesson:
    def __init__(self, labels: Sequence[Label], learn: Callable[[Floats], None]) -> None:
        self._labels = labels
        self._learn = learn
        self._ticks: list[int] = []
        self._rows: list[Floats] = []

    def push(self, frame: Frame) -> None:
        self._ticks += frame.ticks
        self._rows.append(frame.features)

    def finish(self) -> None:
        if not self._rows:
            return
        rows, seconds = np.concatenate(self._rows), np.array(self._ticks)
        settings = rows[:, -1]
        for label in self._labels:
            if not isinstance(label.value, str) and 0 <= label.value <= 1:
                settings[(label.start_s <= seconds) & (seconds < label.end_s)] = label.value
        # NaN differs from itself, so each second without a manual setting is a run of its own.
        starts = np.flatnonzero(np.diff(settings, prepend=np.nan) != 0)
        settled = starts[np.diff(starts, append=len(rows)) >= _SETTLED_S]
        self._learn(rows[settled])
