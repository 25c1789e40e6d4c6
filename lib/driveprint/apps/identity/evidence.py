"""Turns summed scores into each driver's probability and novelty score.

The evidence of any stretch of a trip is one row of integers, the sum of its steps' rows: the
seconds, the windows, each person's score, and the residual from each driver's centre.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import STEP_S, WINDOW_S, window_sums
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.network import softmax
from driveprint.apps.identity.novelty import USUAL_RESIDUAL, allowance
from driveprint.codec import Floats

Evidence = NDArray[np.int64]
SECONDS, _WINDOWS, _FIRST_SCORE = range(3)
_TINY = 1e-9

# These constants were tuned on the KIA trips.
_SHARPNESS, _HALF_SHARP_S = 16.0, 1500
"""Log odds grow with time at first, then level off: no trip averages out that day's traffic."""
_TRUST_IN_ONE_TRIP = 0.5
"""A single trip cannot tell a driver's habits from that day's traffic."""
_LONGEST_S = 1600
"""Beyond this, an owner's mean residual shrinks no further, for the same reason."""
_LEAST_CENTRE_S = 1200
"""Less driving earns a driver no more tolerance, or one short trip would shelter any stranger."""
_USUAL_SURPRISE = 0.45
_RIVALRY, _HALF_RIVALRY_S = 0.7, 100
"""How much it adds to a driver's novelty score that somebody else's output is higher."""
_FAMILIAR_ODDS = 0.7
"""The log odds, before any driving, that it is nobody new. They are low, because calling a thief
by the owner's name is worse than calling the owner nothing."""
_FAMILIAR_SLOPE, _HALF_FAMILIAR_S = 12.0, 600
_EVEN_ODDS_AT = -0.2


def step_evidence(
    model: IdentityModel, outputs: NDArray[np.integer], activations: NDArray[np.integer]
) -> Evidence:
    """A row for each step, from its sums of the core's outputs and of the novelty neurons.

    `activations` may begin with earlier steps, which then complete the first windows.
    """
    steps, people = outputs.shape
    residuals = model.novelty.residuals(window_sums(activations))
    rows = np.zeros((steps, _FIRST_SCORE + people + model.novelty.centres.size), dtype=np.int64)
    rows[:, SECONDS] = STEP_S
    rows[:, _FIRST_SCORE : _FIRST_SCORE + people] = outputs + STEP_S * model.intercepts
    if ended := len(residuals):
        rows[-ended:, _WINDOWS] = 1
        rows[-ended:, _FIRST_SCORE + people :] = residuals.reshape(ended, -1)
    return rows


class Verdicts(NamedTuple):
    """A row for each stretch. Drivers are counted among the candidates."""

    seconds: NDArray[np.int64]
    best: NDArray[np.intp]
    chances: Floats
    """That each candidate is driving, allowing that it may be somebody new."""
    strangeness: Floats
    """1 where the driving has just passed every candidate's limit."""
    familiarity: Floats
    """The log odds that it is the nearest candidate rather than somebody new."""


class Scorer:
    def __init__(self, model: IdentityModel, candidates: Sequence[int]) -> None:
        """`candidates` are the places, among the model's drivers, of those who may be named."""
        self._candidates = np.array(candidates)
        drivers = [model.drivers[place] for place in candidates]
        self._limits = np.array([driver.limit for driver in drivers])
        self._centres_shape = model.novelty.centres.shape
        self._scores = slice(_FIRST_SCORE, _FIRST_SCORE + len(model.intercepts))
        trust = np.mean([1 if d.trips > 1 else _TRUST_IN_ONE_TRIP for d in model.drivers])
        self._sharpness = _SHARPNESS * trust
        self._unit = 2.0**-model.shift
        # An owner's usual chance in a single window lies between a guess and certainty.
        self._usual_surprise = _USUAL_SURPRISE * np.log(len(model.intercepts))
        # A centre is itself a mean of windows, and as uncertain.
        tested = any(driver.held_out_trips for driver in model.drivers)
        least_s = [_LEAST_CENTRE_S * (tested and not d.held_out_trips) for d in drivers]
        self._centre_drift = WINDOW_S / np.maximum([d.driving_s for d in drivers], least_s)

    def novelty(self, evidence: Evidence) -> Floats:
        """For each candidate, a logarithm: near 0 for their own trips, and more for another's."""
        seconds, ended = evidence[:, SECONDS, None], evidence[:, _WINDOWS, None]
        totals = evidence[:, self._scores] * self._unit
        surprise = -np.log(self._chances(totals / (seconds + _HALF_RIVALRY_S)) + _TINY)
        residuals = evidence[:, self._scores.stop :].reshape(-1, *self._centres_shape)
        squares = np.square(residuals[:, self._candidates], dtype=np.float64).sum(axis=2)
        drift = squares / np.square(np.maximum(ended, 1) * float(USUAL_RESIDUAL))
        by_chance = WINDOW_S / seconds.clip(WINDOW_S, _LONGEST_S) + self._centre_drift
        return np.asarray(
            np.log(drift / by_chance + _TINY) + _RIVALRY * (surprise - self._usual_surprise)
        )

    def verdicts(self, evidence: Evidence) -> Verdicts:
        seconds, scores = evidence[:, SECONDS], evidence[:, self._scores]
        sharpness = self._sharpness / (seconds[:, None] + _HALF_SHARP_S)
        excess = self.novelty(evidence) - self._limits
        slope = _FAMILIAR_SLOPE * seconds / (seconds + _HALF_FAMILIAR_S)
        log_odds = _FAMILIAR_ODDS - slope[:, None] * (excess - _EVEN_ODDS_AT)
        return Verdicts(
            seconds,
            scores.take(self._candidates, axis=1).argmax(axis=1),
            self._chances(scores * self._unit * sharpness) / (1 + np.exp(-log_odds)),
            np.exp(excess.min(axis=1) - allowance(seconds)),
            log_odds.max(axis=1),
        )

    def _chances(self, log_odds: Floats) -> Floats:
        return softmax(log_odds.T).T[:, self._candidates]
