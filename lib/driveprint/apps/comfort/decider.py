"""Says each second how much air to recirculate."""

from collections.abc import Sequence
from math import isnan

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.comfort.learner import LEAST_ADJUSTMENTS
from driveprint.apps.comfort.model import CONDITIONS, ComfortModel, columns_of, core_inputs
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, drivers_at_the_wheel
from driveprint.recordings.trip import TripInfo

_NAMES = list(CONDITIONS)


def verdict(
    status: str, reason: str | None, recirculation: float | None = None, driver: str | None = None
) -> Decision:
    return {"status": status, "recirculation": recirculation, "driver": driver, "reason": reason}


class ComfortDecider(Decider):
    def __init__(self, trip: TripInfo, model: ComfortModel | None) -> None:
        self._named = trip.driver
        self._preferences = model.drivers if model else {}
        self._columns = columns_of(model.signals if model else ())
        self._decisions: list[Decision] = []
        self._asked: dict[str, list[int]] = {}

    def ask(self, frame: Frame) -> list[Query]:
        self._decisions, self._asked = [], {}
        drivers = drivers_at_the_wheel(self._named, frame)
        for place, (row, driver) in enumerate(zip(frame.features.tolist(), drivers, strict=True)):
            decision = self._without_the_core(row, driver)
            if decision is None and driver is not None:
                self._asked.setdefault(driver, []).append(place)
            self._decisions.append(decision or verdict("undecided", CORE_IS_LATE))
        return [
            Query(self._preferences[driver].network, core_inputs(frame.features[at], self._columns))
            for driver, at in self._asked.items()
        ]

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        for (driver, places), outputs in zip(self._asked.items(), answers, strict=True):
            if outputs is not None:
                shares = self._preferences[driver].recirculation(outputs)
                for place, share in zip(places, shares, strict=True):
                    self._decisions[place] = verdict("learned", None, share, driver)
        return self._decisions

    def _without_the_core(self, row: list[float], driver: str | None) -> Decision | None:
        if not isnan(setting := row[-1]):
            return verdict("manual", None, round(setting, 3))
        if driver is None:
            return verdict("undecided", UNKNOWN_DRIVER)
        if driver not in self._preferences:
            reason = f"fewer than {LEAST_ADJUSTMENTS} of this driver's adjustments are known"
            return verdict("learning", reason, driver=driver)
        if missing := [_NAMES[column] for column in self._columns if isnan(row[column])]:
            return verdict("undecided", "lacks " + ", ".join(missing))
        return None
