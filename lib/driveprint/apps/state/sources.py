"""Chooses the sources of cues for a model, and says which labelled trips can teach that model.

A slow logger makes changes look abrupt, which would pass for aggression. So a source counts only
between trips that log it at a like rate. One that is logged slowly carries its rate in its name,
as in "acceleration_x@2".
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from driveprint.apps.base import ConfirmedTrip
from driveprint.apps.state.cues import INTERMITTENT, MODEL_SOURCES, QUICK_SPEED, SPEED_TREND
from driveprint.recordings.trip import TripInfo

LEAST_S = 60
"""Of labelled driving, for a state to be learned."""
_AMPLE_S = 600
"""Of each state. With so much, more sources are worth more than more driving."""
_ENOUGH_HZ = {
    QUICK_SPEED: 1.0,
    SPEED_TREND: 0.6,
    "pedal": 2.0,
    "lane_offset": 1.0,
    **dict.fromkeys(("acceleration_x", "acceleration_y", "yaw_rate", "steering_angle"), 5.0),
}
"""A faster logger leaves the cues much as they are. For the other sources any rate will do."""
_LIKE_RATES_WITHIN = 1.5
_NEED_SPEED = ("yaw_rate", "gap", "speed_limit")
_CONTEXT = {"speed", "speed_limit", "road_type"}
"""These tell where the car is driven more than how."""

Sources = frozenset[str]
StateSeconds = Counter[str]


def _rate_hz(trip: TripInfo, source: str) -> float | None:
    """How often a trip logs a source, up to the rate that is enough. None if it never does."""
    origin = trip.signals.get("speed" if source in (QUICK_SPEED, SPEED_TREND) else source)
    if origin is None or (source in _NEED_SPEED and "speed" not in trip.signals):
        return None
    return min(origin.rate_hz, _ENOUGH_HZ[source]) if source in _ENOUGH_HZ else 1.0


def records_well(trip: TripInfo, source: str) -> bool:
    """Whether a trip logs a source at about the rate that its name gives, or else often enough."""
    name, _, slow_hz = source.partition("@")
    wanted_hz, rate_hz = float(slow_hz or _ENOUGH_HZ.get(name, 1)), _rate_hz(trip, name)
    if rate_hz is None:
        return False
    return max(rate_hz, wanted_hz) <= _LIKE_RATES_WITHIN * min(rate_hz, wanted_hz)


def without_rates(sources: Collection[str]) -> tuple[str, ...]:
    return tuple(source.partition("@")[0] for source in sources)


def _recorded_sources(trip: TripInfo) -> list[str]:
    """Slow rates are rounded to half an octave, so that like trips share a model."""
    sources = []
    for source in MODEL_SOURCES:
        if rate_hz := _rate_hz(trip, source):
            rounded_hz = 2 ** (round(2 * math.log2(rate_hz)) / 2)
            sources.append(source if records_well(trip, source) else f"{source}@{rounded_hz:.2g}")
    return sources


def _behavioural(sources: Collection[str]) -> set[str]:
    return set(without_rates(sources)) - _CONTEXT


def learnable_states(seconds: StateSeconds) -> list[str]:
    """The states with enough labelled driving, provided they are normal and at least one other."""
    states = [state for state, own in seconds.items() if own >= LEAST_S]
    return states if "normal" in states and len(states) > 1 else []


def best_sources(labelled: Mapping[Sources, StateSeconds]) -> Sources | None:
    """The best sources for a model, given the seconds labelled in trips with each set of sources.

    Only trips that have all of a model's sources teach it. The best model knows the most states,
    then has ample driving of each, and then has the most sources. So a trip with few sources never
    takes one away from a model that the other trips can teach well.
    """

    def merit(sources: Sources) -> tuple[Any, ...]:
        serving = (seconds for own, seconds in labelled.items() if own >= sources)
        seconds = sum(serving, StateSeconds())
        states = learnable_states(seconds)
        least_s = min((seconds[state] for state in states), default=0)
        return len(states), min(least_s, _AMPLE_S), len(sources), seconds.total(), sorted(sources)

    candidates: set[Sources] = set()
    for own in labelled:
        candidates |= {own, *(own & other for other in candidates)}
    best = max(candidates, key=merit, default=None)
    return best if best is not None and merit(best)[0] else None


def labelled_seconds(trip: ConfirmedTrip[Any]) -> StateSeconds:
    """How long each state is labelled, found without reading the trip's summary."""
    seconds = StateSeconds()
    for label in trip.labels:
        seconds[str(label.value)] += round(min(label.end_s - label.start_s, trip.driving_s))
    return seconds


def choose_sources(
    trip: TripInfo, labelled: Sequence[ConfirmedTrip[Any]], *, await_intermittent: bool
) -> tuple[str, ...]:
    """The sources of the best model for `trip`. Empty if the labelled trips can teach none.

    With `await_intermittent`, a camera or a map counts although `trip` may never hear from it,
    and a labelled trip need not have it.
    """
    own = _recorded_sources(trip)
    optional = INTERMITTENT if await_intermittent else ()
    needed = [source for source in own if source not in optional]
    by_sources: dict[Sources, StateSeconds] = defaultdict(StateSeconds)
    for other in labelled:
        shared = {source for source in needed if records_well(other.info, source)}
        if _can_teach(own, other.info, shared | set(optional)):
            by_sources[frozenset(shared)] += labelled_seconds(other)
    best = best_sources(by_sources)
    if best is None:
        return ()
    serving = [other.info for other in labelled if all(records_well(other.info, s) for s in best)]
    sources = {*best, *(s for s in optional if any(records_well(info, s) for info in serving))}
    if "yaw_rate" in without_rates(sources):
        sources = {source for source in sources if not source.startswith("acceleration_y")}
    return tuple(sorted(sources)) if _behavioural(sources & set(own)) else ()


def _can_teach(own: Collection[str], other: TripInfo, shared: Collection[str]) -> bool:
    """Speed alone cannot tell traffic from temper, unless it is learned from just such logs."""
    common = _behavioural([s for s in own if s in shared and records_well(other, s)])
    if common == {QUICK_SPEED}:
        return _behavioural(_recorded_sources(other)) == _behavioural(own)
    return bool(common)
