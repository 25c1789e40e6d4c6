"""Which control unit to follow, when several send one parameter in OBD-II or J1939."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats

_SILENCE_US = 250_000
"""The units that answer one request do so within less."""
_DUE_SHARE = 0.9


class _Heard(NamedTuple):
    time_us: int
    value: float
    period_us: float
    """Since the unit's message before; infinite for its first."""
    was_taken: bool


class SenderChoice:
    """Follows one unit, since two never quite agree, and changes when that one stops being of use.

    That is when it misses its turn, or says zero while another's value moves. A unit that has never
    said anything but zero is ignored once another has.
    """

    def __init__(self, *, on_request: bool = False) -> None:
        """With `on_request`, a unit that answers in the followed one's place is taken at once."""
        self._on_request = on_request
        self.followed: set[int] = set()
        """Every unit whose values were taken."""
        self._current: int | None = None
        self._latest: dict[int, _Heard] = {}
        self._nonzero: set[int] = set()

    def preview(self, senders: NDArray[np.int64], values: Floats) -> None:
        """Look at a source's first values, so that it does not begin with a false zero."""
        self._nonzero.update(np.unique(senders[values != 0]).tolist())

    def select(
        self, senders: NDArray[np.int64], times_us: NDArray[np.int64], values: Floats
    ) -> NDArray[np.bool_] | None:
        """Which of the values to take; None for all."""
        if len(senders) > 2 and self._has_no_rival(sender := int(senders[0]), senders):
            if values.any():
                self._nonzero.add(sender)
            for time_us, value in zip(times_us[-2:].tolist(), values[-2:].tolist(), strict=True):
                self._takes(sender, time_us, value)
            return None
        columns = senders.tolist(), times_us.tolist(), values.tolist()
        return np.fromiter(map(self._takes, *columns), bool, len(senders))

    def _has_no_rival(self, sender: int, senders: NDArray[np.int64]) -> bool:
        is_alive = sender in self._nonzero or not self._nonzero
        return self._current in (None, sender) and is_alive and bool((senders == sender).all())

    def _takes(self, sender: int, time_us: int, value: float) -> bool:
        if value:
            self._nonzero.add(sender)
        is_dead = bool(self._nonzero) and sender not in self._nonzero
        before = self._latest.get(sender)
        is_taken = not is_dead and (
            sender == self._current or self._replaces(before, time_us, value)
        )
        period_us = time_us - before.time_us if before else math.inf
        self._latest[sender] = _Heard(time_us, value, period_us, is_taken)
        if is_taken:
            self._current = sender
            self.followed.add(sender)
        return is_taken

    def _replaces(self, before: _Heard | None, time_us: int, value: float) -> bool:
        """Whether another unit, last heard `before`, takes the place of the followed one."""
        if self._current is None:
            return True
        current = self._latest[self._current]
        moves = self._current not in self._nonzero or (before and before.value != value)
        if value and not current.value and moves:
            return True
        if (silence_us := time_us - current.time_us) <= _SILENCE_US:
            return False
        if before is None:
            return self._on_request
        if before.time_us - current.time_us > _SILENCE_US:
            return True
        is_due = silence_us >= _DUE_SHARE * min(current.period_us, before.period_us)
        return self._on_request and before.was_taken and is_due and bool(value or not current.value)
