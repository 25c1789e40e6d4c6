"""Says each second how the car is being driven."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from driveprint.apps.base import Decision, Frame, Query
from driveprint.apps.batched_decider import BatchedDecider, Call, Task, joined, parted
from driveprint.apps.current_driver import CORE_IS_LATE, driver_runs
from driveprint.apps.state.alerts import AlertTracker
from driveprint.apps.state.events import LIMITS, event_names, unmeasurable_events
from driveprint.apps.state.extractor import MOVING, NO_SIGNAL, NO_SPEED, Rows
from driveprint.apps.state.model import EVERYONE, STATES, Outputs, StateModel, Submodel
from driveprint.apps.state.rule import Rule, TripRules
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.situations import Situation, runs_of_situations
from driveprint.apps.state.unusual import UnusualDetector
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


Judge = Submodel | Rule


class _Case(NamedTuple):
    """What the seconds of a run have in common."""

    driver: str
    situation: Situation
    is_early: bool
    judge: Judge | None
    decision: Decision
    """It lacks the scores and the events. Its values are shared, and so never changed."""


class StateDecider(BatchedDecider):
    def __init__(self, trip: TripInfo, model: StateModel | None, settings: StateSettings) -> None:
        self._classifier = classifier = model.classifier if model else None
        self._never_labelled: dict[str, str] = {
            state: f"no {state} driving has been labelled"
            for state in STATES
            if classifier and state not in classifier.states
        }
        self._lowest_speed = classifier.lowest_mean_speed if classifier else 0
        self._rules = TripRules(trip)
        limits = model.usual_limits.get(trip.vehicle, {}) if model else {}
        self._unmeasurable = unmeasurable_events(trip)
        self._named = trip.driver or settings.driver
        self._personal = classifier.submodels if classifier else {}
        self._spellings = {name.casefold(): name for name in (*limits, *self._personal)}
        self._unusual = UnusualDetector(trip, limits)
        self._alerts = AlertTracker(settings.drowsy_sensitivity)
        self._ongoing_events = 0
        self._latest: tuple[object, _Case] | None = None

    def task(self, frame: Frame) -> Task[list[Decision]]:
        rows, start = frame.features, 0
        runs: list[tuple[int, _Case]] = []
        parts: dict[Judge, list[Rows]] = {}
        for name, seconds in driver_runs(self._named, frame):
            driver = self._spellings.get(name.casefold(), EVERYONE) if name else EVERYONE
            own = rows[start : start + seconds], self._lowest_speed, self._unusual.limits(driver)
            for count, situation in (yield Call(runs_of_situations, None, own)):
                early = self._unusual.count_early(count) if situation[0] == MOVING else 0
                if early:
                    runs.append((early, case := self._case(driver, situation, True)))
                if early < count:
                    runs.append((count - early, case := self._case(driver, situation, False)))
                if case.judge:
                    parts.setdefault(case.judge, []).append(rows[start : start + count])
                start += count
        scores = (yield from self._scores(parts)) if parts else {}
        decisions: list[Decision] = []
        for count, case in runs:
            decisions += self._decide_run(count, case, scores)
        return decisions

    def _case(self, driver: str, situation: list[int], is_early: bool) -> _Case:
        key = driver, situation, is_early
        if self._latest is None or self._latest[0] != key:
            named = Situation._make(situation)
            self._latest = key, self._judged_by(self._judge(driver, named), driver, named, is_early)
        return self._latest[1]

    def _judge(self, driver: str, situation: Situation) -> Judge | str:
        """What judges a second, or the reason why nothing does."""
        if situation.speed == NO_SIGNAL:
            return _MISSING
        if NO_SPEED < situation.speed < MOVING:
            return STANDING
        if self._classifier and not situation.is_below_learned_speeds:
            return self._classifier.submodel(driver, situation.seen, situation.road)
        if situation.speed == NO_SPEED:
            return _UNKNOWN_SPEED
        rule = self._rules.at(situation.seen, situation.on_open_road)
        return rule if len(rule.not_judged) < 2 else rule.not_judged["aggressive"]

    def _judged_by(
        self, judge: Judge | str, driver: str, situation: Situation, is_early: bool
    ) -> _Case:
        if isinstance(judge, str):
            decision = without_state(judge, self._unmeasurable)
        else:
            decision = without_state(None, self._not_judged(judge) | self._unmeasurable)
            decision["judged_by"] = "rule" if isinstance(judge, Rule) else "model"
        reason: str | None
        if situation.speed < MOVING:
            habit, reason = None, STANDING if situation.speed > NO_SPEED else _UNKNOWN_SPEED
        else:
            habit, reason = self._unusual.explain(driver, situation.finding, is_early)
        if reason:
            decision["not_measured"]["unusual"] = reason
        else:
            decision["unusual"], decision["unusual_in"] = habit is not None, habit
        if driver and driver in self._personal:
            decision["personal"] = driver
        scoring = None if isinstance(judge, str) else judge
        return _Case(driver, situation, is_early, scoring, decision)

    def _not_judged(self, judge: Judge) -> dict[str, str]:
        return judge.not_judged if isinstance(judge, Rule) else self._never_labelled

    def _scores(self, parts: dict[Judge, list[Rows]]) -> Task[dict[Judge, Iterator[list[float]]]]:
        """Each judge's scores of its own rows. One that the core has failed is left out."""
        asked: list[tuple[Judge, Rows, int]] = []
        queries: list[Query] = []
        for judge, own in parts.items():
            inputs = joined(own)
            if self._classifier and not isinstance(judge, Rule):
                inputs = inputs.take(self._classifier.columns, axis=1)
            queries += (questions := judge.ask(inputs))
            asked.append((judge, inputs, len(questions)))
        answers, scores = (yield queries) if queries else [], {}
        for judge, inputs, count in asked:
            given, answers = answers[:count], answers[count:]
            if not given or given[0] is not None:
                scores[judge] = iter((yield Call(_score, judge, (inputs, given))))
        return scores

    def _decide_run(
        self, count: int, case: _Case, scores: Mapping[Judge, Iterator[list[float]]]
    ) -> list[Decision]:
        if case.judge and case.judge not in scores:
            case = self._judged_by(CORE_IS_LATE, case.driver, case.situation, case.is_early)
        if case.judge:
            decisions = self._with_states(case, case.judge, islice(scores[case.judge], count))
        else:
            decisions = [case.decision] * count
        events = case.situation.events
        if begun := events & ~self._ongoing_events:
            decisions[0] = {**decisions[0], "events": list(event_names(begun))}
        self._ongoing_events = events
        return decisions

    def _with_states(
        self, case: _Case, judge: Judge, scores: Iterator[list[float]]
    ) -> list[Decision]:
        """In calm driving, most seconds read the same as the one before, and share its dict."""
        not_judged, decisions, before = self._not_judged(judge), [], None
        smoothed = self._alerts.update(scores, judge.normal_scores, not_judged)
        for (normal, drowsy, aggressive), alert, is_settled in smoothed:
            if normal >= drowsy and normal >= aggressive:
                state = "normal"
            else:
                state = "drowsy" if drowsy >= aggressive else "aggressive"
            thousandths = round(1000.0 * normal), round(1000.0 * drowsy), round(1000.0 * aggressive)
            if (shown := (thousandths, state, alert, is_settled)) != before:
                before, decision = shown, case.decision.copy()
                decision["state"], decision["scores"] = state, _shown(thousandths, not_judged)
                decision["alert"] = alert if case.situation.speed == MOVING else None
                decision["reason"] = None if is_settled else _EARLY
            decisions.append(decision)
        return decisions


def _score(judge: Judge, trips: list[tuple[Rows, list[Outputs]]]) -> list[list[list[float]]]:
    """For each trip, the scores of each of its rows."""
    inputs, answers = zip(*trips, strict=True)
    outputs = [joined(own) for own in zip(*answers, strict=True)]
    return parted(judge.scores(joined(inputs), outputs).tolist(), list(map(len, inputs)))


def _shown(thousandths: Sequence[int], not_judged: Collection[str]) -> dict[str, float | None]:
    normal, drowsy, aggressive = thousandths
    return {
        "normal": _share(normal),
        "drowsy": None if "drowsy" in not_judged else _share(drowsy),
        "aggressive": None if "aggressive" in not_judged else _share(aggressive),
    }


def _share(thousandths: int) -> float:
    return 0.0 if thousandths < 0 else thousandths / 1000 if thousandths < 1000 else 1.0
