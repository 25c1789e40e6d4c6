"""Smooths the scores of single seconds, and raises and ends alerts."""

from collections.abc import Collection, Iterable, Sequence

from driveprint.apps.state.model import STATES, NormalScores, State

# The constants were chosen on UAH-DriveSet.
_TIME_CONSTANT_S = 60
# A trip's first scores rest on windows that are nearly empty, so the time constant starts short
# and grows by this much a second. They are too unsteady for an alert.
_FIRST_TIME_CONSTANT_S, _TIME_CONSTANT_GROWTH = 5, 1 / 3
_SETTLED_AFTER_S = 90
_GROWN_AFTER_S = round((_TIME_CONSTANT_S - _FIRST_TIME_CONSTANT_S) / _TIME_CONSTANT_GROWTH)
_SHARES = [1 / (_FIRST_TIME_CONSTANT_S + _TIME_CONSTANT_GROWTH * s) for s in range(_GROWN_AFTER_S)]
_LAST_SHARE = 1 / _TIME_CONSTANT_S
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
        self._usual: NormalScores | None = None

    def update(
        self, seconds: Iterable[Sequence[float]], usual: NormalScores, not_judged: Collection[str]
    ) -> list[SmoothedSecond]:
        """The states in `not_judged` score 0, and what they had scored goes to normal."""
        if usual is not self._usual:
            self._usual = usual
            self._drowsy = _thresholds(usual, "drowsy", self._drowsy_offset)
            self._aggressive = _thresholds(usual, "aggressive", 0.0)
        drowsy_at, drowsy_until = self._drowsy
        aggressive_at, aggressive_until = self._aggressive
        (normal, drowsy, aggressive), alert, count = self._scores, self._alert, self._seconds
        smoothed: list[SmoothedSecond] = []
        if "drowsy" in not_judged:
            normal, drowsy = normal + max(drowsy, 0.0), 0.0
        if "aggressive" in not_judged:
            normal, aggressive = normal + max(aggressive, 0.0), 0.0
        for new_normal, new_drowsy, new_aggressive in seconds:
            count += 1
            share = _SHARES[count] if count < _GROWN_AFTER_S else _LAST_SHARE
            normal += share * (new_normal - normal)
            drowsy += share * (new_drowsy - drowsy)
            aggressive += share * (new_aggressive - aggressive)
            if is_settled := count >= _SETTLED_AFTER_S:
                if drowsy > (drowsy_until if alert == "drowsy" else drowsy_at):
                    alert = "drowsy"
                elif aggressive > (aggressive_until if alert == "aggressive" else aggressive_at):
                    alert = "aggressive"
                else:
                    alert = None
            smoothed.append(((normal, drowsy, aggressive), alert, is_settled))
        self._scores, self._alert, self._seconds = (normal, drowsy, aggressive), alert, count
        return smoothed


def _thresholds(usual: NormalScores, state: State, offset: float) -> tuple[float, float]:
    """The scores at which an alert begins and ends."""
    mean, deviation = usual.means[STATES.index(state)], usual.deviations[STATES.index(state)]
    begins = max(mean + _DEVIATIONS * deviation, _LEAST_THRESHOLD) + offset
    return begins, (begins + mean) / 2
