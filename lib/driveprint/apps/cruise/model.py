"""A network for each driver, which gives their following style at the present speed.

Its three outputs are the time gap in seconds, and factors on the usual gap gain and speed gain.
"""

from functools import cache

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.apps.batched_decider import joined, parted
from driveprint.apps.cruise.controller import LEAST_STYLE, MOST_STYLE, Style, usual_gains
from driveprint.learning.fixed_point import CoreModel, quantize_hidden
from driveprint.learning.network import HiddenLayer

TOP_SPEED = 48
NEURONS = 16
ALL_SPEEDS = np.arange(TOP_SPEED + 1.0)

_SPEED_FRACTION_BITS = 4
_NEURON_WIDTH = 3.0
_LEAST, _MOST = np.array((LEAST_STYLE, MOST_STYLE))


class CruiseModel(msgspec.Struct, frozen=True, eq=False):
    drivers: dict[str, CoreModel]


def styles(model: CoreModel, answer: NDArray[np.int64]) -> list[Style]:
    """A style for each row of the core's answer. Whatever that is, they lie within their bounds."""
    return list(map(Style._make, styles_of_trips(None, [(model, answer)])[0]))


def styles_of_trips(
    _: object, trips: list[tuple[CoreModel, NDArray[np.int64]]]
) -> list[list[list[float]]]:
    """`styles` for each trip's model and answer, as plain lists, since few are ever used."""
    counts = [len(answer) for _, answer in trips]
    outputs = joined([model.decode(answer) for model, answer in trips])
    time_gaps_s = outputs[:, :1]
    np.minimum(time_gaps_s, MOST_STYLE.time_gap_s, out=time_gaps_s)
    outputs[:, 1:] *= usual_gains(time_gaps_s)
    bounded = np.minimum(np.maximum(outputs, _LEAST), _MOST)
    return parted(bounded.tolist(), counts)


def speed_code(speed: float) -> int:
    """The core's one input: the speed in sixteenths of a m/s."""
    within = 0 if speed < 0 else speed if speed < TOP_SPEED else TOP_SPEED
    return int(within * (1 << _SPEED_FRACTION_BITS))


def core_inputs(speeds: ArrayLike) -> NDArray[np.int16]:
    """`speed_code` of each speed, as a column."""
    within = np.clip(speeds, 0, TOP_SPEED).reshape(-1, 1)
    return np.array(np.ldexp(within, _SPEED_FRACTION_BITS), np.int16)


@cache
def hidden_layer() -> HiddenLayer:
    """Sigmoids centred on evenly spaced speeds. With one input, random ones would only be worse."""
    steps = np.linspace(0, TOP_SPEED, NEURONS, endpoint=False)
    weights = np.full((1, NEURONS), 1 / _NEURON_WIDTH)
    return quantize_hidden(weights, -steps / _NEURON_WIDTH, _SPEED_FRACTION_BITS)
