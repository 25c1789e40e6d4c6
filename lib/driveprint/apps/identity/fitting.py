"""From each driver's sums to the model's integers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from driveprint.apps.identity.model import IdentityModel
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer, Network
from driveprint.learning.normal_equations import Matrix, NormalEquations, solve_balanced

EXAMPLE_S = 32
"""The output layer is linear, so weights fitted to sums of seconds also score single seconds."""

_TRIP_VARIATION_WEIGHT = 32
_NOISE = 4 * EXAMPLE_S
"""As if each feature's mean over an example were uncertain by four of its smallest steps."""
_SHARPNESS_PER_RIVAL = 3.2
_TRUST_IN_ONE_TRIP = 0.3


class TripSummary(NamedTuple):
    examples: float
    mean: tuple[float, ...]
    rates_hz: tuple[float, ...]


class DriverSums:
    """All that is remembered of one driver."""

    def __init__(self, width: int) -> None:
        self.total = NormalEquations.empty(width)
        self.trips: list[TripSummary] = []

    def add(self, trip: NormalEquations, rates_hz: tuple[float, ...]) -> None:
        self.total += trip
        mean = tuple((trip.feature_sums / trip.count).tolist())
        self.trips.append(TripSummary(trip.count, mean, rates_hz))
        # Floating-point sums over the trips must not depend on the order of enrolment.
        self.trips.sort()

    @property
    def mean(self) -> Matrix:
        return self.total.feature_sums / self.total.count

    def with_more_variation(self) -> NormalEquations:
        """The sums, had this driver's trips differed more from each other and been noisier.

        What differs between one person's trips is traffic and weather, so exaggerating it turns
        the fit away from it. The noise keeps a feature that hardly varied during enrolment from
        earning a huge weight.
        """
        offsets = np.array([trip.mean for trip in self.trips]) - self.mean
        weights = np.array([trip.examples * _TRIP_VARIATION_WEIGHT for trip in self.trips])
        gram = (offsets.T * weights) @ offsets + self.total.gram
        gram[np.diag_indices_from(gram)] += _NOISE**2 * self.total.count
        return replace(self.total, gram=gram)


def fit(
    drivers: Mapping[str, DriverSums], signals: tuple[str, ...], hidden: HiddenLayer, ridge: float
) -> IdentityModel:
    names = tuple(sorted(drivers))
    sums = [drivers[name] for name in names]
    # A small household shows little of how driving varies, so its fit is held back more.
    fitted = solve_balanced([driver.with_more_variation() for driver in sums], ridge / len(sums))
    # A lone driver's weights are zero but for rounding errors, which must not set the shift.
    weights, shift = quantize_weights(fitted.weights * EXAMPLE_S * (len(sums) > 1))
    output_weights, statistic_weights = np.split(weights, [len(hidden.biases)])
    rates_hz = np.array([trip.rates_hz for driver in sums for trip in driver.trips])
    return IdentityModel(
        drivers=names,
        signals=signals,
        slowest_hz=tuple(rates_hz.min(axis=0).tolist()),
        fastest_hz=tuple(rates_hz.max(axis=0).tolist()),
        network=Network(hidden, output_weights),
        statistic_weights=statistic_weights,
        intercepts=np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64),
        shift=shift,
        sharpness=_sharpness(sums),
    )


def _sharpness(drivers: Sequence[DriverSums]) -> float:
    """Scores share out a total of 1, so the more rivals there are, the more a lead means.

    A single trip cannot tell a driver's habits from that day's traffic, and earns less trust.
    """
    trust = [1 if len(driver.trips) > 1 else _TRUST_IN_ONE_TRIP for driver in drivers]
    return _SHARPNESS_PER_RIVAL * (len(drivers) - 1) * sum(trust) / len(trust)
