"""Learns each driver's preference from the adjustments in their confirmed trips."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import ConfirmedTrip, Label, newest_first, widely_shared
from driveprint.apps.comfort.fitting import MOST_ADJUSTMENTS, fit_preference
from driveprint.apps.comfort.model import REQUIRED, ComfortModel, Preference, columns_of
from driveprint.codec import Floats

LEAST_ADJUSTMENTS = 5
SETTLED_S = 3
"""A knob passes other positions on its way, so a setting counts once it has stood this long."""

_REQUIRED_COLUMNS = columns_of(REQUIRED)


def adjustments_in(features: Floats, labels: Sequence[Label]) -> Floats:
    """A trip's summary: the feature row in which each manual setting began."""
    rows, seconds = features.copy(), np.arange(len(features))
    settings = rows[:, -1]
    for label in labels:
        if not isinstance(label.value, str) and 0 <= label.value <= 1:
            settings[label.covers(seconds)] = label.value
    # NaN differs from itself, so each second without a manual setting is a run of its own.
    starts = np.flatnonzero(np.diff(settings, prepend=np.nan) != 0)
    return complete(rows[starts[np.diff(starts, append=len(rows)) >= SETTLED_S]], _REQUIRED_COLUMNS)


def complete(rows: Floats, columns: list[int]) -> Floats:
    """The rows that have a value in all of `columns`."""
    return rows[np.isfinite(rows[:, columns]).all(axis=1)]


class ComfortLearner:
    """Reads only each driver's latest `MOST_ADJUSTMENTS`, however long their history is."""

    def __init__(self, signals: Sequence[str], neurons: int) -> None:
        self._columns = columns_of(signals)
        self._neurons = neurons
        self._trips: dict[str, list[ConfirmedTrip[Floats]]] = defaultdict(list)

    def add(self, trip: ConfirmedTrip[Floats]) -> None:
        assert trip.info.driver is not None
        self._trips[trip.info.driver].append(trip)

    def model(self) -> ComfortModel | None:
        fitted = ((driver, self._fit(trips)) for driver, trips in sorted(self._trips.items()))
        drivers = {driver: preference for driver, preference in fitted if preference}
        return ComfortModel(drivers) if drivers else None

    def _fit(self, trips: Sequence[ConfirmedTrip[Floats]]) -> Preference | None:
        summaries, count = [], 0
        for trip in newest_first(trips):
            if len(trip.summary):
                summaries.append(trip.summary)
            if (count := count + len(trip.summary)) >= MOST_ADJUSTMENTS:
                break
        if count < LEAST_ADJUSTMENTS:
            return None
        had = [np.flatnonzero(np.isfinite(rows).any(axis=0)).tolist() for rows in summaries]
        rows = np.concatenate(summaries[::-1])[-MOST_ADJUSTMENTS:]
        for columns in (widely_shared(self._columns, had), _REQUIRED_COLUMNS):
            if len(usable := complete(rows, columns)) >= LEAST_ADJUSTMENTS:
                return fit_preference(usable, columns, self._neurons)
        return None
