"""Harsh braking, acceleration and cornering, detected by fixed limits."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import mean, slope
from driveprint.codec import Floats
from driveprint.recordings.trip import TripInfo

LIMITS = {"harsh_braking": 3.0, "harsh_acceleration": 2.5, "harsh_cornering": 4.0}
"""In m/s², for a second on end. Bit k of a row's `EVENTS` stands for the kth."""

_IMPOSSIBLE = 11.0
"""More than tyres can give: a receiver has found its satellites, or a phone has fallen."""
_LEAST_RATE_HZ = 0.8
"""A slower logger gathers several seconds of change into one step."""
_UNEVENNESS = 0.75
_ALONG, _ACROSS = ("acceleration_x", "speed"), ("yaw_rate", "acceleration_y")
_BITS = 1 << np.arange(len(LIMITS))


def _is_usable(trip: TripInfo, signal: str) -> bool:
    if signal == "yaw_rate" and "speed" not in trip.signals:
        return False
    return signal in trip.signals and trip.signals[signal].rate_hz >= _LEAST_RATE_HZ


def unmeasurable_events(trip: TripInfo) -> dict[str, str]:
    """The events that a trip's signals cannot show, each with the reason."""
    reasons = {}
    for event in LIMITS:
        sensors = _ACROSS if event == "harsh_cornering" else _ALONG
        if not any(_is_usable(trip, name) for name in sensors):
            reasons[event] = f"needs {' or '.join(sensors)} at least every {1 / _LEAST_RATE_HZ} s"
    return reasons


class HarshEvents:
    """Detects the events with the best sensor that a trip has, along the road and across it."""

    FILTERS = (
        mean("acceleration_x", 1),
        slope("speed", 2),
        mean("turning", 1),
        mean("acceleration_y", 1),
        slope("speed", 1),
    )

    def __init__(self, trip: TripInfo) -> None:
        usable = [_is_usable(trip, name) for name in _ALONG + _ACROSS]
        along, across = (0 if usable[0] else 1), (2 if usable[2] else 3)
        self._columns = [along, along, across]
        self._scales = np.array([-1, 1, 1]) * np.take(usable, self._columns)
        self._from_speed = not usable[0]
        self._limits = np.array(list(LIMITS.values()))

    def bits(self, filtered: Floats) -> NDArray[np.int64]:
        """What is going on in each second, given the values of `FILTERS`."""
        loads = filtered[:, self._columns] * self._scales
        if self._from_speed:
            # After a dropout the speed catches up in one step; a manoeuvre shows in both seconds.
            both, latest = filtered[:, 1], filtered[:, -1]
            loads[:, :2] *= (np.abs(latest - both) <= _UNEVENNESS * np.abs(both))[:, None]
        np.abs(loads[:, -1], out=loads[:, -1])
        bits: NDArray[np.int64] = ((loads >= self._limits) & (loads < _IMPOSSIBLE)) @ _BITS
        return bits


@cache
def event_names(bits: int) -> tuple[str, ...]:
    return tuple(name for place, name in enumerate(LIMITS) if bits >> place & 1)
