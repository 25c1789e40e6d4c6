"""Whether a phone or a GPS receiver is travelling in a car at all.

Each second is classified as a walk, a train ride or a drive, from the seconds before it alone.
A walk or a train ride lasts until something happens that only a car does.
"""

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED

Flags = NDArray[np.bool_]

WALK, TRAIN = "a walk", "a train ride"
WALKING_SPEED = 3.5

_PHONE_SIGNALS = {
    *("speed", "gps_speed", "acceleration_x", "acceleration_y", "acceleration_z"),
    *("roll_rate", "pitch_rate", "yaw_rate"),
}
_RATE_HZ = 10
_GAIT_S, _GAIT_HZ, _GAIT_RMS = 8, (1.3, 3.0), 0.6
_STROLL_S = 120
# Rails are smoother than any road, and a train is not steered.
_RAIL_S, _RAIL_SPEED, _RAIL_VERTICAL_RMS, _RAIL_WANDER_RAD_S = 30, 20.0, 0.16, 0.003
_BEYOND_CARS_SPEED = 75.0
_TIGHTEST_TRACK_M = 80.0


def withhold_other_travel(signals: SignalBlock) -> tuple[SignalBlock, str | None]:
    """A trip with every signal missing while it is not in a car, and what it mostly is instead."""
    if "gps_speed" not in signals.samples or not signals.samples.keys() <= _PHONE_SIGNALS:
        return signals, None
    speed = np.median(_recent(_held(signals, "gps_speed")[:, -1], 5), axis=1)
    verdicts = _classify(signals, speed)
    elsewhere = verdicts[WALK] | verdicts[TRAIN]
    if not elsewhere.any():
        return signals, None
    samples = {
        name: Samples(times_us, np.where(elsewhere[times_us // MICROSECONDS], np.nan, values))
        for name, part in signals.samples.items()
        for times_us, values in [(part.times_us, part.values)]
    }
    metres = {kind: np.nansum(speed[seconds]) for kind, seconds in verdicts.items()}
    mostly = max(metres, key=metres.__getitem__)
    driven_m = speed[~elsewhere & (speed > WALKING_SPEED)].sum()
    withheld = msgspec.structs.replace(signals, samples=samples)
    return withheld, mostly if metres[mostly] >= driven_m else None


def _classify(signals: SignalBlock, speed: Floats) -> dict[str, Flags]:
    vertical, turning = _held(signals, "acceleration_z"), _held(signals, "yaw_rate").mean(axis=1)
    is_fast = speed > WALKING_SPEED
    moving_s = ((speed > STANDSTILL_SPEED) & ~is_fast).cumsum()
    strolled_s = moving_s - np.maximum.accumulate(np.where(is_fast, moving_s, 0))
    has_gait = (_gait(vertical) > _GAIT_RMS) & ~_recent(is_fast * 1.0, _GAIT_S).any(axis=1)
    on_foot = _latched(has_gait | (strolled_s > _STROLL_S), until=is_fast)

    slowest = _recent(speed, _RAIL_S).min(axis=1)
    shaking = np.sqrt(_recent(vertical.var(axis=1, ddof=1), _RAIL_S).mean(axis=1))
    wander = _recent(np.diff(turning, prepend=np.nan), _RAIL_S).std(axis=1)
    # A sensor that reads exactly the same all the time is no evidence.
    is_smooth = (shaking > 0.01) & (shaking < _RAIL_VERTICAL_RMS) & (wander < _RAIL_WANDER_RAD_S)
    is_railed = ((slowest > _RAIL_SPEED) & is_smooth) | (slowest > _BEYOND_CARS_SPEED)
    bends = np.where(is_fast, np.abs(turning) * _TIGHTEST_TRACK_M - speed, np.nan)
    takes_corner = _recent(bends, 3).min(axis=1) > 0
    return {WALK: on_foot, TRAIN: _latched(is_railed, until=on_foot | takes_corner)}


def _held(signals: SignalBlock, name: str) -> Floats:
    """For each whole second, a row of the values during the second that ends then."""
    seconds = signals.until_us // MICROSECONDS + 1
    if name not in signals.samples:
        return np.full((seconds, _RATE_HZ), np.nan)
    times_us = (np.arange(seconds * _RATE_HZ) + 1 - _RATE_HZ) * (MICROSECONDS // _RATE_HZ)
    values = signals.samples[name].held_at(times_us, CATALOGUE[name].stale_after_s)
    return values.astype(float).reshape(seconds, _RATE_HZ)


def _recent(values: Floats, count: int) -> Floats:
    """For each value, a row of it and those before it; NaN before the first."""
    return sliding_window_view(np.concatenate((np.full(count - 1, np.nan), values)), count)


def _gait(vertical: Floats) -> Floats:
    """The root mean square of the vertical acceleration at the pace of steps."""
    length = _GAIT_S * _RATE_HZ
    windows = _recent(vertical.ravel(), length)[_RATE_HZ - 1 :: _RATE_HZ]
    hertz = np.fft.rfftfreq(length, 1 / _RATE_HZ)
    amplitudes = np.abs(np.fft.rfft(windows)[:, (hertz >= _GAIT_HZ[0]) & (hertz <= _GAIT_HZ[1])])
    return np.asarray(np.sqrt(2 * (amplitudes**2).sum(axis=1)) / length)


def _latched(begins: Flags, until: Flags) -> Flags:
    """True from each of `begins` to the next of `until`."""
    seconds = np.arange(len(begins))
    began, ended = (
        np.maximum.accumulate(np.where(flags, seconds, -1)) for flags in (begins, until)
    )
    return np.asarray(began > ended)
