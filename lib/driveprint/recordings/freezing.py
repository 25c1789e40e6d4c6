"""Signals that have stuck at one value while the car drives on."""

from collections.abc import Sequence

import numpy as np

from driveprint.codec import Floats
from driveprint.signals import CATALOGUE, STANDSTILL_SPEED


class FreezeWatch:
    """Blanks a signal from when it has stood still for too much driving, until it next changes.

    Only ticks in motion count, since nearly everything rests in a standing car.
    """

    def __init__(self, signals: Sequence[str], rate_hz: int) -> None:
        limits_s = [CATALOGUE[name].frozen_after_s or np.inf for name in signals]
        self._limits = np.array(limits_s) * rate_hz
        self._shortest_limit = min(limits_s, default=np.inf) * rate_hz
        # A hybrid drives on with its engine off.
        self._rests_at_zero = np.array([name == "engine_speed" for name in signals], bool)
        self._previous = np.full((1, len(signals)), np.nan)
        self._ticks_driven = 0
        self._changed_at = np.zeros(len(signals), np.int64)
        self.frozen_ticks = np.zeros(len(signals), np.int64)

    def blank(self, rows: Floats, speeds: Floats) -> None:
        """Put NaN in place of the frozen values in `rows`, one row a tick."""
        driven = (speeds > STANDSTILL_SPEED).cumsum() + self._ticks_driven
        changed = rows != np.concatenate((self._previous, rows[:-1]))
        changed |= self._rests_at_zero & (rows == 0)
        self._previous, self._ticks_driven = rows[-1:].copy(), int(driven[-1])
        changed_at = np.where(changed, driven[:, None], self._changed_at)
        if len(rows) > 1:
            np.maximum.accumulate(changed_at, axis=0, out=changed_at)
        self._changed_at = changed_at[-1].copy()
        if self._ticks_driven > self._shortest_limit:
            frozen = driven[:, None] - changed_at > self._limits
            if frozen.any():
                rows[frozen] = np.nan
                self.frozen_ticks += frozen.sum(axis=0)
