"""Which of the paper's features feed its network, and how they become 10-bit inputs."""

from collections.abc import Collection, Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features import paper
from driveprint.learning.fixed_point import quantize_inputs
from driveprint.signals import STANDSTILL_SPEED

WORD_BITS = 10
INPUTS = 8
STAND_INS = {"brake": "brake_pressure", "throttle": "pedal"}
"""What ordinary cars offer in place of two of the instrumented car's signals."""
SIGNALS = (*paper.SIGNALS, *STAND_INS)
FEATURES = tuple(paper.feature_names(SIGNALS))

_SPAN_PERCENTILES = (1, 99)
_AFTER_THE_PEDALS = (
    *("speed", "engine_speed", "acceleration_x", "steering_angle", "steering_rate"),
    *("acceleration_y", "yaw_rate", "roll_rate", "pitch_rate", "acceleration_z"),
)
# The five that section 4.2.1 finds most telling come first. The gap is last, as it is often absent.
_BY_PREFERENCE = (
    *paper.feature_names(["pedal_pressure"]),
    *("brake_pressure_energy", "brake_pressure_cepstrum", "brake_energy", "brake_cepstrum"),
    *paper.feature_names(["pedal", "throttle"]),
    *(f"{signal}_{kind}" for kind in reversed(paper.KINDS) for signal in _AFTER_THE_PEDALS),
    *("brake_pressure_mean", "brake_mean"),
    *paper.feature_names(["gap"]),
)


def signal_of(feature: str) -> str:
    return feature.rpartition("_")[0]


def features_among(signals: Collection[str]) -> list[str]:
    """Every feature that these signals give, the likeliest to tell drivers apart first."""
    usable = {name for name in signals if STAND_INS.get(name) not in signals}
    return [feature for feature in _BY_PREFERENCE if signal_of(feature) in usable]


def signals_for(features: Iterable[str]) -> list[str]:
    """With the speed, which tells a parked car."""
    needed = {"speed", *map(signal_of, features)}
    return [name for name in SIGNALS if name in needed]


class WindowReader:
    """Picks `features` out of the rows of a `PaperExtractor` of `extracted` signals."""

    def __init__(self, extracted: Sequence[str], features: Sequence[str]) -> None:
        names = paper.feature_names(extracted)
        self._columns = [names.index(feature) for feature in features]
        self._speed_column = names.index("speed_mean")

    def read(self, rows: Floats) -> tuple[NDArray[np.bool_], Floats]:
        """Which rows hold a whole window in which the car moved, and those rows' features."""
        features = rows[:, self._columns]
        usable = (rows[:, self._speed_column] > STANDSTILL_SPEED) & ~np.isnan(features).any(axis=1)
        return usable, features[usable]


class InputScales(msgspec.Struct, frozen=True, eq=False):
    """Brings each feature's usual span to the fractions from -1 to 1."""

    centres: Floats
    half_spans: Floats

    @classmethod
    def spanning(cls, windows: Floats) -> "InputScales":
        low, high = np.percentile(windows, _SPAN_PERCENTILES, axis=0)
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, np.inf))

    def inputs(self, windows: Floats) -> NDArray[np.int16]:
        return quantize_inputs((windows - self.centres) / self.half_spans, WORD_BITS - 1, WORD_BITS)
