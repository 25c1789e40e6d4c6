"""The paper's n-L-m network, with every word 10 bits long."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity.paper_inputs import FEATURES, WORD_BITS, InputScales
from driveprint.codec import Floats
from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import HiddenLayer, Network
from driveprint.learning.normal_equations import NormalEquations, balanced, solve_nested

_MOST_NEURONS = 1024
_RIDGE = 0.001
"""The paper has none, but without one the output weights outgrow 10 bits."""

_LARGEST_WORD = (1 << WORD_BITS - 1) - 1
# Products have 18 fraction bits and the sigmoid's table has 6, so a weight stands for -2 to 2.
_HIDDEN_SHIFT = 11
_ROWS_AT_ONCE = 4096

Windows = Mapping[str | None, Floats]
"""Each driver's rows of features, in any order. Under None are other people's."""


class OutputLayers(NamedTuple):
    weights: NDArray[np.int32]
    intercepts: NDArray[np.int64]
    """Added on the host. They make up for the 1/2 that the core takes off each sigmoid."""
    shifts: list[int]


class PaperModel(msgspec.Struct, frozen=True, eq=False):
    drivers: tuple[str, ...]
    """One for each output, in alphabetical order. A further output stands for all others."""
    features: tuple[str, ...]
    scales: InputScales
    network: Network
    intercepts: NDArray[np.int64]
    shift: int
    """An output of 2**`shift` is what the fit aims at for the driver, and 0 for the rest."""
    rates_hz: dict[str, tuple[float, float]] = {}
    """The slowest and fastest rate of each signal over the trips that it learned from."""

    @property
    def has_others(self) -> bool:
        return len(self.intercepts) > len(self.drivers)

    def scores(self, windows: Floats) -> NDArray[np.int64]:
        """On the bit-exact model of the core, for rows of its own `features`."""
        return self.network.evaluate(self.scales.inputs(windows)) + self.intercepts


@cache
def _random_words(seed: int) -> NDArray[np.int16]:
    shape = (len(FEATURES) + 1, _MOST_NEURONS)
    random = np.random.default_rng(seed)
    return random.integers(-_LARGEST_WORD, _LARGEST_WORD, shape, np.int16, endpoint=True)


def hidden_layer(features: Sequence[str], neurons: int, seed: int) -> HiddenLayer:
    """A weight depends on its feature and neuron alone, so a small layer begins each larger one."""
    words = _random_words(seed)[:, :neurons]
    weights = words[[FEATURES.index(feature) for feature in features]]
    return HiddenLayer(weights, words[-1].astype(np.int32) << WORD_BITS - 1, _HIDDEN_SHIFT)


def output_layers(sums: NormalEquations, sizes: Sequence[int]) -> OutputLayers:
    """For each of `sizes`, a layer on that many first neurons. The others' weights are 0."""
    scaled = [quantize_weights(own, WORD_BITS) for own in solve_nested(sums, _RIDGE, sizes)]
    weights, shifts = np.array([own.integers for own in scaled]), [own.shift for own in scaled]
    # Taken after the rounding, the intercepts cancel its mean error.
    aims = np.ldexp(sums.target_sums, np.array(shifts)[:, None])
    intercepts = (aims - sums.feature_sums @ weights) / sums.count
    return OutputLayers(weights, np.rint(intercepts).astype(np.int64), shifts)


def in_output_order(windows: Windows) -> list[Floats]:
    return [windows[name] for name in sorted(windows, key=lambda name: (name is None, name))]


def fit(windows: Windows, features: Sequence[str], neurons: int, seed: int) -> PaperModel:
    """Every row must be complete, and everyone must have one."""
    drivers = sorted(name for name in windows if name is not None)
    scales = InputScales.spanning(np.concatenate(list(windows.values())))
    hidden, classes = hidden_layer(features, neurons, seed), []
    for own in in_output_order(windows):
        classes.append(NormalEquations.empty(neurons))
        for start in range(0, len(own), _ROWS_AT_ONCE):
            classes[-1].add(hidden.activate(scales.inputs(own[start : start + _ROWS_AT_ONCE])))
    (weights,), (intercepts,), (shift,) = output_layers(balanced(classes), [neurons])
    network = Network(hidden, weights)
    return PaperModel(tuple(drivers), tuple(features), scales, network, intercepts, shift)
