"""The OS-ELM behind a random hidden layer, with a scale that it finds from the first rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.learning.elm import InputScale, RandomLayer
from driveprint.learning.normal_equations import LinearModel, Matrix, NormalEquations
from driveprint.learning.oselm import OSELM

CALIBRATION_ROWS = 4096
_FEW_ROWS = 128
_LEARNED_AT_ONCE = 1024
# So many activations stay in the processor's cache between the passes over them.
_ACTIVATIONS_AT_ONCE = 65536
_WORTH_SCREENING = 256
# Sixteen roundings of float32 in every neuron's share at once, all the same way.
_FLOAT32_DOUBT = 1e-6


class ScaledELM:
    """Takes its scale from all rows up to 128, and then from the first 256, 512, ... 4,096.

    The scale is thus the same whatever the chunks. Until it is final the rows are kept, and are
    learned again each time that it changes.
    """

    def __init__(self, layer: RandomLayer, targets: int, ridge: float) -> None:
        neurons, inputs = layer.weights[:, :-1].shape
        self.layer = layer
        self.targets = targets
        self.scale = InputScale(np.zeros((1, inputs)), np.ones((1, inputs)))
        self.rows_seen = 0
        self._ridge = ridge
        self._solver = OSELM(NormalEquations.empty(neurons, targets), ridge)
        self._early: list[tuple[Matrix, Matrix, Matrix]] = []

    @property
    def sums(self) -> NormalEquations:
        return self._solver.sums

    def learn(self, inputs: Matrix, targets: Matrix, weights: Matrix) -> None:
        """Take in finite rows, each of which counts as often as its weight says."""
        if not weights.all():
            inputs, targets, weights = (part[weights > 0] for part in (inputs, targets, weights))
        seen_before, self.rows_seen = self.rows_seen, self.rows_seen + len(inputs)
        if seen_before < CALIBRATION_ROWS:
            self._early.append((inputs.copy(), targets.copy(), weights.copy()))
            if _calibration_rows(self.rows_seen) > _calibration_rows(seen_before):
                inputs, targets, weights = self._start_over()
        is_weighted = (weights != 1).any()
        for start in range(0, len(inputs), _LEARNED_AT_ONCE):
            rows = slice(start, start + _LEARNED_AT_ONCE)
            own = weights[rows] if is_weighted else None
            self._solver.learn(self.activate(inputs[rows]), targets[rows], own)

    def widen(self, columns: NDArray[np.intp], targets: int) -> None:
        """Move the present outputs to `columns` of `targets`. The others have aimed at 0 so far."""
        self.targets = targets
        sums = self._solver.sums
        sums.cross = _widened(sums.cross, columns, targets)
        sums.target_sums = _widened(sums.target_sums, columns, targets)
        self._solver = OSELM(sums, self._ridge)
        self._early = [(x, _widened(t, columns, targets), w) for x, t, w in self._early]

    def output_layer(self) -> LinearModel:
        return self._solver.output_layer()

    def outputs(self, inputs: Matrix) -> Matrix:
        """Equation 1."""
        return self._forward(inputs, *self.output_layer()).T

    def largest_output(self, inputs: Matrix) -> NDArray[np.intp]:
        """Each row's argmax of `outputs`. In a large batch, only close calls need float64."""
        if len(inputs) < _WORTH_SCREENING:
            return np.asarray(self.outputs(inputs).argmax(axis=1), np.intp)
        weights, intercepts = self.output_layer()
        rough = self._forward(inputs, weights.astype(np.float32), intercepts.astype(np.float32))
        doubt = 2 * _FLOAT32_DOUBT * float((np.abs(weights).sum(axis=0) + np.abs(intercepts)).max())
        contenders = rough >= rough.max(axis=0) - doubt
        # One product gives their number, and the place of a lone one.
        ones_and_places = np.array([[1] * self.targets, range(self.targets)], np.float32)
        counts, places = ones_and_places @ contenders.astype(np.float32)
        largest: NDArray[np.intp] = places.astype(np.intp)
        close = np.flatnonzero(counts != 1)
        largest[close] = self.outputs(inputs[close]).argmax(axis=1)
        return largest

    def _forward(
        self, inputs: Matrix, weights: NDArray[Any], intercepts: NDArray[Any]
    ) -> NDArray[Any]:
        """A row for each output, in the precision of `weights`."""
        step = max(256, _ACTIVATIONS_AT_ONCE // len(weights))
        outputs = np.empty((weights.shape[1], len(inputs)), weights.dtype)
        for start in range(0, len(inputs), step):
            rows = slice(start, start + step)
            np.matmul(weights.T, self.activate(inputs[rows]).T, outputs[:, rows])
        outputs += intercepts[:, None]
        return outputs

    def activate(self, inputs: Matrix) -> NDArray[np.float32]:
        return self.layer.activate(self.scale.apply(inputs))

    def _start_over(self) -> tuple[Matrix, Matrix, Matrix]:
        """Take a new scale and empty sums, and return every row so far."""
        inputs, targets, weights = map(np.concatenate, zip(*self._early, strict=True))
        first = slice(_calibration_rows(self.rows_seen))
        self.scale = InputScale.of(np.ascontiguousarray(inputs[first]), weights[first])
        self._solver = OSELM(
            NormalEquations.empty(len(self.layer.weights), self.targets), self._ridge
        )
        self._early = [(inputs, targets, weights)] if self.rows_seen < CALIBRATION_ROWS else []
        return inputs, targets, weights


def _calibration_rows(seen: int) -> int:
    return seen if seen <= _FEW_ROWS else min(1 << seen.bit_length() - 1, CALIBRATION_ROWS)


def _widened(table: Matrix, columns: NDArray[np.intp], width: int) -> Matrix:
    """`table` spread over `columns` of a table of zeros."""
    wide = np.zeros((*table.shape[:-1], width))
    wide[..., columns] = table
    return wide
