"""Tests fitted models on narrower cores, and in floating point. Nothing is trained again."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.fixed_point import quantize_weights
from driveprint.learning.network import SIGMOID_SPAN, HiddenLayer, Network
from driveprint.recordings.datasets import DatasetError

BITS = (4, 6, 8, 10, 12, 14, 16)
WORDS = ("inputs", "activations", "output_weights")

Evaluate = Callable[[Network, NDArray[np.int16]], NDArray[np.int64]]


class Score(NamedTuple):
    right: int
    total: int


FoldTest = Callable[[Evaluate], Score]
"""One fold's test, on whatever evaluates the networks."""


@dataclass(frozen=True)
class Sweep:
    """Accuracies are from 0 to 1."""

    answers: int
    floating_point: float
    shipped: float
    narrowed: dict[int, dict[str, float]]
    """By bits, then by the one of `WORDS` that has no more than those, or "all"."""


def sweep(fold_tests: Iterable[FoldTest]) -> Sweep:
    choices = {word: (word,) for word in WORDS} | {"all": WORDS}
    cases = [(bits, name) for bits in BITS for name in choices]
    folds = []
    for fold_test in fold_tests:
        shipped, input_bits = _score_shipped_core(fold_test)
        narrower = (partial(narrowed, bits, choices[name], input_bits) for bits, name in cases)
        folds.append([shipped, fold_test(in_floating_point), *map(fold_test, narrower)])
    if not (total := sum(fold[0].total for fold in folds)):
        raise DatasetError("no held-out driving could be judged; add longer trips")
    shipped_share, floating, *shares = (np.sum(folds, axis=0)[:, 0] / total).tolist()
    table: dict[int, dict[str, float]] = {bits: {} for bits in BITS}
    for (bits, name), share in zip(cases, shares, strict=True):
        table[bits][name] = share
    return Sweep(total, floating, shipped_share, table)


def in_floating_point(network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
    """With the true sigmoid: no table, no shift, no saturation and no rounded activation."""
    hidden, scale = network.hidden, 1 << network.hidden.activation_bits
    sums = inputs.astype(np.float64) @ hidden.weights + hidden.biases + 0.5
    activations = np.tanh(np.ldexp(sums, -hidden.shift) * (SIGMOID_SPAN / scale / 2)) * (scale / 2)
    return np.array(np.rint(activations @ network.output_weights), np.int64)


def narrowed(
    bits: int, words: Iterable[str], input_bits: int, network: Network, inputs: NDArray[np.int16]
) -> NDArray[np.int64]:
    """On a core whose `words` have `bits` at most, scaled back to the shipped core's outputs."""
    hidden, weights, shift = network.hidden, network.output_weights, 0
    if "inputs" in words and (lost := input_bits - bits) > 0:
        largest = (1 << bits - 1) - 1
        inputs = np.rint(inputs / (1 << lost)).clip(-largest, largest).astype(np.int16) << lost
    if "activations" in words and (lost := hidden.activation_bits - bits) > 0:
        hidden, shift = HiddenLayer(hidden.weights, hidden.biases, hidden.shift + lost, bits), lost
    if "output_weights" in words:
        weights, weight_shift = quantize_weights(weights, bits)
        shift -= weight_shift
    return np.array(np.rint(np.ldexp(Network(hidden, weights).evaluate(inputs), shift)), np.int64)


def _score_shipped_core(fold_test: FoldTest) -> tuple[Score, int]:
    """The score at full word lengths, and how many of the 16 input bits the app uses."""
    largest = 0

    def evaluate(network: Network, inputs: NDArray[np.int16]) -> NDArray[np.int64]:
        nonlocal largest
        largest = max(largest, int(inputs.max(initial=0)), -int(inputs.min(initial=0)) - 1)
        return network.evaluate(inputs)

    score = fold_test(evaluate)
    return score, largest.bit_length() + 1
