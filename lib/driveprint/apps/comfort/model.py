"""A network for each driver, from the cabin's conditions to the share of air to recirculate."""

from collections.abc import Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.learning.fixed_point import CoreModel, quantize_inputs

CONDITIONS = {
    "humidity": (0.0, 1.0),
    "air_quality": (0.0, 1.0),
    "temperature_difference": (-20.0, 20.0),
    "airflow_direction": (0.0, 1.0),
    "speed": (0.0, 40.0),
}
"""The paper's five inputs, each with its working range. A value beyond it counts as its end."""
REQUIRED = ("humidity", "temperature_difference")
SETTING = "recirculation_setting"
INPUT_FRACTION_BITS = 10

_LOWS, _HIGHS = np.array(list(CONDITIONS.values())).T


class Preference(msgspec.Struct, frozen=True, eq=False):
    """One driver's network."""

    columns: list[int]
    """Its inputs, as places among `CONDITIONS`."""
    model: CoreModel
    adjustments: int
    """How many it was fitted on."""

    def inputs(self, features: Floats) -> NDArray[np.int16]:
        return core_inputs(features, self.columns)

    def recirculation(self, answer: NDArray[np.int64]) -> list[float]:
        """The share of air to recirculate, for each row of the core's answer."""
        shares = self.model.decode(answer).tolist()
        return [round(min(max(share, 0.0), 1.0) * 1000) / 1000 for (share,) in shares]


class ComfortModel(msgspec.Struct, frozen=True, eq=False):
    drivers: dict[str, Preference]


def columns_of(signals: Sequence[str]) -> list[int]:
    return [column for column, name in enumerate(CONDITIONS) if name in signals]


def core_inputs(features: Floats, columns: list[int]) -> NDArray[np.int16]:
    """Some columns of the app's features, each from -1 to 1 over its range."""
    shares = (features[:, : len(CONDITIONS)] - _LOWS) / (_HIGHS - _LOWS)
    return quantize_inputs(2 * shares[:, columns].clip(0, 1) - 1, INPUT_FRACTION_BITS)
