"""Follows the car ahead from tick to tick, through noise, dropouts and changes of leader."""

from math import inf, nan, sqrt

from driveprint.apps.cruise.envelope import FULL_BRAKING, RATE_HZ, STEP_S
from driveprint.signals import CATALOGUE

CLEAR, SEEN, JUST_LOST, STALE = range(4)
"""What the sensor shows: no car, a car, no car where one just was, or nothing at all."""

_STALE_AFTER_TICKS = round(CATALOGUE["gap"].stale_after_s * RATE_HZ)
_REMEMBERED_TICKS = 2 * RATE_HZ
_NEW_LEADER_JUMP_M = 4.0
_ACCELERATION_LAG_S, _LAG_S_PER_NOISE_M = 0.5, 2.0
# The filter's priors: for a new leader's speed in (m/s)², and for its change in (m/s)² a second.
_SPEED_VARIANCE, _SPEED_DRIFT = 9.0, 1.0
_FIRST_NOISE_M2, _LEAST_NOISE_M2, _NOISE_SHARE = 1.0, 0.0025, 0.02
# A camera's error lasts for many frames, so its jitter from one to the next shows little of it.
_NOISE_PER_JITTER = 20
_DOUBT_DEVIATIONS, _LEAST_LAG_S = 1.5, 0.2


class Tracker:
    """`gap` is NaN while there is no leader.

    `room` is how far ahead the leader would stand had it braked fully when it was last measured.
    Without a closing speed, a Kalman filter estimates the leader's, and learns the gap's noise.
    """

    def __init__(self) -> None:
        self.sight = STALE
        self.gap, self.room = nan, inf
        self.lead_speed = self.lead_acceleration = self.own_acceleration = 0.0
        self.lateness_s = 0.0
        """How much later than with a clean gap the estimate would show that the leader brakes."""
        self.followed_ticks = 0
        self._silent_ticks = self._unseen_ticks = 0
        self._speed: float | None = None
        self._noise, self._jitters = _FIRST_NOISE_M2, 1
        self._readings = (nan, nan)
        self._covariance = (0.0, 0.0, 0.0)

    def step(self, speed: float, reading: float | None, closing_speed: float) -> None:
        """`reading` is a new gap, NaN if the sensor sees no car, or None if it has said nothing."""
        before, self._speed = speed if self._speed is None else self._speed, speed
        self.own_acceleration += ((speed - before) * RATE_HZ - self.own_acceleration) / 3
        travelled = (speed + before) * (STEP_S / 2)
        self.gap += self.lead_speed * STEP_S - travelled
        self.room -= travelled
        self.followed_ticks += 1
        self._unseen_ticks += 1
        if reading is None:
            self._silent_ticks += 1
            if self._silent_ticks > _STALE_AFTER_TICKS:
                self.sight, self.followed_ticks = STALE, 0
                if self.room < 0 and self._unseen_ticks > _REMEMBERED_TICKS:
                    self.gap, self.room = nan, inf
            return
        self._silent_ticks = 0
        if reading == reading:
            self._measure(reading, speed, speed - closing_speed)
        elif self._unseen_ticks <= _REMEMBERED_TICKS and self.gap == self.gap:
            # A sensor loses a car that is still there, so one that vanishes is carried on a while.
            self.sight = JUST_LOST
            slowing = min(self.lead_acceleration, 0.0) * STEP_S
            self.lead_speed = max(0.0, self.lead_speed + slowing)
            self.room = self.gap + self.lead_speed**2 / (2 * FULL_BRAKING)
        else:
            self.sight, self.gap, self.room, self.followed_ticks = CLEAR, nan, inf, 0

    def _measure(self, reading: float, speed: float, lead_speed: float) -> None:
        elapsed_s, before = self._unseen_ticks * STEP_S, self.lead_speed
        jump_m = _NEW_LEADER_JUMP_M + sqrt(self._noise)
        is_new = self.sight == STALE or not abs(reading - self.gap) < jump_m
        if is_new:
            self.gap, self.lead_speed, self.lead_acceleration = reading, speed, 0.0
            self.followed_ticks, self._readings = 0, (nan, nan)
            self._covariance = (self._noise, 0.0, _SPEED_VARIANCE)
        if lead_speed == lead_speed:
            self.gap, self.lead_speed, self.lateness_s = reading, max(lead_speed, 0.0), 0.0
            slowest, lag_s = self.lead_speed, _ACCELERATION_LAG_S
        else:
            if not is_new:
                self._filter(reading, elapsed_s)
            doubt = max(_DOUBT_DEVIATIONS * sqrt(self._covariance[2]), FULL_BRAKING * _LEAST_LAG_S)
            slowest = max(0.0, self.lead_speed - doubt)
            lag_s = _ACCELERATION_LAG_S + _LAG_S_PER_NOISE_M * sqrt(self._noise)
        if not is_new:
            change = self.lead_speed - before - self.lead_acceleration * elapsed_s
            self.lead_acceleration += change / (lag_s + elapsed_s)
        self.room = min(self.gap, reading) + slowest * slowest / (2 * FULL_BRAKING)
        self.sight, self._unseen_ticks = SEEN, 0

    def _filter(self, reading: float, elapsed_s: float) -> None:
        older, old = self._readings
        self._readings = (old, reading)
        if older == older:
            # Cars move smoothly, so a second difference is jitter, with six times its variance.
            noise = max(_NOISE_PER_JITTER * (reading - 2 * old + older) ** 2 / 6, _LEAST_NOISE_M2)
            self._jitters += 1
            self._noise += (noise - self._noise) * max(1 / self._jitters, _NOISE_SHARE)
        of_gap, between, of_speed = self._covariance
        of_gap += elapsed_s * (2 * between + elapsed_s * of_speed)
        between += elapsed_s * of_speed
        of_speed += elapsed_s * _SPEED_DRIFT
        gap_gain, speed_gain = of_gap / (of_gap + self._noise), between / (of_gap + self._noise)
        surprise = reading - self.gap
        self.gap += gap_gain * surprise
        self.lead_speed = max(0.0, self.lead_speed + speed_gain * surprise)
        self.lateness_s = max(0.0, of_gap / between - _LEAST_LAG_S)
        kept = 1 - gap_gain
        self._covariance = (of_gap * kept, between * kept, of_speed - speed_gain * between)
