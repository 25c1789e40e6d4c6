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
_LIMITS = np.array(list(LIMITS.values()))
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


EVENT_FILTERS = (
    mean("acceleration_x", 1),
    slope("speed", 2),
    mean("turning", 1),
    mean("acceleration_y", 1),
    slope("speed", 1),
)


def usable_sensors(trip: TripInfo) -> list[bool]:
    """Whether each of the first four `EVENT_FILTERS` can show an event."""
    return [_is_usable(trip, name) for name in _ALONG + _ACROSS]


def event_bits(usable: NDArray[np.bool_], filtered: Floats) -> NDArray[np.int64]:
    """What is going on, by trip and second, given the values of `EVENT_FILTERS`.

    It takes the best of a trip's `usable_sensors`, along the road and across it.
    """
    has_surge, has_speed, has_turning, has_sway = usable.T[..., None]
    surge, both, turning, sway, latest = filtered.transpose(2, 0, 1)
    # After a dropout the speed catches up in one step; a manoeuvre shows in both seconds.
    is_even = np.abs(latest - both) <= _UNEVENNESS * np.abs(both)
    along = np.where(has_surge, surge, both * (has_speed & is_even))
    across = np.abs(np.where(has_turning, turning, sway * has_sway))
    loads = np.array((-along, along, across)).transpose(1, 2, 0)
    bits: NDArray[np.int64] = ((loads >= _LIMITS) & (loads < _IMPOSSIBLE)) @ _BITS
    return bits


@cache
def event_names(bits: int) -> tuple[str, ...]:
    return tuple(name for place, name in enumerate(LIMITS) if bits >> place & 1)
