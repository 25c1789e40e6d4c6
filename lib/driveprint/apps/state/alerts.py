"""From the scores of single seconds to a steady state, and to alerts."""

from collections.abc import Sequence

from driveprint.apps.state.model import STATES, Calm, State

MEMORY_S = 60
"""The scores' time constant, and the least driving behind an alert."""

_PRIOR_S = 5
"""A trip starts as if after this much normal driving, so that its first seconds decide nothing."""
_DEVIATIONS = 3.0
_LEAST_THRESHOLD = 0.5
_SENSITIVITY_SPAN = 0.5
"""How far the drowsy threshold moves between the least and the most sensitive setting."""
_DROWSY, _AGGRESSIVE = STATES.index("drowsy"), STATES.index("aggressive")


class Vigil:
    """An alert begins when a score stands out from normal driving, and ends halfway back.

    A model with few signals has noisy scores, and so by itself asks for more before it alerts.
    """

    def __init__(self, drowsy_sensitivity: float) -> None:
        self.scores = [float(state == "normal") for state in STATES]
        self.alert: State | None = None
        self._seconds = 0
        self._offsets = {_DROWSY: (0.5 - drowsy_sensitivity) * _SENSITIVITY_SPAN, _AGGRESSIVE: 0.0}

    def add(self, scores: Sequence[float], calm: Calm) -> None:
        self._seconds += 1
        share = 1 / min(_PRIOR_S + self._seconds, MEMORY_S)
        self.scores = [
            old + share * (new - old) for old, new in zip(self.scores, scores, strict=True)
        ]
        if self.is_settled:
            self.alert = self._judge(calm)

    @property
    def is_settled(self) -> bool:
        return self._seconds >= MEMORY_S

    def _judge(self, calm: Calm) -> State | None:
        for place, offset in self._offsets.items():
            usual = calm.means[place]
            threshold = max(usual + _DEVIATIONS * calm.deviations[place], _LEAST_THRESHOLD) + offset
            if self.alert == STATES[place]:
                threshold = (threshold + usual) / 2
            if self.scores[place] > threshold:
                return STATES[place]
        return None
