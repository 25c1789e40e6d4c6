"""Which of the cues' sources a model may rest on."""

from collections.abc import Sequence

from driveprint.apps.state.cues import INTERMITTENT, QUICK_SPEED, SOURCES
from driveprint.recordings.trip import TripInfo

_ENOUGH_HZ = {
    QUICK_SPEED: 1.0,
    "pedal": 2.0,
    "lane_offset": 1.0,
    **dict.fromkeys(("acceleration_x", "acceleration_y", "yaw_rate", "steering_angle"), 5.0),
}
"""A faster logger leaves the cues much as they are. For the other sources any rate will do."""
_LIKE_RATES_WITHIN = 1.5
_QUORUM = 0.75
"""One labelled trip with a dead sensor must not cost all the others that sensor."""
_NEED_SPEED = ("yaw_rate", "gap", "speed_limit")
_CONTEXT = {"speed", "speed_limit", "road_type"}
"""These tell where the car is driven more than how."""


def _sharpness(trip: TripInfo, source: str) -> float | None:
    """1 where a trip records a source often enough, less where it does not, and None if never."""
    origin = trip.signals.get("speed" if source == QUICK_SPEED else source)
    if origin is None or (source in _NEED_SPEED and "speed" not in trip.signals):
        return None
    return min(origin.rate_hz / _ENOUGH_HZ[source], 1.0) if source in _ENOUGH_HZ else 1.0


def _alike(one: float | None, other: float | None) -> bool:
    if one is None or other is None:
        return False
    return max(one, other) <= _LIKE_RATES_WITHIN * min(one, other)


def _telling(trip: TripInfo) -> set[str]:
    return {source for source in SOURCES if _sharpness(trip, source) is not None} - _CONTEXT


def records_well(trip: TripInfo, source: str) -> bool:
    return _alike(_sharpness(trip, source), 1.0)


def shared_sources(
    trip: TripInfo, labelled: Sequence[TripInfo], *, await_intermittent: bool
) -> tuple[str, ...]:
    """What `trip` records as most labelled trips do. Empty if that says nothing of the driving.

    A slow logger makes changes look abrupt, which would pass for aggression. With
    `await_intermittent`, a camera or a map counts although the trip may never hear from it.
    """

    def shared(source: str) -> bool:
        own = _sharpness(trip, source)
        if own is None and await_intermittent and source in INTERMITTENT:
            own = 1.0
        alike = sum(_alike(own, _sharpness(other, source)) for other in labelled)
        return alike > 0 and alike >= _QUORUM * len(labelled)

    sources = [source for source in SOURCES if shared(source)]
    if "yaw_rate" in sources and "acceleration_y" in sources:
        sources.remove("acceleration_y")
    telling = _telling(trip) & set(sources)
    # Speed alone cannot tell traffic from temper, unless it was learned from just such logs.
    if telling == {QUICK_SPEED} and all(_telling(other) != _telling(trip) for other in labelled):
        return ()
    return tuple(sources) if telling else ()
