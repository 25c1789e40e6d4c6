"""How steps of driving add up to a confidence in each driver, or to the sense of a stranger.

The evidence of any stretch of a trip is one row of integers, the sum of its steps' rows: the
seconds, the windows, each person's score, and the push away from each driver.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import STEP_S
from driveprint.apps.identity.model import IdentityModel
from driveprint.apps.identity.novelty import USUAL_PUSH
from driveprint.apps.identity.output_layer import softmax
from driveprint.apps.identity.windows import WINDOW_S, windows
from driveprint.codec import Floats

Evidence = NDArray[np.int64]
SECONDS, _WINDOWS, _FIRST_SCORE = range(3)
_TINY = 1e-9

_SHARPNESS, _HALF_SHARP_S = 16.0, 1500
"""Log odds grow with time at first, then level off: no trip averages out that day's traffic."""
_TRUST_IN_ONE_TRIP = 0.5
"""A single trip cannot tell a driver's habits from that day's traffic."""
_LONGEST_S = 1600
"""Beyond this, an owner's mean push shrinks no further, for the same reason."""
_USUAL_SURPRISE = 0.45
_RIVALRY, _HALF_RIVALRY_S = 0.7, 100
"""How much it adds to a driver's straying that somebody else's windows look more like these."""


def step_evidence(
    model: IdentityModel, outputs: NDArray[np.integer], activations: NDArray[np.integer]
) -> Evidence:
    """A row for each step, from its sums of the core's outputs and of the envelope's neurons.

    `activations` may begin with earlier steps, which then complete the first windows.
    """
    steps, people = outputs.shape
    pushes = model.envelope.pushes(windows(activations))
    rows = np.zeros((steps, _FIRST_SCORE + people + model.envelope.centres.size), dtype=np.int64)
    rows[:, SECONDS] = STEP_S
    rows[:, _FIRST_SCORE : _FIRST_SCORE + people] = outputs + STEP_S * model.intercepts
    if ended := len(pushes):
        rows[-ended:, _WINDOWS] = 1
        rows[-ended:, _FIRST_SCORE + people :] = pushes.reshape(ended, -1)
    return rows


class Standings(NamedTuple):
    """A row for each stretch, and a column for each enrolled driver."""

    seconds: NDArray[np.int64]
    scores: NDArray[np.int64]
    chances: Floats
    """That each is driving, if it is somebody whom the model has learned."""
    straying: Floats
    """A logarithm: near 0 for a driver's own trip of any length, and growing for another's."""


class Scales:
    """Weighs evidence."""

    def __init__(self, model: IdentityModel) -> None:
        self._drivers = len(model.drivers)
        self._centres_shape = model.envelope.centres.shape
        self._scores = slice(_FIRST_SCORE, _FIRST_SCORE + len(model.intercepts))
        trust = np.mean([1 if d.trips > 1 else _TRUST_IN_ONE_TRIP for d in model.drivers])
        self._sharpness = _SHARPNESS * trust
        self._unit = 2.0**-model.shift
        # An owner's usual chance in a single window lies between a guess and certainty.
        self._usual_surprise = _USUAL_SURPRISE * np.log(len(model.intercepts))
        # A centre is itself a mean of windows, and as uncertain.
        self._centre_drift = WINDOW_S / np.array([d.driving_s for d in model.drivers])

    def weigh(self, evidence: Evidence) -> Standings:
        seconds, ended = evidence[:, SECONDS, None], evidence[:, _WINDOWS, None]
        scores = evidence[:, self._scores]
        totals = scores * self._unit
        chances = self._chances(totals * (self._sharpness / (seconds + _HALF_SHARP_S)))
        surprise = -np.log(self._chances(totals / (seconds + _HALF_RIVALRY_S)) + _TINY)

        pushes = evidence[:, self._scores.stop :].reshape(-1, *self._centres_shape)
        length = np.maximum(ended, 1) * float(USUAL_PUSH)
        drift = np.square(pushes, dtype=np.float64).sum(axis=2) / (length * length)
        by_chance = WINDOW_S / seconds.clip(WINDOW_S, _LONGEST_S) + self._centre_drift
        straying = np.log(drift / by_chance + _TINY) + _RIVALRY * (surprise - self._usual_surprise)
        return Standings(seconds[:, 0], scores[:, : self._drivers], chances, straying)

    def _chances(self, log_odds: Floats) -> Floats:
        return softmax(log_odds.T).T[:, : self._drivers]
