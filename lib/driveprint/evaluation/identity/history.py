"""`evaluate impostor` for a sole owner: the false alarms over their history, in time order."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from driveprint.apps.base import ConfirmedTrip, Decision
from driveprint.apps.identity import Identity
from driveprint.apps.identity.model import DriverReadiness
from driveprint.apps.identity.training_set import LEAST_LONG_TRIPS, LONG_TRIP_S
from driveprint.evaluation.identity.experiment import evaluated_app
from driveprint.evaluation.identity.outcomes import Rate, trip_rate
from driveprint.pipeline import confirmed, decide_trip, fit_model
from driveprint.progress import progress
from driveprint.recordings.datasets import Dataset, DatasetError, driven_by
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip

ENROLLED_TRIPS = 10


class LaterTrip(msgspec.Struct, frozen=True):
    recording: str
    trip: str
    alarm: bool
    strangeness: float | None
    """The highest. None if the trip was unwatched: at no time could the alarm have been raised."""
    named: bool
    reason: str | None


class HistoryEvaluation(msgspec.Struct, frozen=True):
    dataset: str
    protocol: str
    notes: list[str]
    enrolled: int
    promised: DriverReadiness
    """What `drivers arm` says after the enrolment."""
    alarms: Rate
    unwatched: Rate
    named: Rate
    later_trips: list[LaterTrip]


def in_time_order(trips: list[Trip]) -> list[Trip]:
    """As they are, unless each has a date."""
    is_dated = all(trip.info.started_at for trip in trips)
    return sorted(trips, key=lambda trip: trip.info.started_at or "") if is_dated else trips


def evaluate_history(
    dataset: Dataset, settings: Mapping[str, Any] | None = None, *, enrolled: int | None = None
) -> HistoryEvaluation:
    """Enrol the first trips of a data set of one driver, arm the alarm, and analyse the rest.

    Args:
        dataset: One person's trips. They are put in time order if each has a date.
        settings: Of the identity app.
        enrolled: How many trips to enrol; by default ten, or half of a shorter history.
    """
    app, trips = evaluated_app({**(settings or {}), "armed": True}), dataset.trips
    trips, dated = in_time_order(trips), all(trip.info.started_at for trip in trips)
    enrolled = enrolled or min(ENROLLED_TRIPS, max(len(trips) // 2, LEAST_LONG_TRIPS))
    later = [trip for trip in trips[enrolled:] if driving_seconds(trip.signals) >= LONG_TRIP_S]
    if not later:
        raise DatasetError(
            f"{dataset.name}: after enrolling {enrolled} trips, none with {LONG_TRIP_S} s of "
            "driving is left to test; record more"
        )
    models = _Models(app, [confirmed(app, trip) for trip in trips[:enrolled]])
    ready = app.readiness(models.of(max(trips[:enrolled], key=lambda t: len(t.info.signals))))
    if ready.obstacle:
        raise DatasetError(f"{dataset.name}: the alarm cannot be armed: {ready.obstacle}")
    results = []
    for trip in progress(later, "Analysing", len(later)):
        decisions = decide_trip(driven_by(trip, None), [app], {app.name: models.of(trip)})
        results.append(_later_trip(trip, decisions, app.summarize(decisions)))
    protocol = (
        f"The first {enrolled} trips by {'date' if dated else 'name'} are enrolled. Each later one "
        f"with {LONG_TRIP_S} s of driving is analysed with the alarm armed. Intervals are 95%."
    )
    return HistoryEvaluation(
        dataset.name,
        protocol,
        [*dataset.warnings, "an alarm may be right, if somebody else drove that trip"],
        enrolled,
        ready.drivers[0],
        alarms=trip_rate([(own.trip, own.alarm) for own in results]),
        unwatched=trip_rate([(own.trip, own.strangeness is None) for own in results]),
        named=trip_rate([(own.trip, own.named) for own in results]),
        later_trips=results,
    )


class _Models:
    """Fits a model once for each set of signals and rates, as the trainer does."""

    def __init__(self, app: Identity, trips: Sequence[ConfirmedTrip[Any]]) -> None:
        self._app, self._trips = app, trips
        self._fitted: dict[tuple[str, ...], Any] = {}

    def of(self, trip: Trip) -> Any:
        if (signals := self._app.choose_signals(trip.info, self._trips)) not in self._fitted:
            self._fitted[signals] = fit_model(self._app, self._trips, trip.info)
        return self._fitted[signals]


def _later_trip(trip: Trip, decisions: Sequence[Decision], summary: Decision) -> LaterTrip:
    judged = (d["strangeness"] for d in decisions if d["strangeness"] is not None)
    strangeness, named = max(judged, default=None), summary["status"] == "known"
    return LaterTrip(
        trip.info.recording, trip.info.id, summary["alarm"], strangeness, named, summary["reason"]
    )
