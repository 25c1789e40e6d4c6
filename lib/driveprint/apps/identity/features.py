"""The identity app's row of features for each second, and how a model reads it.

A row has the core's inputs for each control that the trip records, and then whether cruise
control is on. A model reads only the controls that it was fitted on.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.controls import (
    CONTROLS,
    INPUTS_PER_CONTROL,
    SPEEDS,
    ControlInputs,
    speed_level,
)
from driveprint.features.stuck_controls import StuckControls
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.signals import STANDSTILL_SPEED

RATE_HZ = 1
STEP_S = 8
"""Evidence comes in steps of this many telling seconds."""

_MOST_CONTROLS = 8
"""More would leave too few neurons for each."""
_STANDSTILL_LEVEL = speed_level(STANDSTILL_SPEED)


def controls_among(signals: Collection[str]) -> list[str]:
    return [name for name in CONTROLS if name in signals]


def model_signals(available: Collection[str]) -> tuple[str, ...]:
    """One speed, then the most useful other controls. Empty without a speed."""
    controls = controls_among(available)
    speeds = [name for name in controls if name in SPEEDS]
    others = [name for name in controls if name not in SPEEDS]
    return (speeds[0], *others)[:_MOST_CONTROLS] if speeds else ()


def _is_fresh(trip: TripInfo, controls: Sequence[str]) -> bool:
    """A speed and a brake switch alone often repeat, however quick the logger."""
    lively = (name for name in controls if name not in (*SPEEDS, "brake"))
    return any(trip.signals[name].rate_hz >= RATE_HZ for name in lively)


class IdentityExtractor:
    def __init__(self, trip: TripInfo) -> None:
        controls = controls_among(trip.signals)
        self._nothing = np.empty((0, len(controls) * INPUTS_PER_CONTROL + 1), dtype=np.float32)
        self._resampler = Resampler([*controls, "cruise_active"], RATE_HZ)
        self._stuck = StuckControls(controls, fresh=_is_fresh(trip, controls))
        self._inputs = ControlInputs(controls)

    def push(self, block: SignalBlock) -> Floats:
        rows = self._resampler.push(block)
        if not len(rows):
            return self._nothing
        cruising = rows[:, -1:] > 0
        inputs = self._inputs.push(self._stuck.blank(np.where(cruising, np.nan, rows[:, :-1])))
        return np.concatenate((inputs.reshape(len(rows), -1), cruising), axis=1)


class Seconds(NamedTuple):
    """A frame as one model sees it."""

    inputs: Floats
    """The first column is the speed's level."""
    moving: NDArray[np.bool_]
    """Under cruise control too, but not while the speed is missing."""
    cruising: NDArray[np.bool_]
    telling: NDArray[np.bool_]
    """The seconds that count: a person drives, the car moves, and no input is missing."""

    def counting(self, top_speed: int) -> NDArray[np.bool_]:
        """The telling seconds at speeds that a model knows."""
        return self.telling & (self.inputs[:, 0] <= top_speed)

    def telling_inputs(self) -> NDArray[np.int16]:
        return self.inputs[self.telling].astype(np.int16)


class FeatureReader:
    """Picks `signals`, of which the first is a speed, out of the features of `trip`."""

    def __init__(self, trip: TripInfo, signals: Sequence[str]) -> None:
        firsts = [controls_among(trip.signals).index(name) * INPUTS_PER_CONTROL for name in signals]
        self._columns = np.add.outer(firsts, range(INPUTS_PER_CONTROL)).ravel()

    def read(self, features: Floats) -> Seconds:
        inputs, cruising = features.take(self._columns, axis=1), features[:, -1] > 0
        driven = inputs[:, 0] >= _STANDSTILL_LEVEL
        return Seconds(inputs, driven | cruising, cruising, driven & ~np.isnan(inputs.sum(axis=1)))


def whole_steps(seconds: NDArray[np.int16]) -> NDArray[np.int16]:
    """As many rows as make whole steps."""
    return seconds[: len(seconds) - len(seconds) % STEP_S]


def step_sums(seconds: NDArray[np.integer], dtype: type[np.integer]) -> NDArray[np.integer]:
    sums: NDArray[np.integer] = seconds.reshape(-1, STEP_S, seconds.shape[1]).sum(1, dtype)
    return sums
