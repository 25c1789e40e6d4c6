"""Learning within a drive: a stored model that new observations correct by equation 10."""

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.fixed_point import CoreModel
from driveprint.learning.normal_equations import LinearModel, NormalEquations
from driveprint.learning.oselm import OSELM


class AdaptingModel:
    """An OS-ELM on a stored model's hidden layer, which learns the errors of its first output.

    Its weights are added to the stored ones, so the core runs one network of the same size. Where
    the drive has shown nothing, the stored model's shape remains.

    Args:
        stored: The model to start from. It is not changed.
        ridge: The penalty on the correction's weights, for activations from -1 to 1.
    """

    def __init__(self, stored: CoreModel, ridge: float) -> None:
        self._hidden = hidden = stored.network.hidden
        self._stored = stored.output_layer()
        penalty = ridge * 4.0 ** (hidden.activation_bits - 1)
        self._correction = OSELM(NormalEquations.empty(len(hidden.biases), 1), penalty)
        self._output = self._stored
        self._row_weight = 1.0

    def confirm(self, inputs: NDArray[np.int16], weight: float) -> None:
        """Count the stored model's outputs at `inputs` as observations, of `weight` in all."""
        activations, errors = self._hidden.activate(inputs), np.zeros((len(inputs), 1))
        self._correction.learn(activations, errors, self._row_weight * weight / len(inputs))

    def predict(self, row: NDArray[np.int16]) -> float:
        """The first output for one row of inputs, as corrected so far."""
        return float(self._output.predict(self._hidden.activate(row[None]))[0, 0])

    def learn(self, row: NDArray[np.int16], target: float, keep: float) -> None:
        """Take in one observation. All earlier ones keep the share `keep` of their weight."""
        # A heavier new row comes to the same as lighter old ones, and equation 10 can take it.
        self._row_weight /= keep
        if self._row_weight > 2:
            self._correction.fade(1 / self._row_weight)
            self._row_weight = 1.0
        activations = self._hidden.activate(row[None])
        error = target - self._stored.predict(activations)[:, :1]
        self._correction.learn(activations, error, self._row_weight)
        weights, intercepts = (part.copy() for part in self._stored)
        correction = self._correction.output_layer()
        weights[:, :1] += correction.weights
        intercepts[:1] += correction.intercepts
        self._output = LinearModel(weights, intercepts)

    def for_core(self) -> CoreModel:
        """The corrected model, in the core's integers."""
        return CoreModel.of(self._hidden, self._output)
