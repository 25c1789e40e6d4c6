"""Turns summed scores into each driver's probability and novelty score.

The evidence of any stretch of a trip is one row of integers, the sum of its steps' rows. It has
the seconds, the seconds in and out of the car's gears, the steps' weight and each person's weighted
score. Then come the number of steps and their summed places, for each speed band.
"""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.batched_decider import for_each_row
from driveprint.apps.identity import gearing
from driveprint.apps.identity.features import BANDS, STEP_S, Steps
from driveprint.apps.identity.model import FULL_WEIGHT, IdentityModel
from driveprint.apps.identity.network import softmax
from driveprint.apps.identity.novelty import allowance, novelty_scores, project, signal_allowance
from driveprint.batching import record
from driveprint.codec import Floats

Evidence = NDArray[np.int64]
SECONDS, _IN_GEAR, _OUT_OF_GEAR, _WEIGHT, _FIRST_SCORE = range(5)
_TINY = 1e-9

# These constants were tuned on held-out trips of five data sets at once (docs/identity.md).
_SHARPNESS, _HALF_SHARP_S = 10.0, 450
"""Log odds grow with time at first, then level off: no trip averages out that day's traffic."""
_USUAL_MARGIN, _MARGIN_POWER = 1.8, 0.8
"""A household whose held-out trips were told apart less clearly gets less confidence."""
_TAIL = 4.0
"""Log odds beyond this grow only as a logarithm, since now and then a whole trip misleads."""
_USUAL_SURPRISE = 0.52
_RIVALRY, _HALF_RIVALRY_S = 0.7, 100
"""How much it adds to a driver's novelty score that somebody else's output is higher."""
_FAMILIAR_ODDS = 0.7
_STRANGERS_ARE_RARE = 1.3
"""Together, the log odds before any driving that it is nobody new. A name must do without the
second, because calling a thief by the owner's name is worse than calling the owner nothing."""
_FAMILIAR_SLOPE, _HALF_FAMILIAR_STEPS = 12.0, 80
_EVEN_ODDS_AT = -0.24


def weighted_scores(
    model: IdentityModel, bands: NDArray[np.intp], outputs: NDArray[np.integer]
) -> NDArray[np.int64]:
    """Each person's score in each step, from the step's sums of the core's outputs."""
    return _weighted(outputs, model.intercepts, model.band_weights[bands, None])


def _weighted(
    outputs: NDArray[np.integer], intercepts: NDArray[np.int64], weights: NDArray[np.int64]
) -> NDArray[np.int64]:
    return np.asarray((outputs + STEP_S * intercepts) * weights)


def step_evidence(model: IdentityModel, steps: Steps, outputs: NDArray[np.integer]) -> Evidence:
    """A row for each step."""
    return evidence_of_trips([model], [len(outputs)], steps, outputs)


def evidence_of_trips(
    models: Sequence[IdentityModel],
    counts: Sequence[int],
    steps: Steps,
    outputs: NDArray[np.integer],
) -> Evidence:
    """For the steps of several trips, end to end. Each trip has a model and a count of steps."""
    trips = np.arange(len(models)).repeat(counts)[:, None]
    places = project([model.novelty for model in models], counts, steps.activations)
    gears = np.array([model.gears for model in models])[trips, steps.gear_bins]
    weights = np.array([model.band_weights for model in models])[trips, steps.bands[:, None]]
    intercepts = for_each_row([model.intercepts for model in models], counts)
    first_band, width = _FIRST_SCORE + outputs.shape[1], 1 + places.shape[1]
    rows = np.zeros((len(places), first_band + BANDS * width), dtype=np.int64)
    rows[:, SECONDS], rows[:, _WEIGHT] = STEP_S, weights[:, 0]
    rows[:, _IN_GEAR], rows[:, _OUT_OF_GEAR] = (gears > 0).sum(axis=1), (gears < 0).sum(axis=1)
    rows[:, _FIRST_SCORE:first_band] = _weighted(outputs, intercepts, weights)
    each, starts = np.arange(len(rows)), first_band + steps.bands * width
    rows[each, starts] = 1
    rows[each[:, None], starts[:, None] + np.arange(1, width)] = places
    return rows


class Verdicts(NamedTuple):
    """A row for each stretch. Drivers are counted among the candidates."""

    seconds: NDArray[np.int64]
    best: NDArray[np.intp]
    chances: Floats
    """That each candidate is driving, allowing that it may be somebody new."""
    lead: Floats
    """The chance that the best is driving, if it is somebody whom the model has learned."""
    strangeness: Floats
    """1 where the driving has just passed every candidate's limit."""
    familiarity: Floats
    """The log odds that it is the nearest candidate rather than somebody new."""
    resemblance: Floats
    """The same for the best candidate."""
    other_car: NDArray[np.bool_]


class Scorer:
    """Its parameters have the model as first axis: one for all stretches, or one for each."""

    def __init__(self, model: IdentityModel, candidates: Sequence[int]) -> None:
        """`candidates` are the places, among the model's drivers, of those who may be named."""
        self._candidates = np.array(candidates)
        # Or one short trip of a newcomer would be too vague to rule any stranger out.
        enrolled = model.novelty.band_steps.astype(np.float64)
        if (tested := np.array([d.held_out_trips > 0 for d in model.drivers])).any():
            enrolled[~tested] = np.maximum(enrolled[~tested], enrolled[tested].mean(axis=0))
        self._parameters = record(
            limits=[float(model.drivers[place].limit) for place in candidates],
            centres=model.novelty.centres[self._candidates].astype(np.float64),
            enrolled=enrolled[self._candidates],
            signal_allowance=float(signal_allowance(model.signals)),
            sharpness=[_SHARPNESS * (model.margin / _USUAL_MARGIN) ** _MARGIN_POWER],
            unit=[2.0**-model.shift / FULL_WEIGHT],
        ).reshape(1)
        self._scores = slice(_FIRST_SCORE, _FIRST_SCORE + len(model.intercepts))
        # An owner's usual chance in a single window lies between a guess and certainty.
        self._usual_surprise = _USUAL_SURPRISE * np.log(len(model.intercepts))
        self.shape = (*candidates, len(model.intercepts), model.novelty.centres.shape[2])
        """Scorers can work together if this is equal."""

    @staticmethod
    def together(scorers: Sequence["Scorer"], counts: Sequence[int]) -> "Scorer":
        """One for the stretches of several trips, end to end, of which each has `counts`."""
        whole = copy(scorers[0])
        if len(scorers) > 1:
            each = (own._parameters.tobytes() * n for own, n in zip(scorers, counts, strict=True))
            whole._parameters = np.frombuffer(b"".join(each), whole._parameters.dtype)
        return whole

    def novelty(self, evidence: Evidence) -> tuple[Floats, Floats]:
        """For each candidate: a logarithm that is higher for another's driving, and its steps."""
        bands = evidence[:, self._scores.stop :].reshape(len(evidence), BANDS, -1)
        centres, enrolled = self._parameters["centres"], self._parameters["enrolled"]
        scores, steps = novelty_scores(bands[..., 0], bands[..., 1:], centres, enrolled)
        surprise = -np.log(self._chances(self._mean_scores(evidence, _HALF_RIVALRY_S)) + _TINY)
        return scores + _RIVALRY * (surprise - self._usual_surprise), steps

    def verdicts(self, evidence: Evidence) -> Verdicts:
        seconds, (novelty, steps) = evidence[:, SECONDS], self.novelty(evidence)
        log_odds = self._mean_scores(evidence, _HALF_SHARP_S) * self._parameters["sharpness"]
        behind = log_odds - log_odds.max(axis=1, keepdims=True)
        shares = self._chances(_TAIL * np.arcsinh(behind / _TAIL))
        excess = novelty - self._parameters["limits"]
        slope = _FAMILIAR_SLOPE * steps / (steps + _HALF_FAMILIAR_STEPS)
        familiarity = _FAMILIAR_ODDS - slope * (excess - _EVEN_ODDS_AT)
        geared = evidence[:, _IN_GEAR] + evidence[:, _OUT_OF_GEAR]
        foreign = evidence[:, _OUT_OF_GEAR] > gearing.MOST_FOREIGN_SHARE * geared
        best = evidence[:, self._scores].take(self._candidates, axis=1).argmax(axis=1)
        return Verdicts(
            seconds,
            best,
            shares / (1 + np.exp(-familiarity - _STRANGERS_ARE_RARE)),
            shares.max(axis=1),
            np.exp(excess.min(axis=1) - allowance(seconds) - self._parameters["signal_allowance"]),
            familiarity.max(axis=1),
            familiarity[np.arange(len(best)), best],
            foreign & (geared >= gearing.LEAST_IN_GEAR_S),
        )

    def _mean_scores(self, evidence: Evidence, prior_s: float) -> Floats:
        """Log odds for a window, as if `prior_s` seconds had favoured nobody."""
        weighted_s = evidence[:, _WEIGHT, None] * (STEP_S / FULL_WEIGHT)
        scores = evidence[:, self._scores] * self._parameters["unit"]
        return np.asarray(scores / (weighted_s + prior_s))

    def _chances(self, log_odds: Floats) -> Floats:
        return softmax(log_odds.T).T[:, self._candidates]
