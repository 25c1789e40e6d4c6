"""The first paper's 2-8-1 network, and the Intelligent Driver Model (Treiber et al., 2000)."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import optimize

from driveprint.apps.cruise.safety_limits import FULL_BRAKING, RATE_HZ
from driveprint.evaluation.cruise.closed_loop import Convoy, Law
from driveprint.evaluation.cruise.following import (
    EPISODE_TICKS,
    Episode,
    Follower,
    Run,
    episodes_of,
)
from driveprint.evaluation.estimators import fitted_copy
from driveprint.learning.estimators import OSELMRegressor
from driveprint.learning.normal_equations import Matrix

_PAPER_DRAWS, _PAPER_RIDGES = 3, (1e-3, 1.0, 30.0)
_PAPER_NEURONS = 8
# Following shows little of it, and fitting it made the held-out error worse.
_FREE_SPEED = 33.3
_MOST_FITTING_EPISODES, _MOST_FITTING_STEPS = 120, 15
_MOST_REFITS = 60


class Idm(NamedTuple):
    """The defaults are the textbook's, for a motorway."""

    time_gap_s: float = 1.5
    standing_gap_m: float = 2.0
    acceleration: float = 1.0
    braking: float = 1.5

    def law(self, gap: Matrix, speed: Matrix, lead_speed: Matrix) -> Matrix:
        closing_s = (speed - lead_speed) / (2 * np.sqrt(self.acceleration * self.braking))
        wanted = self.standing_gap_m + speed * np.maximum(0, self.time_gap_s + closing_s)
        share = 1 - (speed / _FREE_SPEED) ** 4 - (wanted / np.maximum(gap, 0.1)) ** 2
        acceleration: Matrix = np.maximum(self.acceleration * share, -FULL_BRAKING)
        return acceleration


_IDM_BOUNDS = Idm(0.8, 0.5, 0.2, 0.3), Idm(4, 10, 4, 6)


def _gap_errors_on(runs: Sequence[Run]) -> Callable[[Any], Matrix] | None:
    """Gives a law's errors in closed loop behind these leaders; None if no episode fits."""
    episodes: list[Episode] = [episode for run in runs for episode in episodes_of(run)]
    if not episodes:
        return None
    episodes = episodes[:: 1 + len(episodes) // _MOST_FITTING_EPISODES]
    convoy, recorded = Convoy(episodes), np.concatenate([episode.run.gap for episode in episodes])
    return lambda law: np.concatenate(convoy.gaps(law)) - recorded


def fit_idm(runs: Sequence[Run], start: Idm | None = None) -> Idm:
    """For the least gap error in closed loop, at a time gap of at least 0.8 s.

    Given the fit to nearly the same runs as a `start`, it takes one step from there.
    """
    if (gap_errors := _gap_errors_on(runs)) is None:
        return Idm()

    # The stubs take this function for the module of the same name.
    fit = optimize.least_squares(  # type: ignore[operator]
        lambda parameters: gap_errors(Idm(*parameters).law),
        start or Idm(),
        bounds=_IDM_BOUNDS,
        x_scale=Idm(),
        loss="soft_l1",
        f_scale=2,
        ftol=1e-3,
        max_nfev=2 if start else _MOST_FITTING_STEPS,
    )
    return Idm(*fit.x.tolist())


def refitted_idm(follower: Follower, start: Idm) -> Idm:
    """The parameters as arrays: for each episode, refitted on all that came before its takeover."""
    fits, every = [start], 1 + len(follower.episodes) // _MOST_REFITS
    for place, episode in enumerate(follower.episodes):
        is_due = episode.driven_ticks > EPISODE_TICKS and not place % every
        history = [*follower.training, *follower.before(episode)]
        fits.append(fit_idm(history, fits[-1]) if is_due else fits[-1])
    return Idm(*np.transpose(fits[1:]))


def temporal_distances(gap: Matrix, speed: Matrix, lead_speed: Matrix) -> Matrix:
    """Equations 12 and 13: the time headway, and the inverse of the time to collision."""
    gap = np.maximum(gap, 0.1)
    return np.column_stack((gap / np.maximum(speed, 0.1), (speed - lead_speed) / gap))


def paper_examples(runs: Sequence[Run]) -> Matrix:
    """Rows of the two temporal distances, and the acceleration that the driver chose."""
    tables = [
        np.column_stack(
            (
                temporal_distances(run.gap, run.speed, run.lead_speed),
                np.gradient(run.speed) * RATE_HZ,
            )
        )[run.moving]
        for run in runs
        if len(run) > 1
    ]
    return np.concatenate([np.empty((0, 3)), *tables])


class PaperNetwork:
    """Section 4.4, in the core's integers and with no safety limits."""

    def __init__(self, runs: Sequence[Run]) -> None:
        examples = paper_examples(runs)
        gap_errors, scored = _gap_errors_on(runs), []
        # With so few neurons much hangs on their draw, and on the ridge: it gets the best follower.
        for seed, ridge in product(range(_PAPER_DRAWS), _PAPER_RIDGES):
            fitted = OSELMRegressor(_PAPER_NEURONS, ridge=ridge, seed=seed).fit(
                examples[:, :2], examples[:, 2]
            )
            self._elm = fitted.to_fixed_point()
            scored.append((np.square(gap_errors(self.law)).sum() if gap_errors else 0, fitted))
        self._regressor = min(scored, key=lambda pair: pair[0])[1]
        self._elm = self._regressor.to_fixed_point()

    def adapted(self, runs: Sequence[Run]) -> "PaperNetwork":
        """A copy that has also learned from these runs, by the paper's equation 10."""
        adapted = deepcopy(self)
        if len(examples := paper_examples(runs)):
            adapted._regressor.partial_fit(examples[:, :2], examples[:, 2])
            adapted._elm = adapted._regressor.to_fixed_point()
        return adapted

    def predict(self, distances: Matrix) -> Matrix:
        return self._elm.decode(self._elm.network.evaluate(self._elm.encode(distances)))[:, 0]

    def law(self, gap: Matrix, speed: Matrix, lead_speed: Matrix) -> Matrix:
        return self.predict(temporal_distances(gap, speed, lead_speed))


def estimator_law(estimator: Any, runs: Sequence[Run], share: float = 1.0) -> Law:
    """The user's regressor, from the gap, the speed and the leader's speed to the acceleration.

    It is fitted on a random `share` of the ticks of `runs`.
    """
    tables = (
        np.column_stack((run.gap, run.speed, run.lead_speed, np.gradient(run.speed) * RATE_HZ))[
            run.moving
        ]
        for run in runs
        if len(run) > 1
    )
    rows = np.concatenate(list(tables))
    rows = rows[np.random.default_rng(0).random(len(rows)) < share]
    fitted = fitted_copy(estimator, rows[:, :-1], rows[:, -1])
    return lambda *inputs: np.maximum(
        np.ravel(fitted.predict(np.column_stack(inputs))), -FULL_BRAKING
    )
