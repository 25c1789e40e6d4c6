"""The paper's decision: each window votes for its largest output, and the votes add up."""

from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.identity.decider import without_evidence
from driveprint.apps.identity.paper_inputs import WindowReader, complete
from driveprint.apps.identity.paper_model import PaperModel

_LEAST_WINDOWS = 52
"""The paper's first decision comes three minutes into a trip."""
_DECIDING_SHARE = 2 / 3


class PaperDecider(Decider):
    """`lasting_doubt` says why no amount of this trip's driving can justify a name or an alarm."""

    def __init__(
        self, model: PaperModel, reader: WindowReader, lasting_doubt: str | None, *, armed: bool
    ) -> None:
        self._model = model
        self._reader = reader
        self._lasting_doubt = lasting_doubt
        self._armed = armed
        self._votes = [0] * len(model.intercepts)

    def ask(self, frame: Frame) -> list[Query]:
        windows = self._reader.read(frame.features)
        self._usable = complete(windows)
        if not self._usable.any():
            return []
        return [Query(self._model.network, self._model.scales.inputs(windows[self._usable]))]

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        if not answers or answers[0] is None:
            return [self._decision([]) for _ in frame.ticks]
        scores = iter(np.ldexp(answers[0] + self._model.intercepts, -self._model.shift).tolist())
        return [self._decision(next(scores) if usable else []) for usable in self._usable]

    def _decision(self, scores: list[float]) -> Decision:
        """After one more second, whose window has `scores` unless it is not usable."""
        drivers, votes = self._model.drivers, self._votes
        if scores:
            votes[scores.index(max(scores))] += 1
        if not (windows := sum(votes)):
            nothing = without_evidence("no whole window of driving so far")
            return {**nothing, "window": {}, "others": None}
        best = votes.index(max(votes[: len(drivers)]))
        doubt = self._doubt(windows)
        status = "undecided" if doubt else "known" if votes[best] == max(votes) else "unknown"
        return {
            **without_evidence(""),
            "status": status,
            "driver": drivers[best] if status == "known" else None,
            "likely": drivers[best] if status == "known" else None,
            "best_match": drivers[best],
            "confidence": round(votes[best] / windows, 3) if len(votes) > 1 else 0.0,
            "alarm": self._armed and status == "unknown",
            "evidence": {name: round(votes[k] / windows, 3) for k, name in enumerate(drivers)},
            "evidence_s": windows,
            "reason": doubt,
            "window": {name: round(x, 4) for name, x in zip(drivers, scores, strict=False)},
            "others": round(scores[-1], 4) if scores and self._model.has_others else None,
        }

    def _doubt(self, windows: int) -> str | None:
        if self._lasting_doubt:
            return self._lasting_doubt
        if windows < _LEAST_WINDOWS:
            return "too little driving so far"
        return "no driver stands out yet" if max(self._votes) < _DECIDING_SHARE * windows else None
