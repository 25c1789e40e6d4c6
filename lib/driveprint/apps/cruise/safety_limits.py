"""The limits on cruise control's acceleration. They take no learned value."""

from math import sqrt

RATE_HZ = 10
STEP_S = 1 / RATE_HZ

FULL_BRAKING = 9.0
"""In m/s², on a dry road. The leader is taken to brake no harder."""
MOST_ACCELERATION, MOST_DECELERATION = 2.0, 3.5
MOST_JERK = 2.5
"""In m/s³. Only an emergency goes beyond this and `MOST_DECELERATION`."""
STANDING_GAP_M = 2.5

_REACTION_S = 0.3
_MARGIN_M = 1.0
_MOST_CHANGE = MOST_JERK * STEP_S
# In 1/s: how fast the slack above the minimum time gap may be used up, and a shortfall is made up.
_USING_RATE, _REGAINING_RATE = 0.4, 0.06


def smoothed(wish: float, previous: float) -> float:
    """`wish`, within the limits on acceleration and jerk."""
    if wish > previous + _MOST_CHANGE:
        wish = previous + _MOST_CHANGE
    elif wish < previous - _MOST_CHANGE:
        wish = previous - _MOST_CHANGE
    # After an emergency the brake is eased to the ordinary limit at once.
    if wish < -MOST_DECELERATION:
        return -MOST_DECELERATION
    return wish if wish < MOST_ACCELERATION else MOST_ACCELERATION


def keeping_time_gap(speed: float, gap: float, lead_speed: float, least_s: float) -> float:
    """The most acceleration at which the gap approaches `least_s` without passing it."""
    slack = gap - least_s * speed
    rate = _USING_RATE if slack > 0 else _REGAINING_RATE
    return (lead_speed - speed + rate * slack) / least_s


def needed_braking(speed: float, gap: float, lead_speed: float, lead_acceleration: float) -> float:
    """The steady deceleration that keeps the standing gap, if the leader goes on as it does."""
    free_m, closing = gap - STANDING_GAP_M, speed - lead_speed
    free_m = 0.1 if free_m < 0.1 else free_m
    lead_braking = 1e-6 if lead_acceleration > -1e-6 else -lead_acceleration
    if closing > 0 and 2 * free_m * lead_braking < closing * lead_speed:
        # The speeds are level before the leader stands.
        return lead_braking + closing * closing / (2 * free_m)
    return speed * speed / (2 * free_m + lead_speed * lead_speed / lead_braking)


def stopping_within(speed: float, room: float) -> float:
    """The most acceleration after which full braking still stops the car within `room`.

    This is the safe speed of Gipps (1981). A car that can stop now and keeps to it can still stop
    a step later, and one that cannot is given full braking.
    """
    half = FULL_BRAKING * _REACTION_S / 2
    square = half * half + FULL_BRAKING * (2 * (room - _MARGIN_M) - speed * _REACTION_S)
    if square <= half * half:
        return max(-FULL_BRAKING, -speed / STEP_S)
    most = (sqrt(square) - half - speed) / _REACTION_S
    return most if most > -FULL_BRAKING else -FULL_BRAKING
