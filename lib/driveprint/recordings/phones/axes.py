"""From a phone's axes to the car's.

Gravity shows which way is up. Forward is the turn about that axis which best fits the horizontal
acceleration to the changes of speed and to the bends. Both are found anew wherever the phone has
been moved.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.transport_mode import WALKING_SPEED
from driveprint.signals import CATALOGUE

# No road tips a car this fast, so a hand does.
_HANDLED_RAD_S = 0.5
_REMOUNTED_COSINE = np.cos(np.radians(20))
_SETTLING_S = 10
_LEAST_FIT_S, _LEAST_COHERENCE = 20, 0.5
_GPS_LAGS_S = range(4)
_NAMES = (
    "acceleration_x",
    "acceleration_y",
    "acceleration_z",
    "roll_rate",
    "pitch_rate",
    "yaw_rate",
)


@dataclass(frozen=True)
class Motion:
    """A row of x, y and z for each time. At rest, `force` points up and is 9.8 m/s² long."""

    times_us: NDArray[np.int64]
    force: Floats
    gravity: Floats | None = None
    """The phone's own estimate, which leans with every long acceleration."""
    rotation: Floats | None = None


class _Seconds:
    """Means over each second that has samples."""

    def __init__(self, times_us: NDArray[np.int64]) -> None:
        whole = times_us // MICROSECONDS
        self.starts = np.flatnonzero(np.diff(whole, prepend=whole[0] - 1))
        self.counts = np.diff(self.starts, append=len(whole))
        self.middles_us = whole[self.starts] * MICROSECONDS + MICROSECONDS // 2

    def mean(self, rows: Floats) -> Floats:
        means: Floats = (np.add.reduceat(rows, self.starts).T / self.counts).T
        return means

    def rows(self, first: int, until: int) -> slice:
        return slice(self.starts[first], self.starts[until - 1] + self.counts[until - 1])


def add_motion(motion: Motion, source: str, builder: RecordingBuilder) -> None:
    """Add the accelerations and rates on the car's axes. The builder has its speed already."""
    seconds = _Seconds(motion.times_us)
    force = seconds.mean(motion.force)
    speed = builder.samples.get("speed") or builder.samples.get("gps_speed")
    spin = np.zeros_like(motion.force) if motion.rotation is None else motion.rotation
    up = _unit(force.repeat(seconds.counts, axis=0) if motion.gravity is None else motion.gravity)
    weight = np.median(np.linalg.norm(force, axis=1))
    tipping = np.sqrt(seconds.mean((np.cross(spin, up) ** 2).sum(axis=1)))
    is_handled = np.convolve(tipping > _HANDLED_RAD_S, np.ones(3))[1:-1] > 0

    mean_spin = seconds.mean(spin)
    signals = np.full((len(_NAMES), len(up)), np.nan)
    # On foot the phone never rests, and the vertical is what gives a walk away.
    is_slow = ~(_speeds(speed, seconds.middles_us) > WALKING_SPEED).repeat(seconds.counts)
    signals[2, is_slow] = ((motion.force * up).sum(axis=1) - weight)[is_slow]
    for first, until in _mountings(force, is_handled):
        rows, mean = seconds.rows(first, until), force[first:until].mean(axis=0)
        axes = np.full((3, 3), np.nan)
        axes[2] = _unit(mean)
        turning = None if motion.rotation is None else mean_spin[first:until] @ axes[2]
        times_us = seconds.middles_us[first:until]
        axes[0] = _forward(force[first:until] - mean, axes[2], turning, times_us, speed)
        axes[1] = np.cross(axes[2], axes[0])
        signals[:3, rows] = axes @ (motion.force[rows] - mean).T
        signals[3:, rows] = axes @ spin[rows].T
    for name, values in zip(_NAMES[: 3 if motion.rotation is None else 6], signals, strict=False):
        builder.add(name, f"{source}, on the car's axes", motion.times_us, values)
    if (unknown := np.isnan(signals[0]).mean()) > 0.2:
        builder.warnings.append(
            f"the car's forward direction cannot be told {unknown:.0%} of the time, so horizontal "
            "accelerations are missing there; fix the phone in place, and record its location too"
        )


def _unit(vectors: Floats) -> Floats:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-9))


def _speeds(speed: Samples | None, times_us: NDArray[np.int64]) -> Floats:
    if speed is None:
        return np.full(len(times_us), np.nan)
    is_known = ~np.isnan(speed.held_at(times_us, CATALOGUE["speed"].stale_after_s))
    return np.where(is_known, np.interp(times_us, speed.times_us, speed.values), np.nan)


def _mountings(force: Floats, is_handled: NDArray[np.bool_]) -> Iterator[tuple[int, int]]:
    """The stretches of seconds in which the phone lies in one way."""
    sums = np.vstack((np.zeros(3), force.cumsum(axis=0)))
    ahead = _unit(sums[np.minimum(np.arange(len(force)) + _SETTLING_S, len(force))] - sums[:-1])
    directions, first = _unit(force), 0
    for second in range(len(force) + 1):
        ends = second == len(force) or is_handled[second]
        if not ends and first + 1 < second <= len(force) - _SETTLING_S:
            so_far = sums[second] - sums[first]
            agreement = max(ahead[second] @ so_far, directions[second] @ so_far)
            ends = agreement < _REMOUNTED_COSINE * np.sqrt(so_far @ so_far)
        if ends:
            if second - first > 2:
                yield first, second
            first = second + 1


def _forward(
    force: Floats,
    up: Floats,
    turning: Floats | None,
    times_us: NDArray[np.int64],
    speed: Samples | None,
) -> Floats:
    """NaN where the fit is poor. Horizontal vectors are complex numbers here, x + iy."""
    level_x = _unit(np.cross(up, np.eye(3)[np.abs(up).argmin()]))
    level_y = np.cross(up, level_x)
    felt = force @ level_x + 1j * (force @ level_y)
    best_coherence, best = _LEAST_COHERENCE, np.full(3, np.nan)
    for lag_s in _GPS_LAGS_S:
        before, now, after = (
            _speeds(speed, times_us + (lag_s + step) * MICROSECONDS) for step in (-1, 0, 1)
        )
        expected = (after - before) / 2 + 1j * (0 if turning is None else now * turning)
        usable = np.abs(expected) < 10
        if usable.sum() < _LEAST_FIT_S or expected[usable].std() < 0.1:
            continue
        wanted, had = (each[usable] - each[usable].mean() for each in (expected, felt))
        overlap = np.vdot(wanted, had)
        turn = np.exp(1j * np.angle(overlap))
        # Without a gyroscope, nothing says what the lateral acceleration should have been.
        compared = (had / turn).real if turning is None else had
        coherence = abs(overlap) / max(np.linalg.norm(wanted) * np.linalg.norm(compared), 1e-9)
        if coherence > best_coherence:
            best_coherence, best = coherence, turn.real * level_x + turn.imag * level_y
    return best
