"""What the driver is doing each second, as small whole numbers on one scale.

The scales are constants, never estimates from data, so they hold no trace of any driver. Roots
and logarithms spread out the gentle inputs, where drivers spend their time, and let one scale
serve both a town car and a sports car.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import accumulate, extend, no_history

UNIT = 192
"""About one standard deviation of everyday driving."""
LARGEST = 8 * UNIT - 1
INPUTS_PER_CONTROL = 4
"""The level now and a second ago, then the change that led to each."""
LOOKBACK_S = 2


class Scale(NamedTuple):
    """In the signal's own unit."""

    low: float
    high: float
    """Everyday driving lies between `low` and `high`, which become -2 and 2 times `UNIT`."""
    step: float
    """An ordinary change in one second, which becomes `UNIT`."""
    share: float
    """How much it tells of a driver, beside the others."""


SPEEDS = ("speed", "gps_speed")
ACCELERATORS = ("pedal", "throttle")
"""A foot works in proportions, so their scales are of the logarithm of the opening."""
CONTROLS = {
    "speed": Scale(0, 35, 1, share=1),
    "gps_speed": Scale(0, 35, 1, share=1),
    "pedal": Scale(-1.1, 1.1, 0.28, share=3),
    "throttle": Scale(-1.1, 1.1, 0.28, share=3),
    "brake": Scale(0, 1, 0.5, share=1),
    "acceleration_x": Scale(-2.5, 2.5, 0.5, share=1.5),
    "steering_angle": Scale(-2, 2, 0.1, share=1.5),
    "engine_speed": Scale(60, 320, 20, share=1),
    "acceleration_y": Scale(-2.5, 2.5, 0.5, share=1),
    "brake_pressure": Scale(0, 4e6, 3e5, share=1.5),
    "pedal_pressure": Scale(0, 4e5, 3e4, share=1.5),
    "yaw_rate": Scale(-0.4, 0.4, 0.03, share=1),
    "engine_load": Scale(0, 1, 0.1, share=1),
    "power": Scale(-3e4, 6e4, 5e3, share=2),
    "motor_torque": Scale(-80, 160, 15, share=2),
    "acceleration_x_jitter": Scale(0, 2, 0.4, share=1),
    "acceleration_y_jitter": Scale(0, 2, 0.4, share=1),
    "yaw_rate_jitter": Scale(0, 0.1, 0.02, share=1),
}
"""The signals that a driver's hands and feet move, the most useful first."""
JITTERS = {name: name.removesuffix("_jitter") for name in CONTROLS if name.endswith("_jitter")}
"""What happens within a second: a signal's mean absolute change in half of one. They come last."""
_OWN_CONTROL = Scale(-0.6, 0.6, 0.05, share=1.5)
"""For a control that the user declared, as a share of the larger end of its range."""

_USUAL_OPENING = 0.12
_LEAST_OPENING = 0.03
_ZEROS_ONE_IN = 20
_IDLE_OPENING = 0.05
"""Added to a pedal's travel, which then reads much as a throttle does."""


def is_motion_alone(controls: Collection[str]) -> bool:
    """Whether all are what a phone measures: the car's motion, and not the driver's feet."""
    return set(controls) <= {*SPEEDS, *JITTERS, *JITTERS.values()}


def scale_of(control: str) -> Scale:
    return CONTROLS.get(control, _OWN_CONTROL)


class ControlInputs:
    """Turns signals at 1 Hz into levels and changes. What is missing stays NaN."""

    def __init__(self, signals: Sequence[str]) -> None:
        """The first of `signals` is a speed."""
        scales = np.array([scale_of(name) for name in signals]).reshape(-1, len(Scale._fields))
        low, high, self._step, _ = scales.T
        self._accelerators = np.array([name in ACCELERATORS for name in signals], dtype=bool)
        bottom, top = (np.where(self._accelerators, x, _signed_root(x)) for x in (low, high))
        self._middle, self._gain = (top + bottom) / 2, 4 / (top - bottom)
        self._pedal = signals.index("pedal") if "pedal" in signals else None
        self.start = record(rest=UNKNOWN_REST, history=no_history(LOOKBACK_S, len(signals)))

    def push(self, state: State, rows: Floats) -> Floats:
        """Indexed by trip, second, signal and input."""
        if self._pedal is not None:
            rows = rows.copy()
            travel = pedal_travel(state["rest"], rows[..., self._pedal], speeds=rows[..., 0])
            rows[..., self._pedal] = travel + _IDLE_OPENING
        openings = np.log(np.maximum(rows, _LEAST_OPENING) / _USUAL_OPENING)
        recent = extend(state["history"], np.where(self._accelerators, openings, rows))
        spread = np.where(self._accelerators, recent[:, 1:], _signed_root(recent[:, 1:]))
        levels = _rounded((spread - self._middle) * self._gain)
        changes = _rounded(_signed_root((recent[:, 1:] - recent[:, :-1]) / self._step))
        inputs = np.empty((*rows.shape, INPUTS_PER_CONTROL), np.float32)
        inputs[..., 0], inputs[..., 1] = levels[:, 1:], levels[:, :-1]
        inputs[..., 2], inputs[..., 3] = changes[:, 1:], changes[:, :-1]
        return inputs


def _rounded(values: Floats) -> Floats:
    # Adding zero turns -0.0 into 0.0, so that equal features have equal bytes.
    bounded: Floats = np.minimum(np.maximum(np.rint(values * UNIT), -LARGEST), LARGEST) + 0
    return bounded


UNKNOWN_REST = record(lowest=np.nan, credit=0)
"""The state in which `pedal_travel` starts."""


def pedal_travel(state: State, values: Floats, speeds: Floats) -> Floats:
    """The travel above the lowest reading so far, by trip and second.

    Many pedal sensors read well above zero with no foot on them. Zeros also come from a sensor
    without power, so they count only while they are common in the moving car.
    """
    lowest = accumulate(np.fmin, state["lowest"], np.where(values > 0, values, np.nan))
    earned = (speeds > 0) * ((values == 0) * _ZEROS_ONE_IN - 1)
    credit = accumulate(np.add, state["credit"], earned)
    travel: Floats = values - np.fmin(lowest, values) * (credit <= 0)
    return travel


def _signed_root(values: ArrayLike) -> Floats:
    roots: Floats = np.copysign(np.sqrt(np.abs(values)), values)
    return roots


def speed_level(speed: float) -> int:
    """The first input of either speed."""
    inputs = ControlInputs(["speed"])
    return int(inputs.push(inputs.start.repeat(1), np.full((1, 1, 1), speed)).item(0))
