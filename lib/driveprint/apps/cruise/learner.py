"""Learns each driver's time gap and responsiveness from their steady, sober following."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip, Decision, Frame, Label
from driveprint.apps.cruise.controller import MOST_STYLE
from driveprint.apps.cruise.features import GAP, SIGHT, SPEED, UNDISTURBED, steady_stretches
from driveprint.apps.cruise.model import (
    NEURONS,
    TOP_SPEED,
    UNITS,
    CruiseModel,
    DriverModel,
    core_inputs,
    hidden_layer,
)
from driveprint.apps.cruise.responsiveness import (
    REHEARSAL_TICKS,
    best_gains,
    no_rehearsals,
    rehearse,
)
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.apps.cruise.tracker import SEEN
from driveprint.codec import Floats
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import Network
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.oselm import solve_ridge

CruiseSummary = tuple[Floats, NDArray[np.bool_]]

LEAST_FOLLOWING_S = 30
UNFIT_STATES = ("drowsy", "aggressive")

_LEAST_SPEED = 3.0
_REHEARSE_EVERY_TICKS = 5 * RATE_HZ
_SPEEDS = np.arange(TOP_SPEED + 1.0)
# At every m/s, the driver is taken to have kept their mean time gap for this long. It holds the
# curve level at speeds at which they have not followed.
_PRIOR_TICKS = 6 * RATE_HZ
_RIDGE = 0.01


@dataclass
class _Sums:
    """All are integers, so the order of the trips changes no bit."""

    time_gaps: NormalEquations = field(default_factory=lambda: NormalEquations.empty(NEURONS, 1))
    rehearsals: NDArray[np.int64] = field(default_factory=no_rehearsals)


class CruiseLearner:
    def __init__(self) -> None:
        self._sums: dict[str, _Sums] = {}

    def model(self) -> CruiseModel | None:
        drivers = {
            driver: _solve(sums)
            for driver, sums in sorted(self._sums.items())
            if sums.time_gaps.count >= LEAST_FOLLOWING_S * RATE_HZ
        }
        return CruiseModel(drivers) if drivers else None

    def add(self, trip: ConfirmedTrip[CruiseSummary]) -> None:
        (rows, fit), driver = trip.summary, trip.info.driver or ""
        stretches, steady = steady_stretches(rows[:, UNDISTURBED]), np.zeros_like(fit)
        for stretch in stretches:
            steady[stretch] = True
        speeds, gaps = rows[:, SPEED], rows[:, GAP]
        # A car further off than the longest time gap is in sight, but is not being followed.
        following = fit & steady & (speeds > _LEAST_SPEED) & (gaps < MOST_STYLE.time_gap_s * speeds)
        if not (seen := following & (rows[:, SIGHT] == SEEN)).any():
            return
        sums, time_gaps_s = self._sums.setdefault(driver, _Sums()), gaps[seen] / speeds[seen]
        activations = hidden_layer().activate(core_inputs(speeds[seen]))
        sums.time_gaps.add(activations, np.rint(time_gaps_s / UNITS[0])[:, None])
        episodes = [
            rows[start : start + REHEARSAL_TICKS]
            for stretch in stretches
            for start in range(stretch.start, stretch.stop - REHEARSAL_TICKS, _REHEARSE_EVERY_TICKS)
            if following[start : start + REHEARSAL_TICKS].all()
        ]
        if episodes:
            sums.rehearsals += rehearse(np.array(episodes), float(time_gaps_s.mean()))


def flagged(whole: Frame, labels: Sequence[Label]) -> NDArray[np.bool_]:
    """The ticks of drowsy or aggressive driving."""
    states = whole.latest.get("state") or [None] * len(whole.ticks)
    flagged = np.array([state is not None and _is_unfit(state) for state in states])
    # What a person says of a stretch overrules the state app, and their doubt comes last.
    for label in sorted(labels, key=lambda label: label.value in UNFIT_STATES):
        if label.app == "state":
            flagged[label.covers(np.array(whole.ticks) / RATE_HZ)] = label.value in UNFIT_STATES
    return flagged


def _is_unfit(state: Decision) -> bool:
    return bool(state.get("alert")) or state.get("state") in UNFIT_STATES


def _solve(sums: _Sums) -> DriverModel:
    activations, observed = hidden_layer().activate(core_inputs(_SPEEDS)), sums.time_gaps
    prior = NormalEquations.empty(NEURONS, 1)
    prior.add(activations, np.full((len(_SPEEDS), 1), observed.target_sums / observed.count))
    time_gap = solve_ridge(observed + prior.weighted(_PRIOR_TICKS), _RIDGE)

    time_gaps_s = time_gap.predict(activations)[:, 0] * UNITS[0]
    wanted = NormalEquations.empty(NEURONS, 2)
    wanted.add(activations, best_gains(sums.rehearsals, _SPEEDS, time_gaps_s) / UNITS[1:])
    gains = solve_ridge(wanted, _RIDGE)

    weights, shift = quantize_weights(np.hstack((time_gap.weights, gains.weights)))
    first, second, third = np.rint([*time_gap.intercepts, *gains.intercepts]).astype(int).tolist()
    network = Network(hidden_layer(), weights)
    return DriverModel(network, shift, (first, second, third))
