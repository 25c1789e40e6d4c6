"""The identity model in integers: a network for the core, and a linear term for the host."""

from collections.abc import Collection

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.features import controls_among, effective_rates_hz
from driveprint.codec import Floats
from driveprint.features.controls import INPUTS_PER_CONTROL, SPEEDS, UNIT
from driveprint.learning.network import HiddenLayer, Network
from driveprint.recordings.trip import TripInfo

_MOST_INPUTS = 32
_MOST_INPUTS_PER_NEURON = 3
_THRESHOLD_SPREAD = 0.7 * UNIT
_LIKE_RATES_WITHIN = 1.25


class IdentityModel(msgspec.Struct, frozen=True, eq=False):
    drivers: tuple[str, ...]
    """One for each output, in alphabetical order."""
    signals: tuple[str, ...]
    slowest_hz: tuple[float, ...]
    fastest_hz: tuple[float, ...]
    """The range of each signal's effective rate over the enrolled trips."""
    network: Network
    statistic_weights: NDArray[np.int32]
    intercepts: NDArray[np.int64]
    shift: int
    """A score of 2**`shift` is what the fit aims at for the driver; for all others it aims at 0."""
    sharpness: float
    """The log odds that a lead of 1 in mean score is worth, on a long trip."""

    def scores(self, outputs: NDArray[np.int64], statistics: Floats) -> NDArray[np.int64]:
        """Each driver's score for each second, given the core's outputs."""
        # Exact in float64, like the core's own sums.
        linear_term = statistics.astype(np.float64) @ self.statistic_weights
        return outputs + linear_term.astype(np.int64) + self.intercepts

    def unlike_rates(self, trip: TripInfo) -> list[str]:
        """The signals whose rate is not the same in `trip` and in every enrolled trip.

        A slow logger makes a foot look steady and its moves abrupt, which passes for a habit.
        """
        rates_hz = effective_rates_hz(trip, self.signals)
        ranges = zip(self.signals, rates_hz, self.slowest_hz, self.fastest_hz, strict=True)
        return [name for name, *rates in ranges if max(rates) > _LIKE_RATES_WITHIN * min(rates)]


def model_signals(available: Collection[str]) -> tuple[str, ...]:
    """One speed, then as many other controls as the core has inputs for. Empty without a speed."""
    controls = controls_among(available)
    speeds = [name for name in controls if name in SPEEDS]
    others = [name for name in controls if name not in SPEEDS]
    return (speeds[0], *others)[: _MOST_INPUTS // INPUTS_PER_CONTROL] if speeds else ()


def hidden_layer(inputs: int, neurons: int, seed: int) -> HiddenLayer:
    """Each neuron adds or subtracts up to three inputs, and asks whether they pass a threshold.

    Its mean over a minute is thus the share of time spent in one corner of the driver's habits,
    such as pressing the pedal further while the speed is already high.
    """
    random = np.random.default_rng(seed)
    places = random.permuted(np.tile(np.arange(inputs)[:, None], neurons), axis=0)
    connected = places < random.integers(1, _MOST_INPUTS_PER_NEURON, neurons, endpoint=True)
    weights = connected * random.choice((-1, 1), (inputs, neurons))
    thresholds = np.rint(random.normal(0, _THRESHOLD_SPREAD, (inputs, neurons)))
    biases = -(weights * thresholds).sum(axis=0)
    return HiddenLayer(weights.astype(np.int16), biases.astype(np.int32), shift=0)
