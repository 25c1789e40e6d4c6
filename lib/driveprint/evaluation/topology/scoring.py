"""The held-out error of many topologies, from as few passes over the windows as can be.

A set of features is taken through the hidden layer once, at the largest size asked for. A smaller
layer's sums are a corner of those, and each fold's are a weighted total of its parts' sums.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg  # noqa: F401  Or the forked workers of every generation would import it anew.
from numpy.typing import NDArray

from driveprint.apps.identity import paper_model
from driveprint.learning.network import HiddenLayer, sigmoid_table
from driveprint.learning.normal_equations import NormalEquations
from driveprint.learning.topology_search import Topology
from driveprint.parallel import in_parallel

_TASKS_OF_A_GENERATION = 8

Words = NDArray[np.float32]
"""A column for each window. Sums of up to 64 products of 10-bit words are exact in float32."""


class DriverWindows(NamedTuple):
    """The windows of one driver's trips that are tested in one fold, and teach in the others."""

    driver: int
    fold: int
    inputs: NDArray[np.int16]
    """A row for each window, and a column for each feature."""


class Scorer:
    """Gives the share of windows named wrongly, with every driver weighing the same.

    Every driver needs a part in at least two folds.
    """

    def __init__(self, parts: Sequence[DriverWindows], features: Sequence[str], seed: int) -> None:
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
        owns = drivers == np.arange(drivers.max() + 1)[:, None]
        trains = owns & (folds != np.arange(folds.max() + 1)[:, None, None])
        # What a window weighs: in the error for each part, in a fit for each fold, driver and part.
        self._test_weights = 1 / (len(owns) * (owns @ counts)[drivers])
        self._fit_weights = trains / (trains @ counts)[..., None]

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
        layers = [_output_words(sums, sizes) for sums in self._training_sums(activations)]
        misses = [
            _misses(layers[fold], own, driver)
            for own, (driver, fold) in zip(activations, self._places, strict=True)
        ]
        errors: list[float] = (self._test_weights @ misses).round(9).tolist()
        return errors

    def _activations(self, hidden: HiddenLayer, inputs: Words) -> list[Words]:
        """`hidden.activate` of each part. Like the inputs, it ends in a row of ones."""
        table = sigmoid_table().astype(np.float32)
        words = np.zeros((len(hidden.biases) + 1, len(inputs)), np.float32)
        words[:-1] = np.ldexp(np.vstack((hidden.weights, hidden.biases)).T, -hidden.shift)
        words[:, -1] += len(table) // 2
        activations = []
        for span in self._spans:
            own = table.take((words @ inputs[:, span]).astype(np.intp), mode="clip")
            own[-1] = 1
            activations.append(own)
        return activations

    def _training_sums(self, activations: Sequence[Words]) -> list[NormalEquations]:
        """For each fold, what `normal_equations.balanced` makes of its training windows."""
        exact = (own.astype(np.float64) for own in activations)
        grams = np.array([own @ own.T for own in exact])
        pooled = np.tensordot(self._fit_weights.sum(axis=1), grams, 1)[:, :-1, :-1]
        means = self._fit_weights @ grams[:, -1, :-1]
        drivers = means.shape[1]
        return [
            NormalEquations(gram, own.T, own.sum(axis=0), np.ones(drivers), drivers)
            for gram, own in zip(pooled, means, strict=True)
        ]


def _output_words(sums: NormalEquations, sizes: Sequence[int]) -> NDArray[np.float32]:
    """For each driver and size: the output weights, and then the intercept."""
    weights, intercepts, _ = paper_model.output_layers(sums, sizes)
    return np.hstack((weights, intercepts[:, None]), dtype=np.float32).transpose(2, 0, 1).copy()


def _misses(words: NDArray[np.float32], activations: Words, driver: int) -> NDArray[np.int64]:
    """For each size, the windows in which the driver's output is not above every other."""
    outputs = (words.reshape(-1, len(activations)) @ activations).reshape(*words.shape[:2], -1)
    own = outputs[driver].copy()
    outputs[driver] = -np.inf
    return np.asarray((own <= outputs.max(axis=0)).sum(axis=1))
