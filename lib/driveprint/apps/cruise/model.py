"""A network for each driver, which gives their following style at the present speed."""

from functools import cache

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.apps.cruise.controller import LEAST_STYLE, MOST_STYLE, Style
from driveprint.learning.fixed_point import quantize_hidden
from driveprint.learning.network import HiddenLayer, Network

TOP_SPEED = 48
NEURONS = 16
UNITS = (1e-3, 1e-4, 1e-3)
"""What 1 stands for in each of the fitted outputs, in the order of `Style`."""

_SPEED_FRACTION_BITS = 4
_NEURON_WIDTH = 3.0


class DriverModel(msgspec.Struct, frozen=True, eq=False):
    network: Network
    shift: int
    intercepts: tuple[int, int, int]

    def styles(self, outputs: NDArray[np.int64]) -> list[Style]:
        """Whatever the core has answered, the styles lie within their bounds."""
        scale, terms = 2.0**-self.shift, (self.intercepts, UNITS, LEAST_STYLE, MOST_STYLE)
        # A live block has one row, for which NumPy would take several times as long.
        return [
            Style(
                *[
                    min(max((output * scale + intercept) * unit, least), most)
                    for output, intercept, unit, least, most in zip(row, *terms, strict=True)
                ]
            )
            for row in outputs.tolist()
        ]


class CruiseModel(msgspec.Struct, frozen=True, eq=False):
    drivers: dict[str, DriverModel]


def speed_code(speed: float) -> int:
    """The core's one input."""
    within = 0 if speed < 0 else speed if speed < TOP_SPEED else TOP_SPEED
    return int(within * (1 << _SPEED_FRACTION_BITS))


def core_inputs(speeds: ArrayLike) -> NDArray[np.int16]:
    """`speed_code` for many."""
    within = np.clip(speeds, 0, TOP_SPEED).reshape(-1, 1)
    return np.array(np.ldexp(within, _SPEED_FRACTION_BITS), np.int16)


@cache
def hidden_layer() -> HiddenLayer:
    """Soft steps at even speeds. With one input, chance could only place them worse."""
    steps = np.linspace(0, TOP_SPEED, NEURONS, endpoint=False)
    weights = np.full((1, NEURONS), 1 / _NEURON_WIDTH)
    return quantize_hidden(weights, -steps / _NEURON_WIDTH, _SPEED_FRACTION_BITS)
