"""Controls that stay still while the car's motion shows that they must have moved."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

import numpy as np

from driveprint.batching import State, record
from driveprint.codec import Floats
from driveprint.features.history import extend, no_history
from driveprint.signals import CATALOGUE


class _Cues(NamedTuple):
    """A second is a cue if the speed's change, in m/s, lies outside of `below` to `above`."""

    below: float
    above: float
    most_missed: int


_ANY_CONTROL = _Cues(-0.5, 0.5, 20)
_NO_CUES = _Cues(-inf, inf, 20)
"""Nothing is known of when a control of the user's own must move."""
_CUES = {
    # No foot holds a speed exactly for half a minute.
    **dict.fromkeys(("speed", "gps_speed"), _Cues(inf, inf, 30)),
    # A car does not lose speed so quickly by coasting.
    **dict.fromkeys(("brake", "brake_pressure"), _Cues(-1.2, inf, 12)),
    **dict.fromkeys(("engine_speed", "acceleration_x"), _Cues(-0.5, 0.5, 4)),
    # From GPS it comes in coarse steps, and is 0 for miles of a straight road.
    "yaw_rate": _Cues(-0.5, 0.5, 120),
}


class StuckControls:
    """Blanks a control from when it has missed too many cues, until it next changes.

    The resampler waits minutes before it calls a signal frozen, and never calls a pedal so. By
    then a dead sensor would have passed for a driver with a very steady foot.
    """

    def __init__(self, signals: Sequence[str], *, lively: bool = False) -> None:
        """The first of `signals` is a speed. `lively` says that some of them never rest for long.

        Three equal rows then show that the logger has fallen behind.
        """
        self._lively = lively
        cues = [
            _CUES.get(name, _ANY_CONTROL) if name in CATALOGUE else _NO_CUES for name in signals
        ]
        self._below, self._above, self._most_missed = np.transpose(cues)
        self.start = record(
            history=no_history(2, len(signals)), missed=np.zeros(len(signals), np.int64)
        )

    def blank(self, state: State, rows: Floats) -> Floats:
        """`rows`, by trip, second and signal, with NaN in place of what is stuck."""
        recent = extend(state["history"], rows)
        every_change = recent[:, 1:] - recent[:, :-1]
        changes, moving = every_change[:, 1:], rows[..., :1] > 0
        cued = (changes[..., :1] < self._below) | (changes[..., :1] > self._above)
        cues = (cued & moving).cumsum(axis=1) + state["missed"][:, None]
        missed = cues - np.maximum.accumulate(cues * (changes != 0), axis=1)
        state["missed"] = missed[:, -1]
        stuck = missed > self._most_missed
        if self._lively:
            changed = np.asarray(every_change.any(axis=2, keepdims=True))
            stuck |= ~(changed[:, 1:] | changed[:, :-1])
        return np.where(stuck & moving, np.nan, rows)
