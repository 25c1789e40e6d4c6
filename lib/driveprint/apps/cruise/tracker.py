"""Follows the car ahead from tick to tick, through noise, dropouts and changes of leader."""

from math import inf, nan, sqrt

from driveprint.apps.cruise.safety_limits import FULL_BRAKING, RATE_HZ, STEP_S
from driveprint.apps.cruise.stopping_place import StoppingPlace
from driveprint.signals import CATALOGUE

CLEAR, SEEN, LOST_EXPLAINED, LOST_NEARBY, LOST_STOPPING, STALE = range(6)
"""What the sensor shows: no car, a car, no car where one just was, or nothing at all.

Distance or a change of lane explains a loss. Otherwise the leader may have turned off or may still
be there, which is likely if it was stopping.
"""

_STALE_AFTER_TICKS = round(CATALOGUE["gap"].stale_after_s * RATE_HZ)
_REMEMBERED_TICKS = {
    LOST_EXPLAINED: 2 * RATE_HZ,
    LOST_NEARBY: 3 * RATE_HZ,
    LOST_STOPPING: 10 * RATE_HZ,
}
_NEARBY_S, _NEARBY_M = 3.0, 15.0
# Further off, something that stands and vanishes is more likely to be at the side of the road.
_STANDING_CLOSE_M = 30.0
_HARD_BRAKING, _STANDING_SPEED = 3.0, 1.0
"""In m/s² and m/s. A car that turns off brakes less than this, and moves faster."""
_NEW_LEADER_JUMP_M = 4.0
_OWN_LAG_TICKS = 3
_ACCELERATION_LAG_S, _LAG_S_PER_NOISE_M = 0.5, 2.0
# The filter's priors: for a new leader's speed in (m/s)², and for its change in (m/s)² a second.
_SPEED_VARIANCE, _SPEED_DRIFT = 9.0, 1.0
_FIRST_NOISE_M2, _LEAST_NOISE_M2, _NOISE_MEMORY = 1.0, 0.0025, 50
# A camera's error lasts for many frames, so its jitter from one to the next shows little of it.
_NOISE_PER_JITTER = 20
_JITTER = 1 / sqrt(_NOISE_PER_JITTER)
_LEAST_LAG_S = 0.2


class Tracker:
    """`gap` is NaN while there is no leader.

    `room` is how far ahead the leader would stand had it braked fully when it was last measured.
    Without a closing speed, a Kalman filter estimates the leader's, and learns the gap's noise.
    That is smooth enough to follow by but shows braking late, so `room` has a filter of its own.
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
        self._odometer = 0.0
        """In metres since `_stopping` began."""
        self._stopping: StoppingPlace | None = None

    def step(self, speed: float, reading: float | None, closing_speed: float) -> None:
        """`reading` is a new gap, NaN if the sensor sees no car, or None if it has said nothing."""
        before, self._speed = speed if self._speed is None else self._speed, speed
        change = (speed - before) * RATE_HZ - self.own_acceleration
        self.own_acceleration += change / _OWN_LAG_TICKS
        travelled = (speed + before) * (STEP_S / 2)
        self.gap += self.lead_speed * STEP_S - travelled
        self.room -= travelled
        self._odometer += travelled
        self.followed_ticks += 1
        self._unseen_ticks += 1
        if reading is None:
            self._silent_ticks += 1
            if self._silent_ticks > _STALE_AFTER_TICKS:
                self.sight, self.followed_ticks = STALE, 0
                if self._is_passed():
                    self._forget()
            return
        if reading == reading:
            self._measure(reading, speed, speed - closing_speed)
        elif self.gap == self.gap:
            self._carry_on(speed)
        else:
            self.sight, self.followed_ticks = CLEAR, 0
        self._silent_ticks = 0

    def leave_lane(self) -> None:
        """The car's own change of lane explains why a leader has vanished."""
        if self.sight in _REMEMBERED_TICKS:
            self.sight = LOST_EXPLAINED

    def _carry_on(self, speed: float) -> None:
        """A sensor loses cars that are still there, so one that vanishes is remembered a while."""
        if self.sight not in _REMEMBERED_TICKS:
            self.sight = self._how_lost(speed)
        slowing = min(self.lead_acceleration, 0.0) * STEP_S * (self._silent_ticks + 1)
        self.lead_speed = max(0.0, self.lead_speed + slowing)
        if self.sight != LOST_STOPPING:
            self.room = self.gap + self.lead_speed**2 / (2 * FULL_BRAKING)
        if self._unseen_ticks > _REMEMBERED_TICKS[self.sight] or self._is_passed():
            self.sight = CLEAR
            self._forget()

    def _how_lost(self, speed: float) -> int:
        stands_close = self.lead_speed < _STANDING_SPEED and self.gap < _STANDING_CLOSE_M
        if stands_close or self.lead_acceleration < -_HARD_BRAKING:
            return LOST_STOPPING
        return LOST_NEARBY if self.gap < _NEARBY_M + _NEARBY_S * speed else LOST_EXPLAINED

    def _is_passed(self) -> bool:
        return self.room < 0 and self._unseen_ticks > _REMEMBERED_TICKS[LOST_EXPLAINED]

    def _forget(self) -> None:
        self.gap, self.room, self.followed_ticks, self._stopping = nan, inf, 0, None

    def _measure(self, reading: float, speed: float, lead_speed: float) -> None:
        elapsed_s, before = self._unseen_ticks * STEP_S, self.lead_speed
        noise_m = sqrt(self._noise)
        jump_m = _NEW_LEADER_JUMP_M + noise_m
        is_new = self.sight == STALE or not -jump_m < reading - self.gap < jump_m
        if is_new:
            self.gap, self.lead_speed, self.lead_acceleration = reading, speed, 0.0
            self.followed_ticks, self._readings = 0, (nan, nan)
            self._covariance = (self._noise, 0.0, _SPEED_VARIANCE)
        if lead_speed == lead_speed:
            lead_speed = lead_speed if lead_speed > 0 else 0.0
            self.gap, self.lead_speed, self.lateness_s = reading, lead_speed, 0.0
            self.room = reading + lead_speed * lead_speed / (2 * FULL_BRAKING)
            self._stopping, lag_s = None, _ACCELERATION_LAG_S
        else:
            stopping, place = self._stopping, self._odometer + reading
            if not (stopping and stopping.measure(place, elapsed_s, noise_m * _JITTER, jump_m)):
                stopping = self._stopping = StoppingPlace(reading, speed)
                self._odometer = 0.0
            self.room = stopping.nearest - self._odometer
            if not is_new:
                self._filter(reading, elapsed_s)
            lag_s = _ACCELERATION_LAG_S + _LAG_S_PER_NOISE_M * noise_m
        if not is_new:
            change = self.lead_speed - before - self.lead_acceleration * elapsed_s
            self.lead_acceleration += change / (lag_s + elapsed_s)
        self.sight, self._unseen_ticks = SEEN, 0

    def _filter(self, reading: float, elapsed_s: float) -> None:
        older, old = self._readings
        self._readings = (old, reading)
        if older == older:
            # Cars move smoothly, so a second difference is jitter, with six times its variance.
            noise = max(_NOISE_PER_JITTER * (reading - 2 * old + older) ** 2 / 6, _LEAST_NOISE_M2)
            if self._jitters < _NOISE_MEMORY:
                self._jitters += 1
            self._noise += (noise - self._noise) / self._jitters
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
