"""Says each second how the car is being driven."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice, starmap
from typing import NamedTuple

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.current_driver import CORE_IS_LATE, drivers_at_the_wheel
from driveprint.apps.state.alerts import Vigil
from driveprint.apps.state.events import event_names
from driveprint.apps.state.extractor import MOVING, NO_SIGNAL, NO_SPEED, SPEED, Rows
from driveprint.apps.state.habits import HABIT_COLUMNS, HabitWatch
from driveprint.apps.state.model import EVERYONE, STATES, Expert, State, StateModel
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.sources import records_well
from driveprint.recordings.trip import TripInfo

NO_MODEL = "no model of drowsy and aggressive driving for these signals: see driveprint train state"
_SPEED_ALONE = (
    "no model of drowsy and aggressive driving: without a quick yaw rate, accelerometer or lane "
    "offset, it must learn from logs like this one; see driveprint train state"
)
_BEYOND_SPEED = ("yaw_rate", "acceleration_x", "acceleration_y", "lane_offset")
STANDING = "standing still"
_TOO_SLOW = "slower than any of the labelled driving"
_EARLY = "too little driving so far to be sure"
_SILENT = "the signals are missing"


def without_state(reason: str | None) -> Decision:
    return {
        "state": None,
        "scores": None,
        "alert": None,
        "events": [],
        "unusual": False,
        "unusual_in": None,
        "personal": None,
        "reason": reason,
    }


class _Run(NamedTuple):
    """Seconds on end that one expert judges, or that go unjudged for one reason."""

    judge: Expert | str
    inputs: Rows
    queries: int


class StateDecider(Decider):
    def __init__(self, trip: TripInfo, model: StateModel | None, settings: StateSettings) -> None:
        self._classifier = model.classifier if model else None
        self._limits = model.habits.get(trip.vehicle, {}) if model else {}
        has_more = any(records_well(trip, name) for name in _BEYOND_SPEED)
        self._no_model = NO_MODEL if has_more else _SPEED_ALONE
        self._named = trip.driver or settings.driver
        self._spellings = {
            name.casefold(): name
            for name in (*self._limits, *(self._classifier.experts if self._classifier else ()))
        }
        self._watch = HabitWatch(trip)
        self._vigil = Vigil(settings.drowsy_sensitivity)
        self._going_on = 0
        self._runs: list[_Run] = []
        self._drivers: list[str] = []
        self._situations: list[list[int]] = []

    def ask(self, frame: Frame) -> list[Query]:
        rows = frame.features
        self._drivers = self._whose(frame)
        self._situations = rows[:, SPEED:].tolist()
        inputs = rows.take(self._classifier.columns, axis=1) if self._classifier else rows
        queries: list[Query] = []
        self._runs, start = [], 0
        for judge, run in groupby(map(self._judge, self._drivers, self._situations)):
            own = inputs[start : (start := start + len(list(run)))]
            asked = [] if isinstance(judge, str) else judge.ask(own)
            self._runs.append(_Run(judge, own, len(asked)))
            queries += asked
        return queries

    def _whose(self, frame: Frame) -> list[str]:
        names = drivers_at_the_wheel(self._named, frame)
        return [
            self._spellings.get(name.casefold(), EVERYONE) if name else EVERYONE for name in names
        ]

    def _judge(self, driver: str, situation: Sequence[int]) -> Expert | str:
        speed, pace, road, seen, _ = situation
        if self._classifier is None:
            return self._no_model
        if speed == NO_SIGNAL:
            return _SILENT
        if NO_SPEED < speed < MOVING:
            return STANDING
        if NO_SPEED < pace < self._classifier.slowest_pace:
            return _TOO_SLOW
        return self._classifier.expert(driver, seen, road)

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        decisions = list(self._states(iter(answers)))
        habits = frame.features.take(HABIT_COLUMNS, axis=1).tolist()
        for decision, driver, situation, values in zip(
            decisions, self._drivers, self._situations, habits, strict=True
        ):
            speed, pace, _, _, going_on = situation
            if begun := going_on & ~self._going_on:
                decision["events"] = list(event_names(begun))
            self._going_on = going_on
            if speed < MOVING:
                decision["alert"] = None
            elif limits := self._limits.get(driver):
                habit = self._watch.exceeded(limits, pace, values)
                decision["unusual"], decision["unusual_in"] = habit is not None, habit
            if driver and self._classifier and driver in self._classifier.experts:
                decision["personal"] = driver
        return decisions

    def _states(self, answers: Iterator[Answer]) -> Iterator[Decision]:
        for judge, inputs, queries in self._runs:
            if isinstance(judge, str):
                yield from (without_state(judge) for _ in inputs)
            elif (scores := judge.scores(inputs, list(islice(answers, queries)))) is None:
                yield from (without_state(CORE_IS_LATE) for _ in inputs)
            else:
                yield from starmap(_judged, self._vigil.watch(scores, judge.calm))


def _judged(scores: tuple[float, float, float], alert: State | None, is_settled: bool) -> Decision:
    decision = without_state(None if is_settled else _EARLY)
    decision["state"], decision["alert"] = STATES[scores.index(max(scores))], alert
    normal, drowsy, aggressive = map(_shown, scores)
    decision["scores"] = {"normal": normal, "drowsy": drowsy, "aggressive": aggressive}
    return decision


def _shown(score: float) -> float:
    return 0.0 if score < 0 else round(1000 * score) / 1000 if score < 1 else 1.0
