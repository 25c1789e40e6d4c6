"""Says each second how much air to recirculate."""

from collections.abc import Sequence
from math import isnan

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.comfort.adaptation import ComfortAdaptation
from driveprint.apps.comfort.learner import LEAST_ADJUSTMENTS
from driveprint.apps.comfort.model import CONDITIONS, ComfortModel, Preference
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, CurrentDriver, Occupant
from driveprint.recordings.trip import TripInfo

_NAMES = list(CONDITIONS)


def verdict(
    status: str, reason: str | None, recirculation: float | None = None, driver: str | None = None
) -> Decision:
    return {"status": status, "recirculation": recirculation, "driver": driver, "reason": reason}


class ComfortDecider(Decider):
    def __init__(self, trip: TripInfo, model: ComfortModel | None, neurons: int) -> None:
        self._current = CurrentDriver(trip.driver)
        self._stored = model.drivers if model else {}
        self._neurons = neurons
        self._occupant = Occupant(None, 0)
        self._adaptation = ComfortAdaptation(None, neurons)
        self._decisions: list[Decision] = []
        self._asked: dict[tuple[Preference, str | None], list[int]] = {}

    def ask(self, frame: Frame) -> list[Query]:
        self._decisions, self._asked = [], {}
        rows = zip(frame.features.tolist(), self._current.occupants(frame), strict=True)
        for place, (row, occupant) in enumerate(rows):
            if occupant is not self._occupant:
                self._seat(occupant)
            self._adaptation.observe(row)
            preference = self._adaptation.preference
            decision = _without_the_core(row, occupant.name, preference)
            if decision is None and preference is not None:
                self._asked.setdefault((preference, occupant.name), []).append(place)
            self._decisions.append(decision or verdict("undecided", CORE_IS_LATE))
        return [
            Query(preference.model.network, preference.inputs(frame.features[places]))
            for (preference, _), places in self._asked.items()
        ]

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        for ((preference, name), places), answer in zip(self._asked.items(), answers, strict=True):
            if answer is not None:
                status = "learned" if name else "personal"
                for place, share in zip(places, preference.recirculation(answer), strict=True):
                    self._decisions[place] = verdict(status, None, share, name)
        return self._decisions

    def _seat(self, occupant: Occupant) -> None:
        stored = self._stored.get(occupant.name or "")
        if occupant.turn != self._occupant.turn:
            self._adaptation = ComfortAdaptation(stored, self._neurons)
        elif stored is not self._adaptation.stored:
            self._adaptation.start_from(stored)
        self._occupant = occupant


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
