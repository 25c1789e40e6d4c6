"""The evidence about whoever is at the wheel now. It starts afresh when the driver has changed."""

from collections import deque
from typing import NamedTuple

import numpy as np

from driveprint.apps.identity.evidence import Evidence
from driveprint.apps.identity.limits import LEAST_UNKNOWN_S
from driveprint.apps.identity.verdict import Judge, Verdicts

_SWAP_S = 20
"""No shorter stop lets two people change seats."""
_STOPS_KEPT = 8
_STEPS_BETWEEN_CHECKS = 4
_LEAST_STINT_S = 90
_CHANGE_AT = 0.9
_STRANGER_AT = 1.2
"""Above the usual limit, since every stop is one more chance of a false alarm."""


class Standing(NamedTuple):
    seconds: int
    best: int
    chances: list[float]
    strangeness: float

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
        changed = [
            (after.seconds * self._surprise(stop.standing, after), place)
            for place, (stop, after) in enumerate(zip(stops, since, strict=True))
            if self._is_other(stop.standing, after)
        ]
        if changed:
            place = max(changed)[1]
            self._evidence, self.standing = stretches[1 + place], since[place]
            self._stops.clear()
            self.changes += 1

    def _is_other(self, before: Standing, after: Standing) -> bool:
        if min(before.seconds, after.seconds) < _LEAST_STINT_S:
            return False
        if after.strangeness >= _STRANGER_AT and after.seconds >= LEAST_UNKNOWN_S:
            return self._strangers and before.strangeness < 1
        is_new = after.best != before.best or before.strangeness >= _STRANGER_AT
        return is_new and after.confidence >= _CHANGE_AT

    @staticmethod
    def _surprise(before: Standing, after: Standing) -> float:
        return max(after.confidence, min(after.strangeness, 1)) - after.chances[before.best]


def _standings(verdicts: Verdicts) -> list[Standing]:
    return list(map(Standing, *(column.tolist() for column in verdicts)))
