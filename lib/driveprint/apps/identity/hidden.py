"""The hidden layer, which comes from a seed and constants and so knows nothing of anybody."""

from collections.abc import Sequence

import numpy as np

from driveprint.features.controls import CONTROLS, INPUTS_PER_CONTROL, UNIT
from driveprint.learning.network import HiddenLayer

_FEWEST_INPUTS, _MOST_INPUTS = 2, 3
_LEVELS = 2
_SAME_CONTROL_ODDS = 3
"""A habit shows most in how one control moves from second to second."""


def hidden_layer(signals: Sequence[str], neurons: int, seed: int) -> HiddenLayer:
    """Each neuron adds or subtracts a few inputs, and asks whether they pass a threshold.

    Its mean over a minute is thus the share of time spent in one corner of the driver's habits,
    such as pressing the pedal further while the speed is already high.
    """
    random = np.random.default_rng(seed)
    controls = np.repeat(np.arange(len(signals)), INPUTS_PER_CONTROL)
    shape = (len(controls), neurons)
    odds = np.array([CONTROLS[name].share for name in signals])[controls, None] * np.ones(shape)
    counts = random.integers(_FEWEST_INPUTS, _MOST_INPUTS, neurons, endpoint=True)
    connected = np.zeros(shape, dtype=bool)
    for drawn in range(_MOST_INPUTS):
        # The winner of a race of exponential clocks is a draw in proportion to the odds.
        chosen = (odds * ~connected / random.exponential(size=shape)).argmax(axis=0)
        connected[chosen, np.arange(neurons)] = drawn < counts
        odds[controls[:, None] == controls[chosen]] *= _SAME_CONTROL_ODDS
    weights = connected * random.choice((-1, 1), shape)
    biases = -(weights * np.rint(random.normal(0, UNIT, shape))).sum(axis=0)
    # The envelope reads the first neurons, and to it a new road's speeds must not look strange.
    order = np.argsort(connected[:_LEVELS].any(axis=0), kind="stable")
    return HiddenLayer(weights.take(order, 1).astype(np.int16), biases[order].astype(np.int32), 0)
