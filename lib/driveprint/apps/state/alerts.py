"""Smooths the scores of single seconds, and raises and ends alerts."""

from collections.abc import Collection, Iterator

from driveprint.apps.state.model import STATES, NormalScores, Scores, State

# The constants were chosen on UAH-DriveSet.
_TIME_CONSTANT_S = 60
# A trip's first scores rest on windows that are nearly empty, so the time constant starts short
# and grows by this much a second. They are too unsteady for an alert.
_FIRST_TIME_CONSTANT_S, _TIME_CONSTANT_GROWTH = 5, 1 / 3
_SETTLED_AFTER_S = 90
_DEVIATIONS = 3.0
_LEAST_THRESHOLD = 0.5
_SENSITIVITY_SPAN = 0.5
"""How far the drowsy threshold moves between the least and the most sensitive setting."""


SmoothedSecond = tuple[tuple[float, float, float], State | None, bool]
"""The scores in the order of `STATES`, the alert, and whether it is late enough for one."""


class AlertTracker:
    """An alert begins when a score is far above its level in normal driving, and ends halfway back.

    A model with few signals has noisy scores, and so needs a higher one before it alerts.
    """

    def __init__(self, drowsy_sensitivity: float) -> None:
        self._scores = (1.0, 0.0, 0.0)
        self._alert: State | None = None
        self._seconds = 0
        self._drowsy_offset = (0.5 - drowsy_sensitivity) * _SENSITIVITY_SPAN

    def update(
        self, seconds: Scores, usual: NormalScores, not_judged: Collection[str]
    ) -> Iterator[SmoothedSecond]:
        """The states in `not_judged` score 0, and what they had scored goes to normal."""
        drowsy_at, drowsy_until = _thresholds(usual, "drowsy", self._drowsy_offset)
        aggressive_at, aggressive_until = _thresholds(usual, "aggressive", 0.0)
        (normal, drowsy, aggressive), alert = self._scores, self._alert
        if "drowsy" in not_judged:
            normal, drowsy = normal + max(drowsy, 0.0), 0.0
        if "aggressive" in not_judged:
            normal, aggressive = normal + max(aggressive, 0.0), 0.0
        for new_normal, new_drowsy, new_aggressive in seconds.tolist():
            self._seconds += 1
            growing_s = _FIRST_TIME_CONSTANT_S + _TIME_CONSTANT_GROWTH * self._seconds
            share = 1 / (growing_s if growing_s < _TIME_CONSTANT_S else _TIME_CONSTANT_S)
            normal += share * (new_normal - normal)
            drowsy += share * (new_drowsy - drowsy)
            aggressive += share * (new_aggressive - aggressive)
            if is_settled := self._seconds >= _SETTLED_AFTER_S:
                if drowsy > (drowsy_until if alert == "drowsy" else drowsy_at):
                    alert = "drowsy"
                elif aggressive > (aggressive_until if alert == "aggressive" else aggressive_at):
                    alert = "aggressive"
                else:
                    alert = None
            self._scores, self._alert = (normal, drowsy, aggressive), alert
            yield self._scores, alert, is_settled


def _thresholds(usual: NormalScores, state: State, offset: float) -> tuple[float, float]:
    """The scores at which an alert begins and ends."""
    mean, deviation = usual.means[STATES.index(state)], usual.deviations[STATES.index(state)]
    begins = max(mean + _DEVIATIONS * deviation, _LEAST_THRESHOLD) + offset
    return begins, (begins + mean) / 2
