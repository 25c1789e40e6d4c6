"""How often alerts come in vain, and how soon they come when they should."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driveprint.apps.state.model import STATES, State
from driveprint.evaluation.state.accuracy import UNDECIDED
from driveprint.evaluation.state.app_trials import TripAnswers, runs

SOON_S = 180
_NORMAL = STATES.index("normal")


@dataclass(frozen=True)
class Delays:
    """Over the unbroken stretches in one state, which in UAH-DriveSet are whole trips."""

    stretches: int
    alerted: int
    alerted_within_3_minutes: int
    median_s: float | None
    longest_s: int | None
    each_s: list[int | None]


@dataclass(frozen=True)
class AlertScores:
    normal_hours: float
    false_alerts: int
    false_alerts_per_hour: float | None
    first_alert: Delays
    first_alert_after_normal_driving: Delays


def score_alerts(
    state: State, answers: Sequence[TripAnswers], after_normal: Sequence[TripAnswers]
) -> AlertScores:
    wanted = STATES.index(state)
    hours = sum(int((own.truth == _NORMAL).sum()) for own in answers) / 3600
    false_alerts = 0
    for own in answers:
        # An alert that is silent at a red light is still the same alert.
        judged = own.states != UNDECIDED
        begun = (start for alert, start, _ in runs(own.alerts[judged]) if alert == wanted)
        false_alerts += sum(int(own.truth[judged][start] == _NORMAL) for start in begun)
    per_hour = round(false_alerts / hours, 2) if hours else None
    delays = (_delays(wanted, group) for group in (answers, after_normal))
    return AlertScores(round(hours, 2), false_alerts, per_hour, *delays)


def _delays(wanted: int, answers: Sequence[TripAnswers]) -> Delays:
    each_s = [
        next(iter(np.flatnonzero(own.alerts[start:stop] == wanted).tolist()), None)
        for own in answers
        for state, start, stop in runs(own.truth)
        if state == wanted
    ]
    came = [delay for delay in each_s if delay is not None]
    soon = sum(delay <= SOON_S for delay in came)
    median = float(np.median(came)) if came else None
    return Delays(len(each_s), len(came), soon, median, max(came, default=None), each_s)
