"""Finds a driver's adjustments in their confirmed trips."""

from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import ConfirmedTrip, Label
from driveprint.apps.comfort.fitting import MOST_ADJUSTMENTS, fit_preference
from driveprint.apps.comfort.model import CONDITIONS, ComfortModel, columns_of, core_inputs
from driveprint.codec import Floats

LEAST_ADJUSTMENTS = 5

_SETTLED_S = 3
"""A knob passes other positions on its way, so a setting counts once it has stood this long."""


class ComfortLearner:
    def __init__(self, signals: Sequence[str], neurons: int) -> None:
        self._signals = tuple(name for name in CONDITIONS if name in signals)
        self._columns = columns_of(signals)
        self._neurons = neurons
        self._trips: dict[str, dict[tuple[str, str], Floats]] = {}

    def model(self) -> ComfortModel | None:
        drivers = {}
        for driver, trips in sorted(self._trips.items()):
            rows = np.concatenate([trips[when] for when in sorted(trips)])[-MOST_ADJUSTMENTS:]
            if len(rows) >= LEAST_ADJUSTMENTS:
                inputs, settings = core_inputs(rows, self._columns), rows[:, -1].astype(np.float64)
                drivers[driver] = fit_preference(inputs, settings, self._neurons)
        return ComfortModel(self._signals, drivers) if drivers else None

    def add(self, confirmed: ConfirmedTrip[Floats]) -> None:
        trip = confirmed.info
        assert trip.driver is not None
        adjustments = _adjustments(confirmed.summary.copy(), confirmed.labels)
        complete = adjustments[np.isfinite(adjustments[:, self._columns]).all(axis=1)]
        self._trips.setdefault(trip.driver, {})[trip.started_at or "", trip.id] = complete


def _adjustments(rows: Floats, labels: Sequence[Label]) -> Floats:
    """The row in which each manual setting began."""
    seconds = np.arange(len(rows))
    settings = rows[:, -1]
    for label in labels:
        if not isinstance(label.value, str) and 0 <= label.value <= 1:
            settings[label.covers(seconds)] = label.value
    # NaN differs from itself, so each second without a manual setting is a run of its own.
    starts = np.flatnonzero(np.diff(settings, prepend=np.nan) != 0)
    return rows[starts[np.diff(starts, append=len(rows)) >= _SETTLED_S]]
