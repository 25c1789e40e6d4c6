"""The evidence about whoever is at the wheel now. It starts afresh when the driver has changed."""

from collections import deque
from typing import NamedTuple

import numpy as np

from driveprint.apps.identity.evidence import Evidence
from driveprint.apps.identity.limits import LEAST_UNKNOWN_S
from driveprint.apps.identity.verdict import Judge, Verdicts

_SWAP_S = 20
"""No shorter stop lets two people change seats."""
_STOPS_KEPT = 12
_STEPS_BETWEEN_CHECKS = 4
_LEAST_STINT_S = 90
_SURE_BEFORE, _SURE_AFTER = 0.8, 0.8
_SURE_AFTER_STRANGER = 0.99
"""Among many stops, a thief is bound to pass for the owner after one of them."""
_STRANGER_AT = 1.15
"""Above the usual limit, since every stop is one more chance of a false alarm."""
_SUSPECT_BELOW = 0.03


class Standing(NamedTuple):
    seconds: int
    best: int
    chances: list[float]
    strangeness: float
    familiarity: float

    @property
    def confidence(self) -> float:
        return self.chances[self.best]


class _Stop(NamedTuple):
    evidence: Evidence
    standing: Standing
    """Both as they were when the car moved off."""


class Stint:
    def __init__(self, judge: Judge, *, strangers: bool) -> None:
        """`strangers` says whether anybody can be called unknown."""
        self._judge = judge
        self._strangers = strangers
        self._evidence: Evidence | None = None
        self._stops = deque[_Stop](maxlen=_STOPS_KEPT)
        self._steps = 0
        self.standing: Standing | None = None
        self.changes = 0
        self.suspect = False
        """Whether the driving since some stop speaks against the best match."""

    def stopped(self, seconds: int) -> None:
        """The car moves off after standing, or after a silence, for this long."""
        if seconds >= _SWAP_S and self._evidence is not None and self.standing:
            self._stops.append(_Stop(self._evidence, self.standing))

    def add(self, step: Evidence) -> None:
        self._evidence = total = step if self._evidence is None else self._evidence + step
        self._steps += 1
        stops = () if self._steps % _STEPS_BETWEEN_CHECKS else self._stops
        stretches = np.array([total, *(total - stop.evidence for stop in stops)])
        self.standing, *since = _standings(self._judge.verdicts(stretches))
        if not stops:
            return
        best = self.standing.best
        lasting = (after for after in since if after.seconds >= _LEAST_STINT_S)
        self.suspect = any(after.chances[best] < _SUSPECT_BELOW for after in lasting)
        changed = [
            (self._contrast(stop.standing, after), place)
            for place, (stop, after) in enumerate(zip(stops, since, strict=True))
        ]
        contrast, place = max(changed)
        if contrast:
            self._evidence, self.standing = stretches[1 + place], since[place]
            self._stops.clear()
            self.changes += 1
            self.suspect = False

    def _contrast(self, before: Standing, after: Standing) -> float:
        """How clearly two stretches are different people's; 0 unless that is clear."""
        if min(before.seconds, after.seconds) < _LEAST_STINT_S:
            return 0
        was_known = before.confidence >= _SURE_BEFORE
        if self._is_stranger(after):
            return after.strangeness if was_known else 0
        if self._is_stranger(before):
            return after.confidence if after.confidence >= _SURE_AFTER_STRANGER else 0
        is_new = was_known and after.best != before.best
        return after.confidence if is_new and after.confidence >= _SURE_AFTER else 0

    def _is_stranger(self, standing: Standing) -> bool:
        long_enough = standing.seconds >= LEAST_UNKNOWN_S
        return self._strangers and long_enough and standing.strangeness >= _STRANGER_AT


def _standings(verdicts: Verdicts) -> list[Standing]:
    return list(map(Standing, *(column.tolist() for column in verdicts)))
