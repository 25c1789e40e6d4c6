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
    REPORTED_CRUISE,
    STEP_S,
    FeatureReader,
    Steps,
    step_sums,
    whole_steps,
)
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.novelty import LEAST_UNKNOWN_S, first_neurons
from driveprint.features.controls import INPUTS_PER_CONTROL, JITTERS
from driveprint.recordings.trip import TripInfo

TOO_LITTLE = "too little driving so far"
OTHER_CAR = "the gear ratios look like another car's; check the vehicle"

_NO_STEPS = np.empty((0, 0), np.int64)
_UNTOLD_LOSS_S, _UNTOLD_START_S = 3, 20
"""Loggers drop a row now and then, which is not worth a word."""
_LEAST_LIKELY_S, _LEAST_KNOWN_S = 32, 60
_LIKELY_AT, _KEEP_LIKELY_AT = 0.94, 0.6
_FAMILIAR_AT, _KEEP_FAMILIAR_AT = 0.0, -0.7
"""Of the chance among the enrolled drivers, and of the log odds that it is one of them."""
_NAME_AT, _KEEP_NAME_AT = 0.9, 0.75
_UNKNOWN_AT, _KEEP_UNKNOWN_AT = 1.0, 0.85
"""A status is kept more easily than gained, so that it does not flicker."""


def without_evidence(reason: str) -> Decision:
    return {
        "status": "undecided",
        "driver": None,
        "likely": None,
        "best_match": None,
        "confidence": 0.0,
        "strangeness": None,
        "alarm": False,
        "other_car": False,
        "evidence": {},
        "evidence_s": 0,
        "driver_changes": 0,
        "reason": reason,
    }


def missing_reason(signals: Sequence[str]) -> str:
    signals = [name for name in signals if JITTERS.get(name) not in signals]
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
        self._reader = FeatureReader(trip, model.periods_s)
        self._novelty_layer = first_neurons(model.network.hidden)
        self._no_name, self._no_stranger = _lasting_doubts(model, self._names)
        self._changes = ChangeDetector(Scorer(model, candidates), strangers=not self._no_stranger)
        # The inputs of the seconds that do not yet make a step, and each one's gear bin.
        self._waiting = np.empty((0, len(self._novelty_layer.weights) + 1), np.int16)
        self._counted_s = self._stood_s = self._lost_s = 0
        self._latest = without_evidence(self._no_name or TOO_LITTLE)

    def ask(self, frame: Frame) -> list[Query]:
        self._seconds = seconds = self._reader.read(frame.features)
        new = np.column_stack((seconds.usable_inputs(), seconds.gear_bins[seconds.usable]))
        rows = np.concatenate((self._waiting, new))
        asked = whole_steps(rows)
        self._inputs, self._gear_bins = np.ascontiguousarray(asked[:, :-1]), asked[:, -1]
        self._waiting = rows[len(asked) :]
        return [Query(self._model.network, self._inputs)] if len(asked) else []

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        steps = self._evidence(answers[0]) if answers and answers[0] is not None else _NO_STEPS
        # Verdict n holds once n of the steps have ended.
        verdicts, ended = [self._latest], 0
        seconds: list[tuple[int, str | None]] = []
        states = zip(self._seconds.moving.tolist(), self._seconds.usable.tolist(), strict=True)
        for second, (moving, counts) in enumerate(states):
            if moving and self._stood_s >= SWAP_S:
                passed = steps[len(verdicts) - 1 : ended]
                verdicts += map(self._decision, self._changes.add(passed))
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
        steps = Steps.of(self._inputs, self._gear_bins, self._novelty_layer)
        return step_evidence(self._model, steps, step_sums(outputs, np.int64))

    def _obstacle(self, second: int) -> str | None:
        """Why a second gives no evidence, where that is more than a car at rest."""
        if cruise := self._seconds.cruise[second]:
            return f"cruise control {'is' if cruise == REPORTED_CRUISE else 'seems to be'} driving"
        levels = self._seconds.inputs[second, ::INPUTS_PER_CONTROL].tolist()
        lost = list(compress(self._model.periods_s, map(math.isnan, levels)))
        self._lost_s = self._lost_s + 1 if lost else 0
        # A trip's first rows are empty too, since they describe a moment before its start.
        told_after_s = _UNTOLD_LOSS_S if self._counted_s else _UNTOLD_START_S
        return missing_reason(lost) if self._lost_s > told_after_s else None

    def _decision(self, verdict: Verdict) -> Decision:
        status, reason = self._status(verdict)
        best_match, chances = self._names[verdict.best], [round(x, 3) for x in verdict.chances]
        judged = verdict.seconds >= LEAST_UNKNOWN_S and not self._no_stranger
        is_likely = status == "known" or (status == "undecided" and self._is_likely(verdict))
        self._latest = {
            "status": status,
            "driver": best_match if status == "known" else None,
            "likely": best_match if is_likely else None,
            "best_match": best_match,
            "confidence": 0.0 if self._no_name or verdict.other_car else chances[verdict.best],
            "strangeness": round(verdict.strangeness, 2) if judged else None,
            "alarm": self._armed and status == "unknown",
            "other_car": verdict.other_car,
            "evidence": dict(zip(self._names, chances, strict=True)),
            "evidence_s": verdict.seconds,
            "driver_changes": self._changes.changes,
            "reason": OTHER_CAR if verdict.other_car else reason,
        }
        if self._admits_nobody:
            self._latest |= {"likely": None, "best_match": None, "confidence": 0.0, "evidence": {}}
        return self._latest

    def _is_likely(self, verdict: Verdict) -> bool:
        if self._no_name or self._changes.suspect or verdict.other_car:
            return False
        if self._latest["likely"] == self._names[verdict.best]:
            return verdict.lead >= _KEEP_LIKELY_AT and verdict.resemblance >= _KEEP_FAMILIAR_AT
        is_clear = verdict.lead >= _LIKELY_AT and verdict.resemblance >= _FAMILIAR_AT
        return is_clear and verdict.seconds >= _LEAST_LIKELY_S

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
        if self._changes.suspect and verdict.certainty >= _KEEP_NAME_AT:
            return "undecided", "the driver may have changed at a stop"
        was_named = self._latest["driver"] == self._names[verdict.best]
        is_sure = verdict.certainty >= (_KEEP_NAME_AT if was_named else _NAME_AT)
        if is_sure and not verdict.other_car:
            return "known", None
        return "undecided", "no driver stands out yet"


def _lasting_doubts(model: IdentityModel, names: Sequence[str]) -> tuple[str | None, str | None]:
    """Why no amount of driving can justify a name, and why none can an alarm."""
    if any(driver.held_out_trips for driver in model.drivers):
        return None, None
    alone = len(model.intercepts) == 1
    no_name = f"another trip of {names[0]} is needed to compare with" if alone else None
    return no_name, f"more trips of {', '.join(names)} are needed"
