"""From the scores of single seconds to a steady state, and to alerts."""

from collections.abc import Iterator

from driveprint.apps.state.model import STATES, Calm, Scores, State

_MEMORY_S = 60
"""The scores' time constant."""
# A trip's first scores rest on windows that are nearly empty, so they are soon forgotten: the time
# constant starts short, and grows by this much a second. They are too unsteady for an alert.
_FIRST_MEMORY_S, _MEMORY_GROWTH = 5, 1 / 3
_SETTLED_AFTER_S = 90
_DEVIATIONS = 3.0
_LEAST_THRESHOLD = 0.5
_SENSITIVITY_SPAN = 0.5
"""How far the drowsy threshold moves between the least and the most sensitive setting."""

Verdict = tuple[tuple[float, float, float], State | None, bool]
"""The steady scores in the order of `STATES`, the alert, and whether there can be one yet."""


class Vigil:
    """An alert begins when a score stands out from normal driving, and ends halfway back.

    A model with few signals has noisy scores, and so by itself asks for more before it alerts.
    """

    def __init__(self, drowsy_sensitivity: float) -> None:
        self._scores = (1.0, 0.0, 0.0)
        self._alert: State | None = None
        self._seconds = 0
        self._drowsy_offset = (0.5 - drowsy_sensitivity) * _SENSITIVITY_SPAN

    def watch(self, seconds: Scores, calm: Calm) -> Iterator[Verdict]:
        drowsy_at, drowsy_until = _thresholds(calm, "drowsy", self._drowsy_offset)
        aggressive_at, aggressive_until = _thresholds(calm, "aggressive", 0.0)
        (normal, drowsy, aggressive), alert = self._scores, self._alert
        for new_normal, new_drowsy, new_aggressive in seconds.tolist():
            self._seconds += 1
            share = 1 / min(_FIRST_MEMORY_S + _MEMORY_GROWTH * self._seconds, _MEMORY_S)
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


def _thresholds(calm: Calm, state: State, offset: float) -> tuple[float, float]:
    """Where an alert begins, and where it ends."""
    usual, deviation = calm.means[STATES.index(state)], calm.deviations[STATES.index(state)]
    begins = max(usual + _DEVIATIONS * deviation, _LEAST_THRESHOLD) + offset
    return begins, (begins + usual) / 2
