"""The nearest place at which a leader could come to a stand, judged from noisy gaps alone."""

from math import inf, sqrt

from driveprint.apps.cruise.safety_limits import FULL_BRAKING, STANDING_GAP_M

_DOUBT_DEVIATIONS = 3.0
_NEWCOMER_DOUBT = 4.5
"""In m/s: how much slower than its first guess a new leader may be."""
_CUT_IN_S = 0.8
"""A new leader this close leaves no time to correct a guess, so it may be as slow as it likes."""
# A longer memory has less noise and more lag. At this many seconds times the noise in metres to
# the power of 0.4, the two together cost the least room.
_MEMORY_S = 0.27


class StoppingPlace:
    """A critically damped alpha-beta filter that always expects the leader to brake fully.

    If the leader does, the filter has no lag. If it does not, the filter's lag makes it too
    cautious. Places are in metres along the road, from where the car was at the first reading.
    """

    def __init__(self, gap: float, own_speed: float) -> None:
        self._place, self.speed = gap, own_speed
        cuts_in = gap < STANDING_GAP_M + _CUT_IN_S * own_speed
        self._known_s = 0.0 if cuts_in else inf
        """For how long its speed has been measured, or infinite where the guess is trusted."""
        slowest = 0.0 if cuts_in else max(own_speed - _NEWCOMER_DOUBT, 0.0)
        self.nearest = gap + slowest * slowest / (2 * FULL_BRAKING)

    def measure(self, place: float, elapsed_s: float, noise_m: float, jump_m: float) -> bool:
        """Take a reading in, unless it is too far off to be of the same car."""
        speed = self.speed - FULL_BRAKING * elapsed_s
        if speed < 0:
            speed = 0.0
        expected = self._place + (self.speed * self.speed - speed * speed) / (2 * FULL_BRAKING)
        surprise = place - expected
        if not -jump_m < surprise < jump_m + FULL_BRAKING * elapsed_s * elapsed_s:
            return False
        memory_s = _MEMORY_S * noise_m**0.4
        if memory_s > self._known_s / 2:
            memory_s = self._known_s / 2
            self._known_s += elapsed_s
        kept = memory_s / (memory_s + elapsed_s)
        self._place = place - kept * kept * surprise
        speed += (1 - kept) ** 2 * surprise / elapsed_s
        self.speed = speed if speed > 0 else 0.0
        share = (1 - kept) / (1 + kept)
        slowest = speed - _DOUBT_DEVIATIONS * noise_m * share * sqrt(2 * share) / elapsed_s
        self.nearest = self._place - noise_m
        if slowest > 0:
            self.nearest += slowest * slowest / (2 * FULL_BRAKING)
        return True
