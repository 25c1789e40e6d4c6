"""The held-out error of many topologies, from as few passes over the windows as can be.

A set of features is taken through the hidden layer once, at the largest size asked for. A smaller
layer's sums are a corner of those, and each fold's are a weighted total of the trips' sums.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.identity import paper_model
from driveprint.learning.network import HiddenLayer, sigmoid_table
from driveprint.learning.normal_equations import Matrix, NormalEquations
from driveprint.learning.topology_search import Topology
from driveprint.parallel import in_parallel

_TASKS_OF_A_GENERATION = 8


class Part(NamedTuple):
    """The windows of one driver's trips that are tested in one fold, and teach in the others."""

    driver: int
    fold: int
    inputs: NDArray[np.int16]
    """A row for each window, and a column for each feature."""


class Scorer:
    """Every driver needs a part in at least two folds."""

    def __init__(self, parts: Sequence[Part], features: Sequence[str], seed: int) -> None:
        self._features = features
        self._seed = seed
        # One array, since joblib hands a large one to its workers without copying it.
        inputs = np.concatenate([part.inputs for part in parts]).T
        self._inputs = np.vstack((inputs, np.ones(inputs.shape[1])), dtype=np.float32).copy()
        counts = np.array([len(part.inputs) for part in parts])
        ends = counts.cumsum().tolist()
        self._spans = list(map(slice, [0, *ends], ends))
        self._places = [(part.driver, part.fold) for part in parts]
        drivers, folds = np.array(self._places).T
        teaches = (folds != np.arange(folds.max() + 1)[:, None, None]) & (
            drivers == np.arange(drivers.max() + 1)[:, None]
        )
        # For each fold, driver and part: what a window weighs when every driver weighs the same.
        self._weights = teaches / (teaches @ counts)[..., None]

    def __call__(self, topologies: Sequence[Topology]) -> list[float]:
        sizes: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for features, neurons in topologies:
            sizes[features].append(neurons)
        families = list(sizes.items())
        tasks = [families[k::_TASKS_OF_A_GENERATION] for k in range(_TASKS_OF_A_GENERATION)]
        errors: dict[Topology, float] = {}
        for found in in_parallel(self._score_families, list(filter(None, tasks))):
            errors.update(found)
        return [errors[topology] for topology in topologies]

    def _score_families(
        self, families: Sequence[tuple[tuple[int, ...], Sequence[int]]]
    ) -> dict[Topology, float]:
        return {
            Topology(features, neurons): error
            for features, sizes in families
            for neurons, error in zip(sizes, self._errors(features, sizes), strict=True)
        }

    def _errors(self, features: tuple[int, ...], sizes: Sequence[int]) -> list[float]:
        names = [self._features[place] for place in features]
        hidden = paper_model.hidden_layer(names, max(sizes), self._seed)
        activations = self._activations(hidden, self._inputs[[*features, -1]])
        tests = [partial(_hits, *_layers(pooled, sizes)) for pooled in self._pooled(activations)]
        hits = sum(
            tests[fold](own, driver)
            for own, (driver, fold) in zip(activations, self._places, strict=True)
        )
        return list(map(float, 1 - np.asarray(hits) / self._inputs.shape[1]))

    def _activations(self, hidden: HiddenLayer, inputs: NDArray[np.float32]) -> list[Matrix]:
        """`hidden.activate` of each part, transposed. Sums of 10-bit words are exact in float32."""
        table = sigmoid_table().astype(np.float64)
        words = np.column_stack(
            (hidden.weights.T, hidden.biases + (len(table) // 2 << hidden.shift))
        )
        weights = np.ldexp(words, -hidden.shift).astype(np.float32)
        return [
            table.take((weights @ inputs[:, span]).astype(np.intp), mode="clip")
            for span in self._spans
        ]

    def _pooled(self, activations: Sequence[Matrix]) -> list[NormalEquations]:
        """For each fold, what `normal_equations.balanced` makes of its training windows."""
        grams = np.tensordot(self._weights.sum(axis=1), [own @ own.T for own in activations], 1)
        means = self._weights @ [own.sum(axis=1) for own in activations]
        drivers = means.shape[1]
        return [
            NormalEquations(gram, own.T, own.sum(axis=0), np.ones(drivers), drivers)
            for gram, own in zip(grams, means, strict=True)
        ]


def _layers(pooled: NormalEquations, sizes: Sequence[int]) -> tuple[Matrix, Matrix]:
    """The output weights and intercepts of each size, for each driver, padded with zeros."""
    neurons, drivers = pooled.cross.shape
    weights, intercepts = np.zeros((len(sizes), drivers, neurons)), np.zeros((len(sizes), drivers))
    for place, size in enumerate(sizes):
        layer = paper_model.output_layer(pooled.select(range(size)))
        weights[place, :, :size], intercepts[place] = layer.weights.T, layer.intercepts
    return weights, intercepts


def _hits(
    weights: Matrix, intercepts: Matrix, activations: Matrix, driver: int
) -> NDArray[np.int64]:
    """For each size, the windows in which the driver's output is above every other."""
    outputs = (weights.reshape(intercepts.size, -1) @ activations).reshape(*intercepts.shape, -1)
    outputs += intercepts[..., None]
    own = outputs[:, driver].copy()
    outputs[:, driver] = -np.inf
    return np.asarray((own > outputs.max(axis=1)).sum(axis=1))
