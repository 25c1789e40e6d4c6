"""What the evidence of a stretch of driving says: a name, a stranger, or neither yet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.evidence import Evidence, Scales
from driveprint.apps.identity.limits import allowance
from driveprint.apps.identity.model import IdentityModel
from driveprint.codec import Floats

_FAMILIAR_ODDS = 0.7
"""The log odds, before any driving, that it is nobody new. They are low, because calling a thief
by the owner's name is worse than calling the owner nothing."""
_FAMILIAR_SLOPE, _HALF_FAMILIAR_S = 12.0, 600
_EVEN_ODDS_AT = -0.2


class Verdicts(NamedTuple):
    """A row for each stretch. Drivers are counted among the candidates."""

    seconds: NDArray[np.int64]
    best: NDArray[np.intp]
    chances: Floats
    """That each candidate is driving, allowing that it may be somebody new."""
    strangeness: Floats
    """1 where the driving has just left every candidate's limit."""
    familiarity: Floats
    """The log odds that it is the nearest candidate rather than somebody new."""


class Judge:
    def __init__(self, model: IdentityModel, candidates: Sequence[int]) -> None:
        """`candidates` are the places, among the model's drivers, of those who may be named."""
        self._scales = Scales(model)
        self._candidates = np.array(candidates)
        self._limits = np.array([model.drivers[place].limit for place in candidates])

    def verdicts(self, evidence: Evidence) -> Verdicts:
        seconds, scores, chances, straying = self._scales.weigh(evidence)
        excess = straying.take(self._candidates, axis=1) - self._limits
        slope = _FAMILIAR_SLOPE * seconds / (seconds + _HALF_FAMILIAR_S)
        log_odds = _FAMILIAR_ODDS - slope[:, None] * (excess - _EVEN_ODDS_AT)
        return Verdicts(
            seconds,
            scores.take(self._candidates, axis=1).argmax(axis=1),
            chances.take(self._candidates, axis=1) / (1 + np.exp(-log_odds)),
            np.exp(excess.min(axis=1) - allowance(seconds)),
            log_odds.max(axis=1),
        )
