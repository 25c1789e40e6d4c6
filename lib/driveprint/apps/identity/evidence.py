"""How the scores of single seconds add up to a confidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.model import IdentityModel

_PARTS = 1000
"""Evidence and confidence are given to three decimals."""
_HALF_SHARP_S = 90


class Standings(NamedTuple):
    """Where the evidence stands after each second of a frame."""

    seconds: NDArray[np.int64]
    """How many telling seconds it rests on."""
    mean_scores: NDArray[np.float64]
    """A column for each driver: near 1 for driving just like theirs, near 0 for another's."""
    best: NDArray[np.intp]
    confidence: NDArray[np.float64]
    """The chance that `best` is driving, given that one of the enrolled drivers is."""


class Evidence:
    """Each driver's total score since the trip began."""

    def __init__(self, model: IdentityModel) -> None:
        self._shift = model.shift
        self._sharpness = model.sharpness
        self._totals = np.zeros(len(model.drivers), dtype=np.int64)
        self._seconds = 0

    def add(self, telling: NDArray[np.bool_], scores: NDArray[np.int64]) -> Standings:
        """`scores` has a row for each second that is `telling`."""
        gained = telling.cumsum()
        totals = np.vstack((self._totals, scores)).cumsum(axis=0)[gained]
        seconds = self._seconds + gained
        self._totals, self._seconds = totals[-1].copy(), int(seconds[-1])
        means = np.ldexp(totals / np.maximum(seconds, 1)[:, None], -self._shift)
        # Sharpness levels off, since no length of trip averages out that day's traffic.
        sharpness = self._sharpness * seconds / (seconds + _HALF_SHARP_S)
        confidence = _softmax_of_best(means * sharpness[:, None])
        return Standings(seconds, _rounded(means), totals.argmax(axis=1), _rounded(confidence))


def _softmax_of_best(log_odds: NDArray[np.float64]) -> NDArray[np.float64]:
    """0 for a lone driver, who would otherwise be certain whoever drove."""
    if log_odds.shape[1] == 1:
        return np.zeros(len(log_odds))
    odds = np.exp(log_odds - log_odds.max(axis=1, keepdims=True))
    # Whole numbers add up to the same in any order, and so for any length of frame.
    chances: NDArray[np.float64] = 2**20 / np.rint(odds * 2**20).sum(axis=1)
    return chances


def _rounded(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.rint(values * _PARTS).astype(np.int64) / _PARTS
