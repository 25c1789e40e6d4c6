"""The cues: the physical measures of driving from which the state is judged.

A cue filters the last few seconds of one series, and places the result on a ramp from 0 to 1.
Filters of the inertial sensors take differences, so a tilted mount or a road's camber cancels out.
Ramps end, so one pothole or wild sample counts for little. All scales are constants, and hold no
trace of any driver.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WINDOWS_S = (30, 120)
"""A model sees each cue's mean over each of these."""
UNIT = 128
"""About one standard deviation of such an input in everyday driving."""
QUICK_SPEED = "quick_speed"
"""Stands for the speed where it is logged often enough to show its changes."""
SPEED_TREND = "speed_trend"
"""The same for its changes over three seconds, which a slower OBD-II logger still shows."""


class Filter(NamedTuple):
    """A weighted sum of a series' latest half seconds."""

    series: str
    taps: tuple[int, ...]
    """One for each half second, the oldest first."""
    divisor: float


def mean(series: str, span_s: float = 0.5) -> Filter:
    halves = round(2 * span_s)
    return Filter(series, (1,) * halves, halves)


def step(series: str, span_s: float) -> Filter:
    """The mean of the latest span, less the mean of the one before."""
    halves = round(2 * span_s)
    return Filter(series, (-1,) * halves + (1,) * halves, halves)


def swing(series: str, span_s: float) -> Filter:
    """Out and back over three spans. A steady rise, as on entering a bend, gives zero."""
    halves = round(2 * span_s)
    return Filter(series, (1,) * halves + (-2,) * halves + (1,) * halves, 2 * halves)


def slope(series: str, span_s: float) -> Filter:
    """The change in a second, from two samples."""
    return Filter(series, (-1, *(0,) * (round(2 * span_s) - 1), 1), span_s)


class Cue(NamedTuple):
    name: str
    source: str
    """The signal that it needs, or `QUICK_SPEED` or `SPEED_TREND`."""
    filter: Filter
    low: float
    high: float
    """The filter's values at which the ramp reads 0 and 1, in SI units."""
    typical: float
    """The ramp's mean in everyday driving, which also stands in while nothing is known."""
    signed: bool = False
    on_straights: bool = False
    """Whether it is left out in bends, where the road does the steering."""


# The ramps and typical values were chosen on UAH-DriveSet. Those of `SPEED_TREND` were chosen on
# it and on 190 hours of everyday OBD-II and phone logs.
CUES = (
    Cue("speed", "speed", mean("speed"), 0, 60, 0.42),
    Cue("high speed", "speed", mean("speed"), 33, 45, 0.02, signed=True),
    Cue("speed change", QUICK_SPEED, slope("speed", 2), 0, 1, 0.25),
    Cue("speed swing", QUICK_SPEED, swing("speed", 1), 0, 0.5, 0.25),
    Cue("slowing hard", QUICK_SPEED, slope("speed", 2), -0.5, -1.5, 0.02, signed=True),
    Cue("surge", "acceleration_x", step("acceleration_x", 0.5), 0, 0.6, 0.2),
    Cue("sharp surge", "acceleration_x", step("acceleration_x", 0.5), 0.3, 0.7, 0.02),
    Cue("strong surge", "acceleration_x", step("acceleration_x", 1), 0.3, 0.7, 0.04),
    Cue("cornering", "yaw_rate", mean("turning", 1), 0.8, 2.8, 0.03),
    Cue("bend", "yaw_rate", mean("yaw_rate", 8), 0, 0.04, 0.2),
    Cue("winding road", "yaw_rate", step("turning", 3), 0, 0.8, 0.25),
    Cue("swerve", "yaw_rate", swing("turning", 0.5), 0, 0.4, 0.2),
    Cue("correction", "yaw_rate", swing("turning", 1), 0, 0.5, 0.2, on_straights=True),
    Cue("weave", "yaw_rate", swing("turning", 2), 0, 0.6, 0.2, on_straights=True),
    Cue("wide weave", "yaw_rate", swing("yaw_rate", 2), 0.01, 0.022, 0.06),
    Cue("side jolt", "acceleration_y", step("acceleration_y", 0.5), 0, 0.7, 0.2),
    Cue("side weave", "acceleration_y", swing("acceleration_y", 2), 0, 0.6, 0.2),
    Cue("side load", "acceleration_y", step("acceleration_y", 3), 0, 0.8, 0.2),
    Cue("wheel jerk", "steering_angle", step("steering_angle", 0.5), 0, 0.1, 0.2),
    Cue(
        "wheel weave", "steering_angle", swing("steering_angle", 2), 0, 0.1, 0.2, on_straights=True
    ),
    Cue("pedal work", "pedal", step("pedal", 1), 0, 0.15, 0.2),
    Cue("lane drift", "lane_offset", slope("lane_offset", 2), 0, 0.35, 0.25),
    Cue("lane swing", "lane_offset", swing("lane_offset", 2), 0, 0.4, 0.25),
    Cue("off centre", "lane_offset", mean("lane_offset"), 0.4, 0.8, 0.1),
    Cue("changing lane", "lane_offset", mean("lane_offset"), 0.9, 1.1, 0.02),
    Cue("tailgating", "gap", mean("time_gap"), 0.8, 0.2, 0.03),
    Cue("speed against limit", "speed_limit", mean("over_limit"), -12, 12, 0.45, signed=True),
    Cue("speeding", "speed_limit", mean("over_limit"), 0, 12, 0.05, signed=True),
    Cue("road", "road_type", mean("road_type"), -1, 3, 0.6, signed=True),
    Cue("hard speed change", SPEED_TREND, slope("speed", 3), 0.8, 2.2, 0.02),
    # In W/kg: speed times acceleration, so that it means the same in town and on a motorway.
    Cue("power", SPEED_TREND, slope("kinetic_energy", 3), 0, 30, 0.2),
    Cue("high power", SPEED_TREND, slope("kinetic_energy", 3), 15, 35, 0.03),
)
MODEL_SOURCES = tuple(dict.fromkeys(cue.source for cue in CUES if cue.source != SPEED_TREND))
"""The sources whose cues a trained model may take."""
SIGNALS = (*(name for name in MODEL_SOURCES if name != QUICK_SPEED), "cruise_active")
MOVED_BY_CRUISE = (QUICK_SPEED, SPEED_TREND, "acceleration_x", "pedal", "gap")
"""While cruise control is on, these show what it does and not what the driver does."""
INTERMITTENT = ("lane_offset", "gap", "speed_limit", "road_type")
"""Signals that come and go within a trip. Bit k of a row's `SEEN` stands for the kth."""


def column(name: str, window_s: int = WINDOWS_S[-1]) -> int:
    """Where a cue's mean stands in a row of features."""
    return WINDOWS_S.index(window_s) * len(CUES) + [cue.name for cue in CUES].index(name)


def source_of(name: str) -> str:
    return CUES[column(name, WINDOWS_S[0])].source


def seen_bits(sources: Collection[str]) -> int:
    """The intermittent signals among `sources`, as the bits of a row's `SEEN`."""
    return sum(1 << bit for bit, name in enumerate(INTERMITTENT) if name in sources)


def columns_of(sources: Collection[str]) -> NDArray[np.int64]:
    """Where all the cues of some sources stand in a row of features."""
    return np.flatnonzero([cue.source in sources for cue in CUES] * len(WINDOWS_S))
