"""Says each second who is driving, or why that is not known."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.identity.evidence import Evidence
from driveprint.apps.identity.features import FeatureReader
from driveprint.apps.identity.model import IdentityModel
from driveprint.recordings.trip import TripInfo

_LEAST_EVIDENCE_S = 60
_NAME_AT = 0.9
_KEEP_NAME_AT = 0.8
"""Lower than `_NAME_AT`, so that a name does not flicker."""


def without_evidence(reason: str) -> Decision:
    return {
        "status": "undecided",
        "driver": None,
        "best_match": None,
        "confidence": 0.0,
        "alarm": False,
        "evidence": {},
        "evidence_s": 0,
        "reason": reason,
    }


def missing_reason(signals: Sequence[str]) -> str:
    return f"{', '.join(signals)} {'is' if len(signals) == 1 else 'are'} missing"


class Abstainer(Decider):
    """For a trip on which no evidence can be had."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        return [without_evidence(self._reason) for _ in frame.ticks]


class IdentityDecider(Decider):
    def __init__(self, trip: TripInfo, model: IdentityModel) -> None:
        self._model = model
        self._reader = FeatureReader(trip, model.signals)
        self._evidence = Evidence(model)
        self._lasting_doubt = _lasting_doubt(trip, model)
        self._named: str | None = None

    def ask(self, frame: Frame) -> list[Query]:
        inputs = self._reader.read(frame.features).inputs
        return [Query(self._model.network, inputs)] if len(inputs) else []

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        seconds = self._reader.read(frame.features)
        outputs = answers[0] if answers else None
        if outputs is None:
            telling = np.zeros_like(seconds.telling)
            scores = np.empty((0, len(self._model.drivers)), dtype=np.int64)
        else:
            telling, scores = seconds.telling, self._model.scores(outputs, seconds.statistics)

        obstacles: list[str | None] = [None] * len(telling)
        for second in np.flatnonzero(seconds.telling & ~telling):
            obstacles[second] = "the core did not answer in time"
        for second in np.flatnonzero(seconds.missing.any(axis=1)):
            lost = compress(self._model.signals, seconds.missing[second])
            obstacles[second] = missing_reason(list(lost))
        standings = (column.tolist() for column in self._evidence.add(telling, scores))
        return list(map(self._decision, obstacles, *standings))

    def _decision(
        self,
        obstacle: str | None,
        evidence_s: int,
        mean_scores: list[float],
        best: int,
        confidence: float,
    ) -> Decision:
        best_match = self._model.drivers[best]
        doubt = self._doubt(best_match, confidence, evidence_s)
        self._named = None if doubt else best_match
        return {
            "status": "undecided" if doubt else "known",
            "driver": self._named,
            "best_match": best_match if evidence_s else None,
            "confidence": confidence if evidence_s else 0.0,
            "alarm": False,
            "evidence": dict(zip(self._model.drivers, mean_scores, strict=True)),
            "evidence_s": evidence_s,
            "reason": obstacle or doubt,
        }

    def _doubt(self, best_match: str, confidence: float, evidence_s: int) -> str | None:
        if self._lasting_doubt:
            return self._lasting_doubt
        if evidence_s < _LEAST_EVIDENCE_S:
            return "too little driving so far"
        if confidence < (_KEEP_NAME_AT if best_match == self._named else _NAME_AT):
            return "no driver stands out yet"
        return None


def _lasting_doubt(trip: TripInfo, model: IdentityModel) -> str | None:
    """Why no amount of this trip's driving can justify a name."""
    if len(model.drivers) == 1:
        return "only one driver is enrolled, so there is nobody to compare with"
    if unlike := model.unlike_rates(trip):
        return f"this trip and the enrolled ones record {', '.join(unlike)} at different rates"
    return None
