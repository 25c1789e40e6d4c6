"""An exported identity model: from signals to the core's inputs, and from its outputs to scores."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.features.controls import ControlInputs
from driveprint.learning.network import HiddenLayer, Network


class Model:
    """Follows one trip: load it again for the next."""

    def __init__(self, path: str | Path) -> None:
        saved = json.loads(Path(path).read_bytes())
        layers, self._scaling = saved["network"], saved["scaling"]
        hidden = HiddenLayer(
            np.array(layers["hidden_weights"], np.int16),
            np.array(layers["biases"], np.int32),
            layers["shift"],
            layers["activation_bits"],
        )
        self.network = Network(hidden, np.array(layers["output_weights"], np.int32))
        self.drivers: list[str] = saved["drivers"]
        self.columns: list[str] = self._scaling["columns"]
        self._intercepts = np.array(saved["host_term"]["intercepts"], np.int64)
        self._unit = 2.0 ** saved["host_term"]["shift"]
        self._controls = ControlInputs(self.columns) if saved["preset"] == "default" else None

    def inputs(self, rows: ArrayLike) -> NDArray[np.int16]:
        """Takes the next rows of `columns`. A row that is not yet complete gives no inputs."""
        values = np.array(rows, np.float64).reshape(-1, len(self.columns))
        if self._controls:
            scaled = self._controls.push(values)
            scaled = scaled.reshape(len(values), len(self.network.hidden.weights))
        else:
            # A feature that never varied has no span, and always gives 0.
            spans = [span or np.inf for span in self._scaling["half_spans"]]
            largest = self._scaling["largest"]
            scaled = np.rint((values - self._scaling["centres"]) / spans * (largest + 1))
            scaled = scaled.clip(-largest, largest)
        return np.array(scaled[~np.isnan(scaled).any(axis=1)], np.int16)

    def scores(self, outputs: NDArray[np.int64]) -> NDArray[np.float64]:
        """A column for each of `drivers`. Average them over minutes of driving before judging."""
        return np.array((outputs + self._intercepts)[:, : len(self.drivers)] / self._unit)
