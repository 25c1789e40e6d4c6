"""Says each second how the car is being driven."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import NamedTuple

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.current_driver import CORE_IS_LATE, drivers_at_the_wheel
from driveprint.apps.state.alerts import AlertTracker, SmoothedSecond
from driveprint.apps.state.events import LIMITS, event_names, unmeasurable_events
from driveprint.apps.state.extractor import MOVING, NO_SIGNAL, NO_SPEED, SPEED, Rows
from driveprint.apps.state.model import EVERYONE, STATES, StateModel, Submodel
from driveprint.apps.state.rule import Rule, TripRules
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.unusual import HABIT_COLUMNS, UnusualDetector
from driveprint.recordings.trip import TripInfo

STANDING = "standing still"
_EARLY = "too little driving so far to be sure"
_MISSING = "the signals are missing"
_UNKNOWN_SPEED = "the speed is unknown"


def without_state(reason: str | None, not_measured: Mapping[str, str]) -> Decision:
    return {
        "state": None,
        "judged_by": None,
        "scores": None,
        "alert": None,
        "events": [],
        "unusual": None,
        "unusual_in": None,
        "personal": None,
        "reason": reason,
        "not_measured": dict(not_measured),
    }


def abstention(reason: str) -> Decision:
    return without_state(reason, dict.fromkeys((*LIMITS, "unusual"), reason))


class _Run(NamedTuple):
    """Consecutive seconds that one submodel or rule judges, or that go unjudged for one reason."""

    judge: Submodel | Rule | str
    inputs: Rows
    queries: int


class StateDecider(Decider):
    def __init__(self, trip: TripInfo, model: StateModel | None, settings: StateSettings) -> None:
        self._classifier = model.classifier if model else None
        self._never_labelled = {
            state: f"no {state} driving has been labelled"
            for state in STATES
            if self._classifier and state not in self._classifier.states
        }
        self._rules = TripRules(trip)
        self._limits = model.usual_limits.get(trip.vehicle, {}) if model else {}
        self._unmeasurable = unmeasurable_events(trip)
        self._named = trip.driver or settings.driver
        self._personal = self._classifier.submodels if self._classifier else {}
        self._spellings = {name.casefold(): name for name in (*self._limits, *self._personal)}
        self._unusual = UnusualDetector(trip)
        self._alerts = AlertTracker(settings.drowsy_sensitivity)
        self._ongoing_events = 0
        self._runs: list[_Run] = []
        self._drivers: list[str] = []
        self._situations: list[list[int]] = []

    def ask(self, frame: Frame) -> list[Query]:
        rows = frame.features
        self._drivers = [
            self._spellings.get(name.casefold(), EVERYONE) if name else EVERYONE
            for name in drivers_at_the_wheel(self._named, frame)
        ]
        self._situations = rows[:, SPEED:].tolist()
        queries: list[Query] = []
        self._runs, start = [], 0
        for judge, run in groupby(map(self._judge, self._drivers, self._situations)):
            inputs = rows[start : (start := start + len(list(run)))]
            if self._classifier and isinstance(judge, Submodel):
                inputs = inputs.take(self._classifier.columns, axis=1)
            asked = [] if isinstance(judge, str) else judge.ask(inputs)
            self._runs.append(_Run(judge, inputs, len(asked)))
            queries += asked
        return queries

    def _judge(self, driver: str, situation: Sequence[int]) -> Submodel | Rule | str:
        """What judges a second, or the reason why nothing does."""
        speed, mean_speed, road, seen, _ = situation
        if speed == NO_SIGNAL:
            return _MISSING
        if NO_SPEED < speed < MOVING:
            return STANDING
        if self._classifier and not NO_SPEED < mean_speed < self._classifier.lowest_mean_speed:
            return self._classifier.submodel(driver, seen, road)
        if speed == NO_SPEED:
            return _UNKNOWN_SPEED
        rule = self._rules.at(seen, mean_speed)
        return rule if len(rule.not_judged) < 2 else rule.not_judged["aggressive"]

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        decisions = list(self._states(iter(answers)))
        habits = frame.features.take(HABIT_COLUMNS, axis=1).tolist()
        for decision, driver, situation, values in zip(
            decisions, self._drivers, self._situations, habits, strict=True
        ):
            speed, mean_speed, _, _, events = situation
            if begun := events & ~self._ongoing_events:
                decision["events"] = list(event_names(begun))
            self._ongoing_events = events
            reason: str | None
            if speed < MOVING:
                decision["alert"] = None
                habit, reason = None, STANDING if speed > NO_SPEED else _UNKNOWN_SPEED
            else:
                habit, reason = self._unusual.check(self._limits.get(driver), mean_speed, values)
            if reason:
                decision["not_measured"] = {**decision["not_measured"], "unusual": reason}
            else:
                decision["unusual"], decision["unusual_in"] = habit is not None, habit
            if driver and driver in self._personal:
                decision["personal"] = driver
        return decisions

    def _states(self, answers: Iterator[Answer]) -> Iterator[Decision]:
        """The seconds of a run share what is inside their decisions, so that is never changed."""
        for judge, inputs, queries in self._runs:
            if isinstance(judge, str):
                yield from self._unjudged(judge, len(inputs))
            elif (scores := judge.scores(inputs, list(islice(answers, queries)))) is None:
                yield from self._unjudged(CORE_IS_LATE, len(inputs))
            else:
                not_judged = judge.not_judged if isinstance(judge, Rule) else self._never_labelled
                common = without_state(None, not_judged | self._unmeasurable)
                common["judged_by"] = "rule" if isinstance(judge, Rule) else "model"
                seconds = self._alerts.update(scores, judge.normal_scores, not_judged)
                yield from _with_states(common, seconds)

    def _unjudged(self, reason: str, seconds: int) -> Iterator[Decision]:
        return map(dict.copy, [without_state(reason, self._unmeasurable)] * seconds)


def _with_states(common: Decision, seconds: Iterator[SmoothedSecond]) -> Iterator[Decision]:
    not_measured = common["not_measured"]
    for scores, alert, is_settled in seconds:
        normal, drowsy, aggressive = scores
        decision = common.copy()
        decision["state"], decision["alert"] = STATES[scores.index(max(scores))], alert
        decision["scores"] = {
            "normal": _shown(normal),
            "drowsy": None if "drowsy" in not_measured else _shown(drowsy),
            "aggressive": None if "aggressive" in not_measured else _shown(aggressive),
        }
        if not is_settled:
            decision["reason"] = _EARLY
        yield decision


def _shown(score: float) -> float:
    return 0.0 if score < 0 else round(1000 * score) / 1000 if score < 1 else 1.0
