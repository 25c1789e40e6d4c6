"""What the driver is doing each second, as small whole numbers on one scale.

The scales are constants, never estimates from data, so they hold no trace of any driver. Square
roots spread out the gentle inputs, where drivers spend their time, and let one scale serve both
a town car and a sports car.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driveprint.codec import Floats
from driveprint.features.history import History
from driveprint.signals import STANDSTILL_SPEED

UNIT = 256
"""About one standard deviation of everyday driving."""
LARGEST = 8 * UNIT - 1
INPUTS_PER_CONTROL = 3
"""The level, its change over the last second, and its change over the second before."""


class Scale(NamedTuple):
    """In the signal's own unit."""

    low: float
    high: float
    """Everyday driving lies between `low` and `high`, which become -2 and 2 times `UNIT`."""
    step: float
    """An ordinary change in one second, which becomes `UNIT`."""


SPEEDS = ("speed", "gps_speed")
CONTROLS = {
    "speed": Scale(0, 35, 1),
    "gps_speed": Scale(0, 35, 1),
    "pedal": Scale(0, 0.4, 0.05),
    "throttle": Scale(0.03, 0.4, 0.04),
    "brake": Scale(0, 1, 0.5),
    "engine_speed": Scale(60, 320, 20),
    "acceleration_x": Scale(-2.5, 2.5, 0.5),
    "steering_angle": Scale(-2, 2, 0.1),
    "acceleration_y": Scale(-2.5, 2.5, 0.5),
    "brake_pressure": Scale(0, 4e6, 3e5),
    "pedal_pressure": Scale(0, 4e5, 3e4),
    "yaw_rate": Scale(-0.4, 0.4, 0.03),
}
"""The signals that a driver's hands and feet move, the most telling first."""


class ControlInputs:
    """Turns signals at 1 Hz into levels and changes. What is missing stays NaN."""

    def __init__(self, signals: Sequence[str]) -> None:
        scales = np.array([CONTROLS[name] for name in signals]).reshape(-1, len(Scale._fields))
        self._low, self._high, self._step = scales.T
        self._pedal = signals.index("pedal") if "pedal" in signals else None
        self._pedal_rest = RestingLevel()
        self._history = History(INPUTS_PER_CONTROL - 1, len(signals))

    def push(self, rows: Floats) -> Floats:
        """Indexed by second, signal and input."""
        recent = self._history.extend(rows)
        changes = UNIT * _signed_root(np.diff(recent, axis=0) / self._step)
        if self._pedal is not None:
            rows = rows.copy()
            rows[:, self._pedal] = self._pedal_rest.remove(rows[:, self._pedal])
        inputs = np.stack((_level(rows, self._low, self._high), changes[1:], changes[:-1]), axis=2)
        return _whole(inputs)


class RestingLevel:
    """Many pedal sensors read well above zero with no foot on them."""

    def __init__(self) -> None:
        self._lowest = np.nan

    def remove(self, values: Floats) -> Floats:
        """The travel above the lowest reading so far.

        Zeros do not count as readings: they also come from a sensor without power. A pedal that
        does rest at zero shows a reading close to it soon enough.
        """
        readings = np.where(values > 0, values, np.nan)
        lowest = np.fmin.accumulate(np.append(self._lowest, readings))
        self._lowest = lowest[-1]
        travel: Floats = values - np.fmin(lowest[1:], values)
        return travel


def _signed_root(values: ArrayLike) -> Floats:
    roots: Floats = np.copysign(np.sqrt(np.abs(values)), values)
    return roots


def _level(values: ArrayLike, low: ArrayLike, high: ArrayLike) -> Floats:
    bottom, top = _signed_root(low), _signed_root(high)
    return (_signed_root(values) - bottom) / (top - bottom) * (4 * UNIT) - 2 * UNIT


def _whole(values: Floats) -> Floats:
    # Adding zero turns -0.0 into 0.0, so that equal features have equal bytes.
    return np.array(np.rint(values).clip(-LARGEST, LARGEST) + 0, dtype=np.float32)


STANDSTILL_LEVEL = float(np.rint(_level(STANDSTILL_SPEED, *CONTROLS["speed"][:2])))
"""The level of either speed below which the car stands still."""
