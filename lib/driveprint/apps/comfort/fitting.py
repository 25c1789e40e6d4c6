"""Fits one driver's network to their adjustments, and notices when their preference has changed.

People adjust a few times a trip, so the adjustments themselves are kept and refitted. That allows
what running sums do not: choosing the neurons, the ridge and the memory by how well each predicts
an adjustment that was left out.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from driveprint.apps.comfort.model import INPUT_FRACTION_BITS, Preference, core_inputs
from driveprint.codec import Floats
from driveprint.learning.fixed_point import CoreModel, quantize_hidden
from driveprint.learning.network import ACTIVATION_BITS, HiddenLayer
from driveprint.learning.normal_equations import (
    LinearModel,
    Matrix,
    NormalEquations,
    leave_one_out_errors,
)
from driveprint.learning.oselm import OSELM

MOST_ADJUSTMENTS = 1000

_CANDIDATES = 512
_RIDGES = np.logspace(-4, 1, 11)
_PROBING_NEURONS = 64
"""A change of preference is looked for with this many, whatever the network's size."""
_LATEST = 8
_MEMORIES = (8, 12, 18, 27, 40, 60, 90, 135, 200, 300, 450, 675)
# Older adjustments are dropped only if that cuts the squared error on the latest by this factor.
_CHANGE_EVIDENCE = 3.0
_CHOOSE_FROM_ADJUSTMENTS_PER_NEURON = 2


class _Ridge(NamedTuple):
    penalty: float
    errors: Matrix
    """For each adjustment, the squared error of the fit without it."""


def fit_preference(adjustments: Floats, columns: list[int], neurons: int) -> Preference:
    """From feature rows in order of time, with the inputs in `columns` and the setting last."""
    pool, settings = _candidates(len(columns)), adjustments[:, -1].astype(np.float64)
    activations = pool.activate(core_inputs(adjustments, columns)) / (1 << ACTIVATION_BITS)
    memory = _memory(activations[:, :_PROBING_NEURONS], settings)
    activations, settings = activations[-memory:], settings[-memory:]
    if memory < _CHOOSE_FROM_ADJUSTMENTS_PER_NEURON * neurons:
        chosen = list(range(neurons))
    else:
        chosen = _most_useful(activations, settings, neurons)
    activations, sums = activations[:, chosen], NormalEquations.empty(neurons, 1)
    sums.add(activations, settings[:, None])
    weights, intercepts = OSELM(sums, _best_ridge(activations, settings).penalty).output_layer()
    output = LinearModel(weights / (1 << ACTIVATION_BITS), intercepts)
    return Preference(columns, CoreModel.of(pool.select(chosen), output), memory)


def first_neurons(inputs: int, neurons: int) -> HiddenLayer:
    """The hidden layer for someone with too few adjustments to choose neurons by."""
    return _candidates(inputs).select(range(neurons))


@cache
def _candidates(inputs: int) -> HiddenLayer:
    """Random neurons, each of which weighs up to three conditions, as people's rules do."""
    chance = np.random.default_rng(0)
    places = chance.permuted(np.tile(np.arange(inputs)[:, None], _CANDIDATES), axis=0)
    connected = places < chance.integers(1, 3, _CANDIDATES, endpoint=True)
    weights = connected * chance.choice((-1, 1), places.shape) * chance.uniform(1, 3, places.shape)
    biases = -(weights * chance.uniform(-0.9, 0.9, places.shape)).sum(axis=0)
    return quantize_hidden(weights, biases, INPUT_FRACTION_BITS)


def _memory(activations: Matrix, settings: Matrix) -> int:
    """How many of the latest adjustments show the present preference."""

    def latest_error(memory: int) -> float:
        ridge = _best_ridge(activations[-memory:], settings[-memory:])
        return float(ridge.errors[-max(_LATEST, memory // 2) :].mean())

    whole = _best_ridge(activations, settings).errors
    gains = {
        memory: whole[-max(_LATEST, memory // 2) :].mean() / (latest_error(memory) + 1e-4)
        for memory in _MEMORIES
        if memory < len(settings)
    }
    best = max(gains, key=gains.__getitem__, default=0)
    return best if gains.get(best, 0) > _CHANGE_EVIDENCE else len(settings)


def _most_useful(activations: Matrix, settings: Matrix, neurons: int) -> list[int]:
    """Orthogonal least squares: in turn, the neuron that explains most of what is left."""
    left, unexplained = activations - activations.mean(axis=0), settings - settings.mean()
    chosen: list[int] = []
    for _ in range(neurons):
        sizes = np.einsum("ij,ij->j", left, left) + 1e-3
        worth = (unexplained @ left) ** 2 / sizes
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        direction = left[:, chosen[-1]] / np.sqrt(sizes[chosen[-1]])
        left -= np.outer(direction, direction @ left)
        unexplained -= direction * (direction @ unexplained)
    return chosen


def _best_ridge(activations: Matrix, settings: Matrix) -> _Ridge:
    """The one with the least leave-one-out error."""
    errors = leave_one_out_errors(activations, settings, _RIDGES) ** 2
    best = errors.sum(axis=0).argmin()
    return _Ridge(_RIDGES[best], errors[:, best])
