"""How often the built-in rule alerts in ordinary, unlabelled driving."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from driveprint.apps.state import DrivingState
from driveprint.apps.state.decider import STANDING
from driveprint.pipeline import decide_trip
from driveprint.recordings.trip import Trip

ALL = "All"
_ALERTS = ("drowsy", "aggressive")


@dataclass(frozen=True)
class OrdinaryDriving:
    trips: int
    hours: float
    """In motion."""
    judged: dict[str, float]
    """For each alert, the share of the seconds in motion in which it could have been raised."""
    alerts: dict[str, int]
    alerts_per_hour: dict[str, float | None]
    """For each hour in which it was judged. None if there was none."""


def score_ordinary(
    sets: Mapping[str, Sequence[Trip]], settings: Mapping[str, Any]
) -> dict[str, OrdinaryDriving]:
    """For each set of trips, and for `ALL` of them if there are several."""
    app = DrivingState(settings)
    counts = {
        name: sum((_count(app, trip) for trip in trips), Counter[str]())
        for name, trips in sets.items()
    }
    if len(counts) > 1:
        counts[ALL] = sum(counts.values(), Counter[str]())
    return {name: _rates(own) for name, own in counts.items()}


def _count(app: DrivingState, trip: Trip) -> Counter[str]:
    decisions = decide_trip(trip, [app], {})
    standing_s = sum(decision["reason"] == STANDING for decision in decisions)
    counts = Counter({"trips": 1, "moving_s": len(trip.signals.ticks(1)) - standing_s})
    counts.update(alert["alert"] for alert in app.summarize(decisions)["alerts"])
    scores = [decision["scores"] for decision in decisions if decision["scores"]]
    for state in _ALERTS:
        counts[f"{state}_judged_s"] = sum(own[state] is not None for own in scores)
    return counts


def _rates(counts: Counter[str]) -> OrdinaryDriving:
    judged_s = {state: counts[f"{state}_judged_s"] for state in _ALERTS}
    return OrdinaryDriving(
        counts["trips"],
        round(counts["moving_s"] / 3600, 2),
        {state: round(own / max(counts["moving_s"], 1), 4) for state, own in judged_s.items()},
        {state: counts[state] for state in _ALERTS},
        {s: round(3600 * counts[s] / own, 3) if own else None for s, own in judged_s.items()},
    )
