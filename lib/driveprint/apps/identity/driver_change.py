"""The evidence about whoever is at the wheel now. It starts afresh when the driver has changed."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from driveprint.apps.batched_decider import Call, Task, joined, parted
from driveprint.apps.identity.evidence import Evidence, Scorer
from driveprint.apps.identity.novelty import LEAST_UNKNOWN_S

SWAP_S = 20
"""No shorter stop lets two people change seats."""
_STOPS_KEPT = 12
_STEPS_BETWEEN_CHECKS = 4
_LEAST_STRETCH_S = 90
_SURE = 0.8
_CLEAR_LEAD = 0.99
"""Among many stops, some short stretch is bound to favour another of the enrolled drivers."""
_SURE_AFTER_STRANGER = 0.99
"""Among many stops, a thief is bound to pass for the owner after one of them."""
_STRANGER_AT = 1.15
"""Above the usual limit, since every stop is one more chance of a false alarm."""
_SUSPECT_BELOW = 0.01


class Verdict(msgspec.Struct, frozen=True, gc=False):
    seconds: int
    best: int
    chances: list[float]
    lead: float
    strangeness: float
    familiarity: float
    resemblance: float
    other_car: bool

    @property
    def confidence(self) -> float:
        return self.chances[self.best]

    @property
    def certainty(self) -> float:
        """The confidence, but no more than the cautious chance that it is not a stranger."""
        return min(self.confidence, 1 / (1 + math.exp(-self.resemblance)))


class _Stop(NamedTuple):
    evidence: Evidence
    verdict: Verdict
    """Both as they were when the car moved off."""


class ChangeDetector:
    """Sums the evidence, and compares the driving before and after each recent stop."""

    def __init__(self, scorer: Scorer, *, strangers: bool) -> None:
        """`strangers` says whether anybody can be called unknown."""
        self._scorer = scorer
        self._strangers = strangers
        self._evidence: Evidence = np.zeros(1, np.int64)
        self._stops = deque[_Stop](maxlen=_STOPS_KEPT)
        self._steps = 0
        self._verdict: Verdict | None = None
        self.changes = 0
        self.suspect = False
        """Whether the driving since some stop speaks against the best match."""

    def stopped(self) -> None:
        """The car moves off after a stop, or after a silence, for at least `SWAP_S`."""
        if self._verdict:
            self._stops.append(_Stop(self._evidence.copy(), self._verdict))

    def add(self, steps: Evidence, on_verdict: Callable[[Verdict], None]) -> Task[None]:
        """Report the verdict after each step. They are scored together, which is far quicker."""
        while count := len(steps):
            totals = np.add.accumulate(steps)
            totals += self._evidence
            stretches = [totals]
            first_check = -(self._steps + 1) % _STEPS_BETWEEN_CHECKS
            if self._stops and first_check < count:
                checked = totals[first_check::_STEPS_BETWEEN_CHECKS]
                stretches += [checked - stop.evidence for stop in self._stops]
            # A batch copies the model for each stretch, so a long block is better scored alone.
            alike = self._scorer.shape if count <= _STEPS_BETWEEN_CHECKS else self._scorer
            verdicts = yield Call(_score, alike, (self._scorer, joined(stretches)))
            for place in range(count):
                verdict = self._verdict = verdicts[place]
                self._evidence = totals[place]
                self._steps += 1
                if self._stops and not self._steps % _STEPS_BETWEEN_CHECKS:
                    first = count + place // _STEPS_BETWEEN_CHECKS
                    self._check(verdict, verdicts[first :: len(checked)])
                on_verdict(self._verdict)
                if self._verdict is not verdict:
                    break
            steps = steps[place + 1 :]

    def _check(self, whole: Verdict, since: Sequence[Verdict]) -> None:
        """Start afresh from the stop, if any, at which the driver most clearly changed."""
        lasting = (after for after in since if after.seconds >= _LEAST_STRETCH_S)
        self.suspect = any(after.chances[whole.best] < _SUSPECT_BELOW for after in lasting)
        contrast, place = max(
            (self._contrast(stop.verdict, after), place)
            for place, (stop, after) in enumerate(zip(self._stops, since, strict=True))
        )
        if contrast:
            self._evidence = self._evidence - self._stops[place].evidence
            self._verdict = since[place]
            self._stops.clear()
            self.changes += 1
            self.suspect = False

    def _contrast(self, before: Verdict, after: Verdict) -> float:
        """How clearly two stretches are different people's; 0 unless that is clear."""
        if min(before.seconds, after.seconds) < _LEAST_STRETCH_S:
            return 0
        if self._is_stranger(after):
            return after.strangeness if before.certainty >= _SURE else 0
        if self._is_stranger(before):
            return after.certainty if after.certainty >= _SURE_AFTER_STRANGER else 0
        is_new = after.best != before.best and min(before.lead, after.lead) >= _CLEAR_LEAD
        return after.certainty if is_new and min(before.certainty, after.certainty) >= _SURE else 0

    def _is_stranger(self, verdict: Verdict) -> bool:
        long_enough = verdict.seconds >= LEAST_UNKNOWN_S
        return self._strangers and long_enough and verdict.strangeness >= _STRANGER_AT


def _score(_: object, trips: list[tuple[Scorer, Evidence]]) -> list[list[Verdict]]:
    """For each trip, the verdict on each of its stretches."""
    scorers, stretches = zip(*trips, strict=True)
    counts = list(map(len, stretches))
    columns = Scorer.together(scorers, counts).verdicts(joined(stretches))
    return parted(list(map(Verdict, *(column.tolist() for column in columns))), counts)
