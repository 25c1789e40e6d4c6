"""Says each second who is driving, or why that is not known."""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.identity.driver_change import SWAP_S, ChangeDetector, Verdict
from driveprint.apps.identity.evidence import Evidence, Scorer, step_evidence
from driveprint.apps.identity.features import (
    STEP_S,
    WINDOW_STEPS,
    FeatureReader,
    step_sums,
    whole_steps,
)
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.novelty import LEAST_UNKNOWN_S, first_neurons
from driveprint.apps.identity.rates import rate_doubts
from driveprint.features.controls import INPUTS_PER_CONTROL
from driveprint.recordings.trip import TripInfo

TOO_LITTLE = "too little driving so far"

_NO_STEPS = np.empty((0, 0), np.int64)
_UNTOLD_LOSS_S = 3
"""Loggers drop a row now and then, which is not worth a word."""
_LEAST_KNOWN_S = 60
_NAME_AT, _KEEP_NAME_AT = 0.9, 0.75
_UNKNOWN_AT, _KEEP_UNKNOWN_AT = 1.0, 0.85
"""A status is kept more easily than gained, so that it does not flicker."""


def without_evidence(reason: str) -> Decision:
    return {
        "status": "undecided",
        "driver": None,
        "best_match": None,
        "confidence": 0.0,
        "strangeness": None,
        "alarm": False,
        "evidence": {},
        "evidence_s": 0,
        "driver_changes": 0,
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
    """The core is asked once a step. In between, and while no second counts, the verdict holds."""

    def __init__(
        self, trip: TripInfo, model: IdentityModel, candidates: Sequence[int], *, armed: bool
    ) -> None:
        """With no `candidates`, everybody is a stranger."""
        self._model = model
        self._armed = armed
        self._admits_nobody = not candidates
        candidates = candidates or range(len(model.drivers))
        self._names = [model.drivers[place].name for place in candidates]
        self._reader = FeatureReader(trip, model.signals)
        self._novelty_layer = first_neurons(model.network.hidden)
        self._no_name, self._no_stranger = _lasting_doubts(trip, model, candidates)
        self._changes = ChangeDetector(Scorer(model, candidates), strangers=not self._no_stranger)
        self._waiting = self._asked = np.empty((0, len(self._novelty_layer.weights)), np.int16)
        self._recent: NDArray[np.integer] = np.empty((0, len(self._novelty_layer.biases)), np.int16)
        self._counted_s = self._stood_s = self._lost_s = 0
        self._latest = without_evidence(self._no_name or TOO_LITTLE)

    def ask(self, frame: Frame) -> list[Query]:
        self._seconds = seconds = self._reader.read(frame.features)
        self._counting = seconds.usable_up_to(self._model.top_speed)
        new = seconds.inputs[self._counting].astype(np.int16)
        inputs = np.concatenate((self._waiting, new))
        self._asked = whole_steps(inputs)
        self._waiting = inputs[len(self._asked) :]
        return [Query(self._model.network, self._asked)] if len(self._asked) else []

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        steps = self._evidence(answers[0]) if answers and answers[0] is not None else _NO_STEPS
        # Verdict n holds once n of the steps have ended.
        verdicts, ended = [self._latest], 0
        seconds: list[tuple[int, str | None]] = []
        states = zip(self._seconds.moving.tolist(), self._counting.tolist(), strict=True)
        for second, (moving, counts) in enumerate(states):
            if moving and self._stood_s >= SWAP_S:
                verdicts += map(self._decision, self._changes.add(steps[len(verdicts) - 1 : ended]))
                self._changes.stopped()
            self._stood_s = 0 if moving else self._stood_s + 1
            self._counted_s += counts
            self._lost_s = 0 if counts else self._lost_s
            obstacle = None if counts else self._obstacle(second)
            if counts and self._counted_s % STEP_S == 0:
                if ended < len(steps):
                    ended += 1
                else:
                    obstacle = "the core did not answer in time"
            seconds.append((ended, obstacle))
        verdicts += map(self._decision, self._changes.add(steps[len(verdicts) - 1 :]))
        return [{**verdicts[n], "reason": why} if why else verdicts[n] for n, why in seconds]

    def _evidence(self, outputs: NDArray[np.int64]) -> Evidence:
        new = step_sums(self._novelty_layer.activate(self._asked), np.int16)
        activations = np.concatenate((self._recent, new))
        self._recent = activations[1 - WINDOW_STEPS :]
        return step_evidence(self._model, step_sums(outputs, np.int64), activations)

    def _obstacle(self, second: int) -> str | None:
        """Why a second gives no evidence, where that is more than a car at rest."""
        if self._seconds.cruising[second]:
            return "cruise control is driving"
        if self._seconds.usable[second]:
            return "this is faster than the enrolled trips"
        levels = self._seconds.inputs[second, ::INPUTS_PER_CONTROL].tolist()
        lost = list(compress(self._model.signals, map(math.isnan, levels)))
        self._lost_s = self._lost_s + 1 if lost else 0
        return missing_reason(lost) if self._lost_s > _UNTOLD_LOSS_S else None

    def _decision(self, verdict: Verdict) -> Decision:
        status, reason = self._status(verdict)
        best_match, chances = self._names[verdict.best], [round(x, 3) for x in verdict.chances]
        judged = verdict.seconds >= LEAST_UNKNOWN_S and not self._no_stranger
        self._latest = {
            "status": status,
            "driver": best_match if status == "known" else None,
            "best_match": best_match,
            "confidence": 0.0 if self._no_name else chances[verdict.best],
            "strangeness": round(verdict.strangeness, 2) if judged else None,
            "alarm": self._armed and status == "unknown",
            "evidence": dict(zip(self._names, chances, strict=True)),
            "evidence_s": verdict.seconds,
            "driver_changes": self._changes.changes,
            "reason": reason,
        }
        if self._admits_nobody:
            self._latest |= {"best_match": None, "confidence": 0.0, "evidence": {}}
        return self._latest

    def _status(self, verdict: Verdict) -> tuple[str, str | None]:
        if self._admits_nobody:
            status = "unknown" if verdict.seconds >= LEAST_UNKNOWN_S else "undecided"
            return status, "none of this vehicle's candidate drivers is enrolled"
        if self._no_name or verdict.seconds < _LEAST_KNOWN_S:
            return "undecided", self._no_name or TOO_LITTLE
        was_unknown = self._latest["status"] == "unknown"
        strange = verdict.strangeness >= (_KEEP_UNKNOWN_AT if was_unknown else _UNKNOWN_AT)
        if strange and verdict.seconds >= LEAST_UNKNOWN_S:
            if self._no_stranger:
                return "undecided", f"this is unlike the enrolled trips, but {self._no_stranger}"
            return "unknown", "this is not how anybody enrolled drives"
        if self._changes.suspect and verdict.confidence >= _KEEP_NAME_AT:
            return "undecided", "the driver may have changed at a stop"
        was_named = self._latest["driver"] == self._names[verdict.best]
        if verdict.confidence >= (_KEEP_NAME_AT if was_named else _NAME_AT):
            return "known", None
        return "undecided", "no driver stands out yet"


def _lasting_doubts(
    trip: TripInfo, model: IdentityModel, candidates: Sequence[int]
) -> tuple[str | None, str | None]:
    """Why no amount of this trip's driving can justify a name, and why none can an alarm."""
    no_name, no_stranger = rate_doubts(trip, model.rates_hz)
    if not any(driver.held_out_trips for driver in model.drivers):
        untested = [model.drivers[place].name for place in candidates]
        no_stranger = no_stranger or f"more trips of {', '.join(untested)} are needed"
        if len(model.intercepts) == 1:
            no_name = no_name or f"another trip of {untested[0]} is needed to compare with"
    return no_name, no_stranger
