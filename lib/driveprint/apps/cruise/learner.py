"""Learns each driver's time gap and gains from the steady following in their confirmed trips."""

from collections import defaultdict
from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip, Decision, Frame, Label, newest_first
from driveprint.apps.cruise.features import (
    GAP,
    SIGHT,
    SPEED,
    UNDISTURBED,
    is_following,
    steady_stretches,
)
from driveprint.apps.cruise.gains import SIMULATED_TICKS, candidate_costs, gain_factors, no_costs
from driveprint.apps.cruise.model import ALL_SPEEDS, NEURONS, CruiseModel, core_inputs, hidden_layer
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.apps.cruise.tracker import SEEN
from driveprint.codec import Floats
from driveprint.learning.fixed_point import CoreModel
from driveprint.learning.normal_equations import LinearModel, NormalEquations
from driveprint.learning.oselm import solve_ridge

LEAST_FOLLOWING_S = 30
UNFIT_STATES = ("drowsy", "aggressive")

_ENOUGH_FOLLOWING_S = 5 * 3600
_SIMULATE_EVERY_TICKS = 5 * RATE_HZ
# At every m/s, the driver is taken to have kept their mean time gap for this long. It holds the
# curve level at speeds at which they have not followed.
_PRIOR_TICKS = 6 * RATE_HZ
_RIDGE = 0.01
_MS = 1000


class CruiseSummary(msgspec.Struct, frozen=True, eq=False):
    """The sums over some steady following. All are integers, so they add up exactly."""

    time_gaps_ms: NormalEquations
    gain_costs: NDArray[np.int64]


def summarize_following(rows: Floats, is_fit: NDArray[np.bool_]) -> CruiseSummary:
    """Of a trip's feature rows, leaving out those at which the driver was not fit to teach."""
    stretches, steady = steady_stretches(rows[:, UNDISTURBED]), np.zeros_like(is_fit)
    for stretch in stretches:
        steady[stretch] = True
    speeds, gaps = rows[:, SPEED], rows[:, GAP]
    following = is_fit & steady & is_following(speeds, gaps)
    seen = following & (rows[:, SIGHT] == SEEN)
    sums, time_gaps_s = NormalEquations.empty(NEURONS, 1), gaps[seen] / speeds[seen]
    if not seen.any():
        return CruiseSummary(sums, no_costs())
    activations = hidden_layer().activate(core_inputs(speeds[seen]))
    sums.add(activations, np.rint(time_gaps_s * _MS)[:, None])
    episodes = [
        rows[start : start + SIMULATED_TICKS]
        for stretch in stretches
        for start in range(stretch.start, stretch.stop - SIMULATED_TICKS, _SIMULATE_EVERY_TICKS)
        if following[start : start + SIMULATED_TICKS].all()
    ]
    if not episodes:
        return CruiseSummary(sums, no_costs())
    return CruiseSummary(sums, candidate_costs(np.array(episodes), float(time_gaps_s.mean())))


def unfit_ticks(whole: Frame, labels: Sequence[Label]) -> NDArray[np.bool_]:
    """The ticks of drowsy or aggressive driving."""
    states = whole.latest.get("state") or [None] * len(whole.ticks)
    unfit = np.array(list(map(is_unfit, states)), dtype=np.bool_)
    # A person's label overrules the state app. Where labels overlap, the unfit one wins.
    for label in sorted(labels, key=lambda label: label.value in UNFIT_STATES):
        if label.app == "state":
            unfit[label.covers(np.array(whole.ticks) / RATE_HZ)] = label.value in UNFIT_STATES
    return unfit


def is_unfit(state: Decision | None) -> bool:
    """Whether the state app's decision says drowsy or aggressive."""
    return state is not None and (bool(state.get("alert")) or state.get("state") in UNFIT_STATES)


class CruiseLearner:
    """Reads only each driver's latest five hours of following, however long their history is."""

    def __init__(self) -> None:
        self._trips: dict[str, list[ConfirmedTrip[CruiseSummary]]] = defaultdict(list)

    def add(self, trip: ConfirmedTrip[CruiseSummary]) -> None:
        assert trip.info.driver is not None
        self._trips[trip.info.driver].append(trip)

    def model(self) -> CruiseModel | None:
        drivers = {}
        for driver, trips in sorted(self._trips.items()):
            summaries, ticks = [], 0.0
            for trip in newest_first(trips):
                summaries.append(trip.summary)
                ticks += trip.summary.time_gaps_ms.count
                if ticks >= _ENOUGH_FOLLOWING_S * RATE_HZ:
                    break
            if model := fit_driver(summaries):
                drivers[driver] = model
        return CruiseModel(drivers) if drivers else None


def fit_driver(summaries: Sequence[CruiseSummary]) -> CoreModel | None:
    """One driver's network, or None if the summaries hold too little following."""
    observed = sum((each.time_gaps_ms for each in summaries), NormalEquations.empty(NEURONS, 1))
    if observed.count < LEAST_FOLLOWING_S * RATE_HZ:
        return None
    activations = hidden_layer().activate(core_inputs(ALL_SPEEDS))
    prior = NormalEquations.empty(NEURONS, 1)
    prior.add(activations, np.full((len(ALL_SPEEDS), 1), observed.target_sums // observed.count))
    time_gap_ms = solve_ridge(observed + prior.weighted(_PRIOR_TICKS), _RIDGE)

    wanted = NormalEquations.empty(NEURONS, 2)
    costs = sum((each.gain_costs for each in summaries), no_costs())
    wanted.add(activations, np.rint(gain_factors(costs, ALL_SPEEDS) * _MS))
    factors = solve_ridge(wanted, _RIDGE)
    output = (np.hstack(parts) / _MS for parts in zip(time_gap_ms, factors, strict=True))
    return CoreModel.of(hidden_layer(), LinearModel(*output))
