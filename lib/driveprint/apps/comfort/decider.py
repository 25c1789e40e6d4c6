"""Says each second how much air to recirculate."""

from math import isnan

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Decision, Frame, Query
from driveprint.apps.batched_decider import BatchedDecider, Call, Task, joined, parted
from driveprint.apps.comfort.adaptation import ComfortAdaptation
from driveprint.apps.comfort.learner import LEAST_ADJUSTMENTS
from driveprint.apps.comfort.model import CONDITIONS, ComfortModel, Preference, core_inputs
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, CurrentDriver, Occupant
from driveprint.codec import Floats
from driveprint.recordings.trip import TripInfo

_NAMES = list(CONDITIONS)


def verdict(
    status: str, reason: str | None, recirculation: float | None = None, driver: str | None = None
) -> Decision:
    return {"status": status, "recirculation": recirculation, "driver": driver, "reason": reason}


_LATE = verdict("undecided", CORE_IS_LATE)


class ComfortDecider(BatchedDecider):
    def __init__(self, trip: TripInfo, model: ComfortModel | None, neurons: int) -> None:
        self._current = CurrentDriver(trip.driver)
        self._stored = model.drivers if model else {}
        self._neurons = neurons
        self._occupant = Occupant(None, 0)
        self._adaptation = ComfortAdaptation(None, neurons)

    def task(self, frame: Frame) -> Task[list[Decision]]:
        decisions: list[Decision] = []
        asked: dict[tuple[Preference, str | None], list[int]] = {}
        rows = zip(frame.features.tolist(), self._current.occupants(frame), strict=True)
        for place, (row, occupant) in enumerate(rows):
            if occupant is not self._occupant:
                self._seat(occupant)
            self._adaptation.observe(row)
            preference = self._adaptation.preference
            decision = _without_the_core(row, occupant.name, preference)
            if decision is None and preference is not None:
                asked.setdefault((preference, occupant.name), []).append(place)
            decisions.append(decision or _LATE)
        queries = []
        for (preference, _), places in asked.items():
            inputs = yield Call(_inputs, tuple(preference.columns), frame.features.take(places, 0))
            queries.append(Query(preference.model.network, inputs))
        answers = (yield queries) if queries else ()
        for ((preference, name), places), answer in zip(asked.items(), answers, strict=True):
            if answer is not None:
                status = "learned" if name else "personal"
                for place, share in zip(places, preference.recirculation(answer), strict=True):
                    decisions[place] = verdict(status, None, share, name)
        return decisions

    def _seat(self, occupant: Occupant) -> None:
        stored = self._stored.get(occupant.name or "")
        if occupant.turn != self._occupant.turn:
            self._adaptation = ComfortAdaptation(stored, self._neurons)
        elif stored is not self._adaptation.stored:
            self._adaptation.start_from(stored)
        self._occupant = occupant


def _inputs(columns: tuple[int, ...], trips: list[Floats]) -> list[NDArray[np.int16]]:
    return parted(core_inputs(joined(trips), list(columns)), list(map(len, trips)))


def _without_the_core(
    row: list[float], driver: str | None, preference: Preference | None
) -> Decision | None:
    """The decision of a second that needs no network; otherwise None."""
    if not isnan(setting := row[-1]):
        return verdict("manual", None, round(setting, 3))
    if preference is None:
        if driver is None:
            return verdict("undecided", UNKNOWN_DRIVER)
        reason = f"fewer than {LEAST_ADJUSTMENTS} of this driver's adjustments are known"
        return verdict("learning", reason, driver=driver)
    if missing := [_NAMES[column] for column in preference.columns if isnan(row[column])]:
        return verdict("undecided", "lacks " + ", ".join(missing))
    return None
