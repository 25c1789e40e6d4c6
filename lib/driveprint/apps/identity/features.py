"""The identity app's features: the controls each second, and the inputs that a model makes of them.

A row has a column for each control that the trip records, and then whether cruise control is on.
A model reads only the controls that it was fitted on.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features.controls import CONTROLS, SPEEDS, ControlInputs
from driveprint.features.stuck_controls import StuckControls
from driveprint.learning.network import ACTIVATION_BITS
from driveprint.recordings.recording import Origin
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

RATE_HZ = 1
STEP_S = 8
"""Evidence comes in steps of this many usable seconds."""
WINDOW_STEPS = 4
WINDOW_S = WINDOW_STEPS * STEP_S
"""Models are fitted on the mean activations of windows of this length."""
WINDOW_SCALE = WINDOW_S << ACTIVATION_BITS
"""A window's sum of activations, divided by this, is the mean of sigmoid - 1/2."""

_MOST_CONTROLS = 8
"""More would leave too few neurons for each."""


def controls_among(origins: Mapping[str, Origin]) -> list[str]:
    """A trip's controls: the catalogue's, and then those that the user declared."""
    own = (name for name, origin in origins.items() if origin.signal(name).control)
    return [name for name in CONTROLS if name in origins] + sorted(own)


def model_signals(controls: Collection[str]) -> tuple[str, ...]:
    """One speed, the user's own controls, then the most useful others. Empty without a speed."""
    speeds = [name for name in SPEEDS if name in controls]
    others = sorted(name for name in controls if name not in CATALOGUE)
    others += [name for name in CONTROLS if name in controls and name not in SPEEDS]
    return (speeds[0], *others)[:_MOST_CONTROLS] if speeds else ()


def _is_fresh(trip: TripInfo, controls: Sequence[str]) -> bool:
    """A speed and a brake switch alone often repeat, however quick the logger."""
    lively = (name for name in controls if name not in (*SPEEDS, "brake"))
    return any(trip.signals[name].rate_hz >= RATE_HZ for name in lively)


class IdentityExtractor:
    """Resamples the controls, with NaN while one is stuck or cruise control is on."""

    def __init__(self, trip: TripInfo) -> None:
        controls = controls_among(trip.signals)
        self._resampler = Resampler([*controls, "cruise_active"], RATE_HZ, trip.signals)
        own = (trip.signals[name].declared for name in controls)
        self._units = np.array([max(-each.low, each.high) if each else 1.0 for each in own])
        self._stuck = StuckControls(controls, fresh=_is_fresh(trip, controls))

    def push(self, block: SignalBlock) -> NDArray[np.float32]:
        rows = self._resampler.push(block)
        if not len(rows):
            return rows.astype(np.float32)
        cruising = rows[:, -1:] > 0
        controls = self._stuck.blank(np.where(cruising, np.nan, rows[:, :-1] / self._units))
        return np.concatenate((controls, cruising), axis=1, dtype=np.float32)


class Seconds(NamedTuple):
    """Rows of features as one model sees them."""

    inputs: Floats
    """The network's inputs. The first column is the speed's level."""
    moving: NDArray[np.bool_]
    """Under cruise control too, but not while the speed is missing."""
    cruising: NDArray[np.bool_]
    usable: NDArray[np.bool_]
    """Whether a person drives, the car moves, and no input is missing."""

    def usable_up_to(self, top_speed: int) -> NDArray[np.bool_]:
        return self.usable & (self.inputs[:, 0] <= top_speed)

    def usable_inputs(self) -> NDArray[np.int16]:
        return self.inputs[self.usable].astype(np.int16)


class FeatureReader:
    """Follows a trip's features, and makes the inputs for `signals`. The first is a speed."""

    def __init__(self, trip: TripInfo, signals: Sequence[str]) -> None:
        self._columns = [controls_among(trip.signals).index(name) for name in signals]
        self._inputs = ControlInputs(signals)

    def read(self, features: Floats) -> Seconds:
        controls, cruising = features[:, self._columns].astype(np.float64), features[:, -1] > 0
        inputs = self._inputs.push(controls).reshape(len(features), -1)
        driven = controls[:, 0] >= STANDSTILL_SPEED
        return Seconds(inputs, driven | cruising, cruising, driven & ~np.isnan(inputs.sum(axis=1)))


def whole_steps(seconds: NDArray[np.int16]) -> NDArray[np.int16]:
    """As many rows as make whole steps."""
    return seconds[: len(seconds) - len(seconds) % STEP_S]


def step_sums(seconds: NDArray[np.integer], dtype: type[np.integer]) -> NDArray[np.integer]:
    sums: NDArray[np.integer] = seconds.reshape(-1, STEP_S, seconds.shape[1]).sum(1, dtype)
    return sums


def window_sums(steps: NDArray[np.integer], hop: int = 1) -> NDArray[np.int32]:
    """The sums over each run of `WINDOW_STEPS` rows, with one run starting every `hop` rows."""
    count = max(len(steps) - WINDOW_STEPS + 1, 0)
    sums = steps[:count:hop].astype(np.int32)
    for later in range(1, WINDOW_STEPS):
        sums += steps[later : later + count : hop]
    return sums
