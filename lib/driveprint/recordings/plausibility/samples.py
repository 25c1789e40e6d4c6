"""Checks of single samples, which never look ahead, and so serve live sources too."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.signals import CATALOGUE, Signal

SPEEDS = ("speed", "gps_speed")

# Some cars count backwards while they reverse: the speed, and an electric motor's revolutions.
_FASTEST_REVERSE = {"speed": 15.0, "engine_speed": 500.0}
# A racing car's braking. Loggers repeat a value until the next comes, so any step gets a second.
GREATEST_ACCELERATION = 15.0
# What OBD-II answers with every bit set: 255 km/h and 16,383.75 rpm, give or take some rounding.
_ALL_ONES_SPEED, _ALL_ONES_ENGINE_SPEED = 255 / 3.6, 16383.75 * math.pi / 30
_RARE_SPEED = 55.0


def as_stored(values: Floats) -> NDArray[np.float32]:
    """In single precision, with one zero and one NaN, because a trip's id hashes these bytes."""
    with np.errstate(over="ignore", invalid="ignore"):
        stored = values.astype(np.float32) + 0
    stored[np.isnan(stored)] = np.nan
    return stored


def within_range(
    signal: str | Signal, values: Floats, skipped: Counter[str]
) -> NDArray[np.float32]:
    """The values as they are stored, with NaN for those that the signal cannot have."""
    known = CATALOGUE[signal] if isinstance(signal, str) else signal
    return _in_range(known, as_stored(values), skipped)


def _in_range(
    known: Signal, values: NDArray[np.float32], skipped: Counter[str]
) -> NDArray[np.float32]:
    signal = known.name
    high = _ALL_ONES_ENGINE_SPEED - 0.1 if signal == "engine_speed" else known.high
    if not len(values) or known.low <= np.fmin.reduce(values) <= np.fmax.reduce(values) <= high:
        return values
    values = np.where(values > -_FASTEST_REVERSE.get(signal, 0), np.abs(values), values)
    if signal == "gps_speed":
        values[values == -1] = np.nan  # How phones say that a fix has no speed.
    # A scale and an offset can leave a true zero or a full pedal a rounding error outside.
    slack = (known.high - known.low) * 1e-9
    outside = (values < known.low - slack) | (values > known.high + slack)
    if signal == "engine_speed":
        outside |= np.abs(values - _ALL_ONES_ENGINE_SPEED) < 0.1
    if count := np.count_nonzero(outside):
        skipped[f"{signal} out of range"] += int(count)
    return as_stored(np.where(outside, np.nan, values.clip(known.low, known.high)))


class SampleCheck:
    """Turns one source's impossible samples to NaN, and counts them in `skipped`.

    A sample is impossible if it is out of its signal's range, or is a speed that no car could reach
    from the last possible one. A reversing car's speed is made positive. How the samples are cut
    into blocks changes no value.
    """

    def __init__(self, skipped: Counter[str]) -> None:
        self._skipped = skipped
        self._speeds = {name: _SpeedCheck() for name in SPEEDS}

    def push(self, samples: Mapping[str, Samples]) -> dict[str, Samples]:
        checked = {}
        for name, part in samples.items():
            values = _in_range(CATALOGUE[name], part.values, self._skipped)
            if name in SPEEDS and (wrong := self._speeds[name].push(part.times_us, values)):
                self._skipped[f"{name} out of reach"] += len(wrong)
                values = values.copy()
                values[wrong] = np.nan
            checked[name] = part if values is part.values else Samples(part.times_us, values)
        return checked


class _SpeedCheck:
    def __init__(self) -> None:
        self._accepted, self._accepted_us, self._has_refused = math.nan, 0, False

    def push(self, times_us: NDArray[np.int64], values: NDArray[np.float32]) -> list[int]:
        """The places of the speeds that cannot be true."""
        places = np.flatnonzero(~np.isnan(values))
        if not len(places):
            return []
        known = values[places]
        # Only a block's first sample, a jump, and what follows a refusal need a closer look.
        is_suspect = np.abs(known - _ALL_ONES_SPEED) < 0.25
        is_suspect[1:] |= np.abs(known[1:] - known[:-1]) > GREATEST_ACCELERATION
        is_suspect[0] = True
        wrong, index = [], 0
        for suspect in np.flatnonzero(is_suspect).tolist():
            if suspect < index:
                continue
            if suspect > index:
                self._accepted = known.item(suspect - 1)
                self._accepted_us = times_us.item(places.item(suspect - 1))
            for index in range(suspect + 1, len(places) + 1):
                place = places.item(index - 1)
                if self._accepts(values.item(place), times_us.item(place)):
                    break
                wrong.append(place)
        if index < len(places):
            self._accepted, self._accepted_us = known.item(-1), times_us.item(places.item(-1))
        return wrong

    def _accepts(self, speed: float, time_us: int) -> bool:
        change = speed - self._accepted
        is_code = abs(speed - _ALL_ONES_SPEED) < 0.25 and not abs(change) < 5
        # Any speed comes within reach in time, but a leap to a rare one is never believed.
        is_stuck = self._has_refused and speed > _RARE_SPEED and change > GREATEST_ACCELERATION
        reach = GREATEST_ACCELERATION * max((time_us - self._accepted_us) / MICROSECONDS, 1)
        if is_code or is_stuck or abs(change) > reach:
            self._has_refused = True
            return False
        self._accepted, self._accepted_us, self._has_refused = speed, time_us, False
        return True
