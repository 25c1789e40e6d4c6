"""Turns a phone's accelerometer and gyroscope to the car's axes, without looking ahead.

Up is the direction of gravity. Forward is the horizontal direction in which the acceleration best
follows the changes of speed and the bends. Both are estimated from running sums over the seconds
since the phone was last moved, and each sample is turned by the estimate from the seconds before.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.transport_mode import WALKING_SPEED
from driveprint.recordings.trip import join_samples
from driveprint.recordings.units import STANDARD_GRAVITY
from driveprint.signals import CATALOGUE

ACCELERATIONS = ("acceleration_x", "acceleration_y", "acceleration_z")
RATES = ("roll_rate", "pitch_rate", "yaw_rate")

# No road tips a car this fast for a whole second, so a hand does.
_HANDLED_RAD_S = 0.5
_TILTED_COSINE = np.cos(np.radians(20))
_MOVED_AFTER_S = 3
_GPS_LAGS_S = 4
_HISTORY_S = _GPS_LAGS_S + 1
# Forward counts as known at a correlation of 0.7 after 20 s, 0.5 after 40 s, or 0.3 after 110 s.
_LEAST_FIT_S, _LEAST_CORRELATION, _LEAST_EVIDENCE = 20, 0.3, 10
_BATCH_S = 512
# The columns of a second's summary, and of the terms whose products are summed for the fit.
_SECOND, _FORCE, _SPIN, _TIPPING, _SPEED = 0, slice(1, 4), slice(4, 7), 7, 8
_COUNT, _ALONG, _ACROSS = 0, 4, 5


@dataclass(frozen=True)
class Motion:
    """A row of the phone's x, y and z for each time. Times never fall."""

    times_us: NDArray[np.int64]
    force: Floats
    """In m/s², with gravity: at rest it points up and is 9.8 long."""
    rotation: Floats | None = None
    """In rad/s."""


class CarAxes:
    """Turns one phone's samples, a block at a time. The cutting of blocks changes no value."""

    def __init__(self) -> None:
        self._open_times_us = np.empty(0, np.int64)
        self._open_rows: Floats = np.empty((0, 7))
        self._speed = Samples(np.full(1, -(2**62)), np.full(1, np.nan, np.float32))
        # The rows are forward, left and up, and then the force at rest, on the phone's axes.
        self._frame: Floats = np.full((1, 4, 3), np.nan)
        self._start_again()

    def push(self, motion: Motion, speed: Samples | None = None) -> dict[str, Samples]:
        """The accelerations without gravity, and the rates if there are any. NaN while unknown.

        `speed` holds the speeds that have come since the last call, up to the block's end at least.
        """
        if speed is not None:
            self._speed = join_samples([self._speed, speed])
        times_us, force = motion.times_us, motion.force
        if not len(times_us):
            return {}
        spin = np.zeros_like(force) if motion.rotation is None else motion.rotation
        tipping = _squared(spin) - _dot(spin, _unit(force)) ** 2
        speeds = self._speed.held_at(times_us, CATALOGUE["speed"].stale_after_s)
        frames = self._frames_at(times_us, np.column_stack((force, spin, tipping)), motion)
        is_upright = _dot(force, frames[:, 2]) > 0.6 * STANDARD_GRAVITY
        frames[~is_upright | (tipping > (2 * _HANDLED_RAD_S) ** 2)] = np.nan
        turned = [_dot(force - frames[:, 3], frames[:, axis]) for axis in range(3)]
        # On foot the phone never rests, and the vertical is what gives a walk away.
        on_foot = np.isnan(turned[2]) & ~(speeds > WALKING_SPEED)
        turned[2][on_foot] = np.sqrt(_squared(force[on_foot])) - STANDARD_GRAVITY
        if motion.rotation is not None:
            turned += [_dot(spin, frames[:, axis]) for axis in range(3)]
        return {
            name: Samples(times_us, values.astype(np.float32))
            for name, values in zip(ACCELERATIONS + RATES, turned, strict=False)
        }

    def _frames_at(self, times_us: NDArray[np.int64], rows: Floats, motion: Motion) -> Floats:
        """For each sample, the frame that was found by the end of the second before it."""
        carried = len(self._open_times_us)
        times_us = np.concatenate((self._open_times_us, times_us))
        rows = np.concatenate((self._open_rows, rows))
        whole = times_us // MICROSECONDS
        starts = np.flatnonzero(np.diff(whole, prepend=whole[0] - 1))
        counts = np.diff(starts, append=len(whole))
        self._open_times_us, self._open_rows = times_us[starts[-1] :], rows[starts[-1] :]
        closed = whole[starts[:-1]]
        means = np.add.reduceat(rows, starts)[:-1] / counts[:-1, None]
        speeds = self._speed.held_at((closed + 1) * MICROSECONDS - 1, 3)
        summaries: Floats = np.column_stack((closed, means, speeds))
        frames = [self._frame]
        while len(summaries):
            frames.append(self._estimate(summaries[:_BATCH_S], motion.rotation is not None))
            summaries = summaries[len(frames[-1]) :]
        self._frame = frames[-1][-1:]
        latest = max(int(self._speed.times_us.searchsorted(times_us[starts[-1]], "right")) - 1, 0)
        self._speed = Samples(self._speed.times_us[latest:], self._speed.values[latest:])
        return np.concatenate(frames).repeat(counts, axis=0)[carried:]

    def _start_again(self) -> None:
        self._history = np.full((_HISTORY_S, 9), np.nan)
        self._force_sum = np.zeros((1, 4))
        self._products = np.zeros((1, _GPS_LAGS_S, 6, 6))
        self._was_disturbed = np.zeros(_MOVED_AFTER_S - 1, bool)

    def _estimate(self, seconds: Floats, has_gyroscope: bool) -> Floats:
        """The frame after each second, as far as the first second that shows the phone moved."""
        force, is_handled = seconds[:, _FORCE], seconds[:, _TIPPING] > _HANDLED_RAD_S**2
        if is_handled[0] and not self._force_sum.any():
            return np.full((int(np.append(is_handled, False).argmin()), 4, 3), np.nan)
        at_rest = np.column_stack((force, np.ones(len(force)))) * ~is_handled[:, None]
        sums = np.concatenate((self._force_sum, at_rest)).cumsum(axis=0)
        means = sums[:, :3] / np.maximum(sums[:, 3:], 1)
        # Braking tilts the force too, but only a tilted phone feels less of it along the old up.
        along, weight = _dot(force, _unit(means[:-1])), np.sqrt(_squared(means[:-1]))
        is_tilted = along < _TILTED_COSINE * np.minimum(weight, np.sqrt(_squared(force)))
        disturbed = np.concatenate((self._was_disturbed, is_handled | is_tilted))
        moved = np.flatnonzero(np.convolve(disturbed, np.ones(_MOVED_AFTER_S), "valid") > 2.5)
        is_disturbed = disturbed[_MOVED_AFTER_S - 1 :]
        history = np.concatenate((self._history, np.where(is_disturbed[:, None], np.nan, seconds)))
        terms = _fit_terms(history, _unit(means[1:]))
        products = np.concatenate((self._products, terms[..., None] * terms[..., None, :]))
        products.cumsum(axis=0, out=products)
        frames = _frames(products[1:], means[1:], has_gyroscope)
        frames[is_disturbed] = np.nan
        if len(moved):
            self._start_again()
            return frames[: moved[0] + 1]
        self._history, self._was_disturbed = history[-_HISTORY_S:], disturbed[1 - _MOVED_AFTER_S :]
        self._force_sum, self._products = sums[-1:], products[-1:]
        return frames


def _fit_terms(history: Floats, up: Floats) -> Floats:
    """For each new second and each lag of the speed: 1, the force, and the accelerations along
    and across the car that the speed and the yaw rate imply. All 0 where any is unknown."""
    now = np.arange(_HISTORY_S, len(history))
    lagged = now[:, None] - np.arange(_GPS_LAGS_S)
    pairs = (history[lagged] + history[lagged - 1]) / 2
    terms = np.ones((len(now), _GPS_LAGS_S, 6))
    terms[..., _FORCE] = pairs[..., _FORCE]
    terms[..., _ALONG] = (history[now, _SPEED] - history[now - 2, _SPEED])[:, None] / 2
    terms[..., _ACROSS] = history[now - 1, _SPEED, None] * _dot(pairs[..., _SPIN], up[:, None])
    is_unbroken = history[now, _SECOND] - history[now - _HISTORY_S, _SECOND] == _HISTORY_S
    is_possible = (np.abs(terms[..., _ALONG]) < 5) & (np.abs(terms[..., _ACROSS]) < 10)
    terms[~(is_unbroken[:, None] & is_possible)] = 0
    return terms


def _frames(products: Floats, mean_force: Floats, has_gyroscope: bool) -> Floats:
    """Solve each second's sums for the frame, at the lag that fits best."""
    counts = products[..., _COUNT, _COUNT]
    moments = products / np.maximum(counts, 1)[..., None, None]
    means = moments[..., _COUNT, :]
    covariance = moments - means[..., None] * means[..., None, :]
    spread, up = covariance[..., _FORCE, _FORCE], _unit(mean_force)[:, None]
    pull = covariance[..., _ALONG, _FORCE] + np.cross(covariance[..., _ACROSS, _FORCE], up)
    pull -= _dot(pull, up)[..., None] * up
    expected = covariance[..., _ALONG, _ALONG] + covariance[..., _ACROSS, _ACROSS]
    forward, felt = _unit(pull), spread.trace(axis1=-2, axis2=-1) - _variance_along(spread, up)
    if not has_gyroscope:
        # Nothing says what the lateral acceleration should be, so it is regressed out. This is the
        # adjugate of the horizontal covariance, applied to the pull.
        solved = felt[..., None] * pull - _dot(spread, pull[..., None, :])
        forward = _unit(solved - _dot(solved, up)[..., None] * up)
        felt = _variance_along(spread, forward)
    explained = _dot(pull, forward) ** 2 / np.maximum(expected * felt, 1e-9)
    best = np.arange(len(counts)), explained.argmax(axis=1)
    is_known = (counts[best] >= _LEAST_FIT_S) & (expected[best] > 0.1**2)
    is_known &= explained[best] > np.maximum(
        _LEAST_CORRELATION**2, _LEAST_EVIDENCE / np.maximum(counts[best], 1)
    )
    forward, means = np.where(is_known[:, None], forward[best], np.nan), means[best]
    # The mean force holds the car's mean acceleration too, which is large early in a drive.
    driven = (
        forward * means[:, _ALONG, None] + np.cross(up[:, 0], forward) * means[:, _ACROSS, None]
    )
    at_rest = np.where(is_known[:, None], means[:, _FORCE] - driven, mean_force)
    up = _unit(at_rest)
    forward = _unit(forward - _dot(forward, up)[:, None] * up)
    return np.stack((forward, np.cross(up, forward), up, at_rest), axis=1)


def _dot(first: Floats, second: Floats) -> Floats:
    # Written out, so that the rounding is the same for any number of rows.
    x, y, z = (first[..., axis] * second[..., axis] for axis in range(3))
    return np.asarray(x + y + z)


def _squared(vectors: Floats) -> Floats:
    return _dot(vectors, vectors)


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.maximum(np.sqrt(_squared(vectors)), 1e-9)[..., None])


def _variance_along(covariance: Floats, direction: Floats) -> Floats:
    return _dot(_dot(covariance, direction[..., None, :]), direction)
