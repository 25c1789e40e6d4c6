"""From each driver's sums to the model's integers."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from driveprint.apps.identity.model import IdentityModel
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer, Network
from driveprint.learning.normal_equations import Matrix, NormalEquations, solve_balanced

EXAMPLE_S = 64
"""The output layer is linear, so weights fitted to sums of seconds also score single seconds."""

_TRIP_VARIATION_WEIGHT = 4
_NOISE = 4 * EXAMPLE_S


class DriverSums:
    """All that is remembered of one driver."""

    def __init__(self, width: int) -> None:
        self.total = NormalEquations.empty(width)
        self._trips: list[tuple[float, Matrix]] = []

    def add(self, trip: NormalEquations) -> None:
        self.total += trip
        self._trips.append((trip.count, trip.feature_sums))
        # Floating-point sums over the trips must not depend on the order of enrolment.
        self._trips.sort(key=lambda trip: (trip[0], trip[1].tobytes()))

    def with_more_variation(self) -> NormalEquations:
        """The sums, had this driver's trips differed more from each other and been noisier.

        What differs between one person's trips is traffic and weather, so exaggerating it turns
        the fit away from it. The noise keeps a feature that hardly varied during enrolment from
        earning a huge weight.
        """
        counts = np.array([[count] for count, _ in self._trips])
        means = np.array([sums for _, sums in self._trips]) / counts
        offsets = means - self.total.feature_sums / self.total.count
        gram = offsets.T @ (offsets * counts * _TRIP_VARIATION_WEIGHT) + self.total.gram
        gram[np.diag_indices_from(gram)] += _NOISE**2 * self.total.count
        return replace(self.total, gram=gram)


def fit(
    drivers: Mapping[str, DriverSums], signals: tuple[str, ...], hidden: HiddenLayer, ridge: float
) -> IdentityModel:
    names = tuple(sorted(drivers))
    fitted = solve_balanced([drivers[name].with_more_variation() for name in names], ridge)
    # A lone driver's weights are all zero, which would leave the shift to rounding errors.
    weights, shift = quantize_weights(fitted.weights * EXAMPLE_S * (len(names) > 1))
    output_weights, statistic_weights = np.split(weights, [len(hidden.biases)])
    intercepts = np.rint(np.ldexp(fitted.intercepts, shift)).astype(np.int64)
    network = Network(hidden, output_weights)
    return IdentityModel(names, signals, network, statistic_weights, intercepts, shift)
