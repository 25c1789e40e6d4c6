"""The evidence that the identity app would hold, had a trip begun where each stretch begins.

The decider's own functions score a step starting at every second. A stretch is then the sum of
every eighth, which is hundreds of times quicker than running a decider for each stretch.
"""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity import IdentityModel
from driveprint.apps.identity.evidence import Scorer, step_evidence, weighted_scores
from driveprint.apps.identity.features import (
    STEP_S,
    FeatureReader,
    IdentityExtractor,
    Steps,
    speed_bands,
)
from driveprint.apps.identity.novelty import NEURONS
from driveprint.codec import Floats
from driveprint.evaluation.identity.trials import LENGTHS_S, Scores, stretches
from driveprint.features.controls import LOOKBACK_S
from driveprint.recordings.trip import TripInfo

_STRETCHES_AT_ONCE = 128
"""So many stretches' evidence stays in the processor's cache."""


class ActivatedTrip:
    """A test trip, as far as it is the same for every model with the signals of `model`."""

    def __init__(self, trip: TripInfo, features: Floats, model: IdentityModel) -> None:
        reader = FeatureReader(trip, model.periods_s)
        self.seconds = reader.read(features)
        inputs = self.seconds.usable_inputs()
        self.activations = model.network.hidden.activate(inputs).astype(np.float64)
        """For each usable second."""
        self._bands = speed_bands(_every_step(inputs[:, 0]).reshape(-1, 1))
        warm_up_s = IdentityExtractor(trip).delay_s + reader.delay_s + LOOKBACK_S
        spans = [_counted_spans(self.seconds.usable, length_s, warm_up_s) for length_s in LENGTHS_S]
        # While the car stands, one stretch after another counts the same seconds.
        self._spans, places = np.unique(np.concatenate(spans), axis=0, return_inverse=True)
        self._places = np.split(places.ravel(), np.cumsum([len(own) for own in spans[:-1]]))

    def stretch_scores(
        self, model: IdentityModel, outputs: NDArray[np.int64], *, with_familiarity: bool
    ) -> dict[int, Scores]:
        """For each of `LENGTHS_S`, given the model's outputs for each usable second."""
        sums, (first, end) = _every_step_sum(outputs), self._spans.T
        totals = _totals(weighted_scores(model, self._bands, sums)[:, : len(model.drivers)])
        owners = np.where((end > first)[:, None], totals[end] - totals[first], np.nan)
        familiarity = np.full(len(owners), np.nan)
        if with_familiarity:
            totals = _totals(step_evidence(model, self._steps, sums))
            scorer, counted = Scorer(model, range(len(model.drivers))), np.flatnonzero(end > first)
            for start in range(0, len(counted), _STRETCHES_AT_ONCE):
                own = counted[start : start + _STRETCHES_AT_ONCE]
                familiarity[own] = scorer.verdicts(
                    totals[end[own]] - totals[first[own]]
                ).familiarity
        return {
            length_s: Scores(owners[own], familiarity[own])
            for length_s, own in zip(LENGTHS_S, self._places, strict=True)
        }

    @cached_property
    def _steps(self) -> Steps:
        """One that starts at each usable second."""
        activations = _every_step_sum(self.activations[:, :NEURONS].astype(np.int16))
        gear_bins = _every_step(self.seconds.gear_bins[self.seconds.usable])
        return Steps(self._bands, activations, gear_bins)


def _counted_spans(usable: NDArray[np.bool_], length_s: int, warm_up_s: int) -> NDArray[np.intp]:
    """For each stretch, where its whole steps begin and end among the usable seconds.

    A trip's first inputs are complete only after `warm_up_s`, and so are a stretch's.
    """
    counted, (starts, ends) = np.flatnonzero(usable), stretches(len(usable), length_s)
    first, last = counted.searchsorted(starts + warm_up_s), counted.searchsorted(ends)
    return np.column_stack((first, first + (last - first).clip(0) // STEP_S * STEP_S))


def _every_step(seconds: NDArray[np.int16]) -> NDArray[np.int16]:
    """A row for the step that starts at each second."""
    return np.column_stack(_shifted(seconds))


def _every_step_sum(seconds: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(sum(_shifted(seconds)))


def _shifted(seconds: NDArray[Any]) -> list[NDArray[Any]]:
    """The first second of every step, then the second one, and so on."""
    count = max(len(seconds) - STEP_S + 1, 0)
    return [seconds[later : later + count] for later in range(STEP_S)]


def _totals(steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """Row k is the sum of the steps that end at second k, a step earlier, and so on."""
    totals = np.pad(steps, ((STEP_S, STEP_S - len(steps) % STEP_S), (0, 0)))
    # NumPy's cumsum goes down one column at a time, which is several times slower on wide rows.
    for earlier, later in pairwise(totals.reshape(-1, STEP_S, steps.shape[1])):
        np.add(later, earlier, out=later)
    return totals
