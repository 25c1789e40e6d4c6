"""From the road ahead and a following style to an acceleration."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from driveprint.apps.cruise import safety_limits
from driveprint.apps.cruise.safety_limits import STANDING_GAP_M, STEP_S
from driveprint.apps.cruise.tracker import LOST_NEARBY, LOST_STOPPING, SEEN, STALE
from driveprint.codec import Floats

Number = TypeVar("Number", float, Floats)

# The law's constants were tuned on the gap error behind the leaders of OpenACC and of Naples.
LAG_SHARE = STEP_S / 0.5
"""Each step goes this share of the way to the law's acceleration: a lag of half a second."""
CARRIED_SHARE, CARRIED_DECAY = 0.4, 1 - STEP_S / 3
"""After a takeover, this share of the driver's departure from the law fades out over 3 s."""
_ANTICIPATION = 0.1
"""The share of the leader's acceleration that is copied at once."""
_FAR_OFF_GAIN = 1.3
"""People let a small error in the gap be, so its gain grows by this much up to a doubled gap."""
_USUAL_GAINS_AT_1_S = 1.5 * np.array([0.0135, 0.375])
_SPEED_LIMIT_GAIN, _SLOWING_FOR_LIMIT, _COASTING = 0.3, 1.0, 0.3
_TIME_GAP_BUFFER_S = 0.03
# A noisy sensor shows a braking leader late, so the minimum time gap grows with the noise.
_GAP_PER_LATENESS, _MOST_EXTRA_GAP_S = 1.2, 1.0
# An approach settles at half of this deceleration, and begins when it needs a third of it.
_APPROACH_BRAKING = 3.0
# When a leader vanishes nearby, the car eases off: in m/s², and at low speeds as a share a second.
_EASING, _EASING_SHARE = 1.5, 0.15


class Style(NamedTuple):
    """How someone follows at one speed."""

    time_gap_s: float
    gap_gain: float
    """In m/s² for each metre beyond the preferred gap."""
    speed_gain: float
    """In m/s² for each m/s that the leader is faster."""


# Any style between these two gives a stable controller.
LEAST_STYLE, MOST_STYLE = Style(0.3, 0.005, 0.15), Style(4.0, 0.15, 1.0)


def usual_gains(time_gaps_s: float | Floats) -> Floats:
    """A typical driver's gap gain and speed gain. Who keeps a longer gap reacts less."""
    gains: Floats = _USUAL_GAINS_AT_1_S / np.maximum(time_gaps_s, 0.8)
    return gains


def following_law(
    gap: Number,
    wanted_gap: Number,
    opening_speed: Number,
    lead_acceleration: Number,
    gap_gain: Number,
    speed_gain: Number,
) -> Number:
    """Helly's law of car following, with anticipation and a firmer pull on a large error."""
    surplus = gap - wanted_gap
    share = abs(surplus) / wanted_gap
    at_most_1 = (share + 1 - abs(share - 1)) / 2  # For arrays and plain numbers alike.
    pull = gap_gain * surplus * (1 + _FAR_OFF_GAIN * at_most_1)
    return pull + speed_gain * opening_speed + _ANTICIPATION * lead_acceleration


class Controller:
    """The following law, a speed limit and the safety limits, one tick at a time."""

    def __init__(self, min_time_gap_s: float) -> None:
        self._least_s = min_time_gap_s + _TIME_GAP_BUFFER_S
        self._acceleration = 0.0
        self._carried: float | None = 0.0
        """None from a takeover until the next step works it out."""
        self._speed_to_regain = 0.0

    def take_over(self, acceleration: float) -> None:
        """Go on from what the car is doing, so that switching on gives no jolt."""
        self._acceleration = min(acceleration, safety_limits.MOST_ACCELERATION)
        self._carried = None
        self._speed_to_regain = 0.0

    def step(self, style: Style, speed_limit: float, situation: Sequence[float]) -> float:
        """The acceleration for the next tenth of a second. An unknown limit or gap is NaN."""
        speed, gap, lead_speed, lead_acceleration, room, sight, lateness_s = situation
        previous = self._acceleration
        # This runs at every tick, where a comparison takes a fraction of the time of min or max.
        aim = (speed_limit - speed) * _SPEED_LIMIT_GAIN
        if aim < -_SLOWING_FOR_LIMIT:
            aim = -_SLOWING_FOR_LIMIT
        if gap == gap:
            time_gap_s, gap_gain, speed_gain = style
            wanted_m, least_m = time_gap_s * speed, STANDING_GAP_M + 0.5 * speed
            wanted_m = wanted_m if wanted_m > least_m else least_m
            opening = lead_speed - speed
            following = following_law(
                gap, wanted_m, opening, lead_acceleration, gap_gain, speed_gain
            )
            aim = aim if aim < following else following
        elif aim != aim:
            aim = self._speed_to_regain * _SPEED_LIMIT_GAIN
        carried = CARRIED_SHARE * (previous - aim) if self._carried is None else self._carried
        self._carried = carried * CARRIED_DECAY
        wish = previous + (aim + carried - previous) * LAG_SHARE
        if sight == STALE:
            wish = min(wish, -_COASTING, -safety_limits.needed_braking(speed, room, 0.0, 0.0))
        elif gap == gap:
            least_s = self._least_s
            if lateness_s:
                least_s += min(_GAP_PER_LATENESS * lateness_s, _MOST_EXTRA_GAP_S)
            keeping = safety_limits.keeping_time_gap(speed, gap, lead_speed, least_s)
            braking = safety_limits.needed_braking(speed, gap, lead_speed, lead_acceleration)
            approaching = _APPROACH_BRAKING * (1 - braking)
            most = keeping if keeping < approaching else approaching
            wish = wish if wish < most else most
            if sight != SEEN:
                wish = min(wish, -_braking_for_lost_leader(sight, speed, room))
        acceleration = safety_limits.smoothed(wish, previous)
        if gap == gap and (safe := safety_limits.stopping_within(speed, room)) < acceleration:
            acceleration = safe
        # A standing car does not roll backwards.
        if acceleration < -speed / STEP_S:
            acceleration = -speed / STEP_S
        if sight == SEEN:
            self._speed_to_regain = 0.0
        elif sight == LOST_NEARBY or self._speed_to_regain:
            self._note_speed_given_up(acceleration, sight)
        self._acceleration = acceleration
        return acceleration

    def _note_speed_given_up(self, acceleration: float, sight: float) -> None:
        """With no speed limit to make for, each turn-off would leave the car slower."""
        if acceleration > 0 or sight == LOST_NEARBY:
            change = max(acceleration, -_EASING) * STEP_S
            self._speed_to_regain = max(0.0, self._speed_to_regain - change)


def _braking_for_lost_leader(sight: float, speed: float, room: float) -> float:
    if sight == LOST_STOPPING:
        return safety_limits.needed_braking(speed, room, 0.0, 0.0)
    return min(_EASING, _EASING_SHARE * speed) if sight == LOST_NEARBY else 0.0
