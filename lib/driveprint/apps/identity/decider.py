"""Says each second who is driving, or why that is not known."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.batched_decider import (
    BatchedDecider,
    Call,
    Task,
    joined,
    parted,
    runs_of_equal,
)
from driveprint.apps.current_driver import CORE_IS_LATE
from driveprint.apps.identity.driver_change import SWAP_S, ChangeDetector, Verdict
from driveprint.apps.identity.evidence import Evidence, Scorer, evidence_of_trips
from driveprint.apps.identity.features import (
    REPORTED_CRUISE,
    STEP_S,
    FeatureReader,
    Steps,
    read_together,
    step_sums,
)
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.novelty import LEAST_UNKNOWN_S, first_neurons
from driveprint.codec import Floats
from driveprint.features.controls import INPUTS_PER_CONTROL, JITTERS
from driveprint.learning.network import HiddenLayer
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

_Run = tuple[int, list[int]]
"""So many seconds with one `moving`, `usable` and `cruise`, and a bit for each missing signal."""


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
        self._decision = without_evidence(reason)

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        return [self._decision] * len(frame.ticks)


class IdentityDecider(BatchedDecider):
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
        self._waiting = b""
        """The usable seconds that do not yet make a step: each one's inputs and gear bin."""
        self._width = len(self._novelty_layer.weights) + 1
        self._step_bytes = STEP_S * self._width * np.dtype(np.int16).itemsize
        self._counted_s = self._stood_s = self._lost_s = 0
        self._latest = without_evidence(self._no_name or TOO_LITTLE)

    def task(self, frame: Frame) -> Task[list[Decision]]:
        reader, features = self._reader, frame.features
        runs, usable = yield Call(_read, (reader.kernel, len(features)), (reader, features))
        self._waiting += usable
        steps = _NO_STEPS
        if len(self._waiting) >= self._step_bytes:
            steps = yield from self._evidence()
        # Verdict n holds once n of the steps have ended. `held` has n, an obstacle and how long.
        self._verdicts = verdicts = [self._latest]
        held: list[tuple[int, str | None, int]] = []
        ended = 0
        for seconds, (moving, counts, cruise, lost) in runs:
            if moving and self._stood_s >= SWAP_S:
                yield from self._changes.add(steps[len(verdicts) - 1 : ended], self._conclude)
                self._changes.stopped()
            self._stood_s = 0 if moving else self._stood_s + seconds
            if not counts:
                obstacle, untold_s = self._obstacle(cruise, lost, seconds)
                held += (ended, None, untold_s), (ended, obstacle, seconds - untold_s)
                continue
            since = 0
            for end in range((STEP_S - 1 - self._counted_s) % STEP_S, seconds, STEP_S):
                held.append((ended, None, end - since))
                if ended < len(steps):
                    ended, since = ended + 1, end
                else:
                    held.append((ended, CORE_IS_LATE, 1))
                    since = end + 1
            held.append((ended, None, seconds - since))
            self._counted_s, self._lost_s = self._counted_s + seconds, 0
        if ended:
            yield from self._changes.add(steps[len(verdicts) - 1 :], self._conclude)
        decisions: list[Decision] = []
        for n, why, seconds in held:
            decisions += [{**verdicts[n], "reason": why} if why else verdicts[n]] * seconds
        return decisions

    def _evidence(self) -> Task[Evidence]:
        """Of the whole steps among the waiting seconds. There is none if the core is late."""
        end = len(self._waiting) - len(self._waiting) % self._step_bytes
        rows = np.frombuffer(self._waiting[:end], np.int16).reshape(-1, self._width)
        self._waiting = self._waiting[end:]
        (outputs,) = yield [Query(self._model.network, np.ascontiguousarray(rows[:, :-1]))]
        if outputs is None:
            return _NO_STEPS
        alike = self._novelty_layer, outputs.shape[1]
        evidence: Evidence = yield Call(_weigh, alike, (self._model, rows, outputs))
        return evidence

    def _obstacle(self, cruise: int, lost: int, seconds: int) -> tuple[str | None, int]:
        """Why seconds give no evidence, unless the car only stands; and how many go untold."""
        if cruise:
            verb = "is" if cruise == REPORTED_CRUISE else "seems to be"
            return f"cruise control {verb} driving", 0
        if not lost:
            self._lost_s = 0
            return None, 0
        # A trip's first rows are empty too, since they describe a moment before its start.
        untold_s = (_UNTOLD_LOSS_S if self._counted_s else _UNTOLD_START_S) - self._lost_s
        self._lost_s += seconds
        names = [name for place, name in enumerate(self._model.periods_s) if lost >> place & 1]
        return missing_reason(names), min(max(untold_s, 0), seconds)

    def _conclude(self, verdict: Verdict) -> None:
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
        self._verdicts.append(self._latest)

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


def _read(_: object, trips: list[tuple[FeatureReader, Floats]]) -> list[tuple[list[_Run], bytes]]:
    """For each trip: its runs, and the inputs and gear bin of each usable one, as int16."""
    readers, features = zip(*trips, strict=True)
    seconds = read_together(readers, joined(features).reshape(len(trips), *features[0].shape))
    missing = np.isnan(seconds.inputs[..., ::INPUTS_PER_CONTROL])
    lost = missing @ (1 << np.arange(missing.shape[-1]))
    columns = np.array((seconds.moving, seconds.usable, seconds.cruise, lost), np.int64)
    runs = runs_of_equal(columns.reshape(len(columns), -1), [len(features[0])] * len(trips))
    rows = np.column_stack((seconds.usable_inputs(), seconds.gear_bins[seconds.usable]))
    sizes = seconds.usable.sum(axis=1) * (rows.shape[1] * rows.itemsize)
    return list(zip(runs, parted(rows.tobytes(), sizes.tolist()), strict=True))


def _weigh(
    alike: tuple[HiddenLayer, int],
    trips: list[tuple[IdentityModel, NDArray[np.int16], NDArray[np.int64]]],
) -> list[Evidence]:
    """For each trip, the evidence of the steps that its rows and the core's outputs make."""
    models, rows, outputs = zip(*trips, strict=True)
    counts, seconds = [len(own) // STEP_S for own in rows], joined(rows)
    steps = Steps.of(seconds[:, :-1], seconds[:, -1], alike[0])
    sums = step_sums(joined(outputs), np.int64)
    return parted(evidence_of_trips(models, counts, steps, sums), counts)


def _lasting_doubts(model: IdentityModel, names: Sequence[str]) -> tuple[str | None, str | None]:
    """Why no amount of driving can justify a name, and why none can an alarm."""
    if any(driver.held_out_trips for driver in model.drivers):
        return None, None
    alone = len(model.intercepts) == 1
    no_name = f"another trip of {names[0]} is needed to compare with" if alone else None
    return no_name, f"more trips of {', '.join(names)} are needed"
