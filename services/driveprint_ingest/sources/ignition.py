"""When to ask the car, and when to leave it asleep. It has no link, and is told the time."""

import math
from collections.abc import Callable

CHARGING_VOLTS = 13.2
"""A lead battery at rest has at most about 12.9 V, so above this something charges it."""
WAKING_STEP_VOLTS = 0.4
"""Cranking and charging move the voltage by more than this, and a battery at rest does not."""
SILENT_AFTER_S = 5.0
# Longer than most red lights, at which an engine may stop by itself.
PARKED_AFTER_S = 90.0
FIRST_RETRY_S, LONGEST_RETRY_S = 2.0, 300.0
_RETRIES, _MISSING_IN_A_ROW = 4, 3
_MEASURE_INTERVAL_S = 30.0
_SETTLING = 0.05


def is_charging(volts: float | None) -> bool:
    return volts is not None and volts >= CHARGING_VOLTS


class Ignition:
    """A car that is off is asked again only once its voltage shows that it may have started."""

    def __init__(self) -> None:
        self._resting_volts: float | None = None
        self._tries_left = 1
        self._next_try_s, self._wait_s = -math.inf, FIRST_RETRY_S
        self._answered_s = self._ran_s = 0.0
        self._was_moving = self._has_run = False
        self._running_volts: float | None = None
        self._measure_at_s = 0.0
        self._is_constant, self._missing_volts = False, 0

    @property
    def is_blind(self) -> bool:
        """Whether the voltage keeps missing, or was the same with the engine on and off."""
        return self._is_constant or self._missing_volts >= _MISSING_IN_A_ROW

    def may_ask(self, now_s: float, volts: float | None) -> bool:
        """While the car is off: whether to try it now."""
        self._missing_volts = self._missing_volts + 1 if volts is None else 0
        if volts is not None:
            resting = self._resting_volts or volts
            if abs(volts - resting) >= WAKING_STEP_VOLTS:
                # A fall alone is a door or a fan. A rise follows if the engine starts.
                if volts > resting:
                    self._try_again(now_s, _RETRIES)
                resting = volts
            self._resting_volts = resting + _SETTLING * (volts - resting)
        may_be_on = self._tries_left > 0 or self.is_blind or is_charging(volts)
        if not may_be_on or now_s < self._next_try_s:
            return False
        if not is_charging(volts) and self.is_blind and self._tries_left <= 1:
            self._wait_s = LONGEST_RETRY_S
        self._tries_left -= 1
        self._next_try_s = now_s + self._wait_s
        self._wait_s = min(2 * self._wait_s, LONGEST_RETRY_S)
        return True

    def woke(self, now_s: float) -> None:
        self._answered_s = self._ran_s = self._measure_at_s = now_s
        self._running_volts, self._has_run = None, False

    def hear(self, now_s: float, values: dict[str, float]) -> None:
        """Take the readings of one round of requests."""
        if values:
            self._answered_s = now_s
            self._was_moving = values.get("speed", self._was_moving) > 0
        if values.get("speed", 0) > 0 or values.get("engine_speed", 0) > 0:
            self._ran_s, self._has_run = now_s, True

    def is_off(self, now_s: float, volts: Callable[[], float | None]) -> bool:
        """Some control units answer for as long as they are asked, so silence is not enough."""
        is_silent = now_s - self._answered_s > SILENT_AFTER_S
        if not is_silent and now_s - self._ran_s <= PARKED_AFTER_S:
            if now_s >= self._measure_at_s and self._has_run:
                self._measure_at_s = now_s + _MEASURE_INTERVAL_S
                self._running_volts = max(self._running_volts or 0, volts() or 0)
            return False
        self._resting_volts = volts()
        if not is_silent and is_charging(self._resting_volts):
            self._ran_s = now_s  # An electric or hybrid car that stands ready.
            return False
        self._try_again(now_s + FIRST_RETRY_S, _RETRIES if self._was_moving else 0)
        resting, running = self._resting_volts, self._running_volts
        self._is_constant = bool(resting) and running == resting and not is_charging(resting)
        if (resting is None or self._is_constant) and not self._was_moving:
            self._next_try_s = now_s + LONGEST_RETRY_S
        return True

    def lost_link(self, now_s: float) -> None:
        """The car was on, and may well be so still when the link is back."""
        self._try_again(now_s, _RETRIES)

    def _try_again(self, at_s: float, tries: int) -> None:
        self._next_try_s, self._wait_s, self._tries_left = at_s, FIRST_RETRY_S, tries
