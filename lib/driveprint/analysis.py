"""Decisions about recordings, offline."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

from driveprint.apps.base import Alert, Decision
from driveprint.apps.decision_table import DecisionTable, in_time_order
from driveprint.apps.registry import app_classes, load_apps
from driveprint.apps.state import DrivingState
from driveprint.errors import RecordingError
from driveprint.names import checked_name
from driveprint.parallel import in_parallel
from driveprint.pipeline import alarms_in, decide_by_app
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
    listed,
)
from driveprint.recordings.overlap import originals
from driveprint.recordings.reading import read_each, recordings_in
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.segmenting import driving_seconds, trips_by_recording
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip
from driveprint.store.store import open_store
from driveprint.tabular import Tabular
from driveprint.training.models import Training
from driveprint.training.plan import Plan
from driveprint.training.prepared import PreparedPlan, PreparedPlans, deciding_cost_s
from driveprint.travel import travel


@dataclass(frozen=True, repr=False)
class TripAnalysis(Tabular):
    """Every decision on one trip."""

    trip: Trip
    by_app: Mapping[str, Sequence[Decision]]
    summaries: dict[str, Decision]
    """What each app says of the whole trip."""
    trained_on: bool
    """Whether the models learned from this very trip, which makes their answers no test."""
    alarms: list[Alert] = field(default_factory=list)
    """In recording seconds."""
    copy_of: str | None = None
    """The id of a longer trip, analysed along with this one, that holds the same driving."""

    @cached_property
    def decisions(self) -> list[Decision]:
        """All apps' decisions, in the order of time."""
        return in_time_order(self.by_app.values())

    @cached_property
    def values(self) -> dict[str, float | None]:
        """Its distance, and its value in each of the journal's columns."""
        values = travel(self.trip)
        for app in load_apps():
            if app.name in self.summaries:
                values |= app.journal_values(self.summaries[app.name])
        return values

    def summary(self) -> dict[str, Any]:
        info, distance_km = self.trip.info, self.values["distance_km"]
        return {
            "trip": info.id,
            "start_s": info.offset_us / MICROSECONDS,
            "started_at": info.started_at,
            "duration_s": round(self.trip.duration_s, 3),
            "driving_s": None
            if distance_km is None
            else round(driving_seconds(self.trip.signals), 3),
            "distance_km": distance_km,
            "trained_on": self.trained_on,
            "alarms": [{"start_s": alarm.start_s, "end_s": alarm.end_s} for alarm in self.alarms],
            **self.summaries,
        }


@dataclass(frozen=True, repr=False)
class Analysis(Tabular):
    """What `analyze` found. `to_frame` has a row for each trip, or for each decision of an app."""

    recording: str
    trips: list[TripAnalysis]
    warnings: list[str]

    @property
    def longest(self) -> TripAnalysis:
        return max(self.trips, key=lambda analysis: analysis.trip.duration_s)

    @property
    def identity(self) -> Decision:
        return self.longest.summaries["identity"]

    @property
    def state(self) -> Decision:
        """Over all of the recording's trips."""
        if len(self.trips) == 1 and "state" in self.trips[0].summaries:
            return self.trips[0].summaries["state"]
        seconds = [d for trip in self.trips for d in trip.by_app.get(DrivingState.name, ())]
        return DrivingState().summarize(seconds)

    @property
    def decisions(self) -> list[Decision]:
        return [decision for trip in self.trips for decision in trip.decisions]

    def summary(self) -> dict[str, Any]:
        """What `analyze --json` prints."""
        return {
            "recording": self.recording,
            "trips": [trip.summary() for trip in self.trips],
            **self.longest.summaries,
            "state": self.state,
            "warnings": self.warnings,
        }


def analyze(
    recording: RecordingInputs,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    home: str | Path | None = None,
) -> Analysis:
    """Run every app over a recording. Nothing is learned from it, and nothing is stored.

    Args:
        recording: A path, an open file, a data frame or a dict of arrays. A list of them gives one
            analysis of all their trips.
        vehicle: The car, whose enrolled drivers and settings apply.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.

    Examples:
        >>> analysis = driveprint.analyze("trip.csv")
        >>> len(analysis.trips), analysis.identity["status"]
        (1, 'undecided')
    """
    given = listed(recording)
    for folder in (each for each in given if len(recordings_in(each)) > 1):
        raise RecordingError(f"{folder}: this folder holds several recordings; name one")
    if not given:
        raise RecordingError("no recording was given")
    parts = []
    for result in analyze_many(given, vehicle=vehicle, dbc=dbc, mapping=mapping, home=home):
        if isinstance(result, RecordingError):
            raise result
        parts.append(result)
    if len(parts) == 1:
        return parts[0]
    trips = {own.trip.info.id: own for part in parts for own in part.trips}
    warnings = [f"{part.recording}: {warning}" for part in parts for warning in part.warnings]
    return Analysis(f"{len(parts)} recordings", list(trips.values()), warnings)


def analyze_many(
    recordings: RecordingInputs,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    home: str | Path | None = None,
    every_decision: bool = True,
    candidates: Sequence[str] = (),
) -> Iterator[Analysis | RecordingError]:
    """Analyse each recording in turn. One that cannot be read gives its error instead.

    Files that continue each other make one trip, which is then reported with each of them.

    Args:
        recordings: Paths, folders, open files, data frames or dicts of arrays.
        vehicle: The name of the car.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        home: The folder of the store; by default the user's.
        every_decision: False keeps only what the summaries need, to save time and memory.
        candidates: The only drivers who may be named.

    Examples:
        >>> [type(each).__name__ for each in driveprint.analyze_many(["trip.csv", "none.csv"])]
        ['Analysis', 'RecordingError']
    """
    vehicle = checked_name(vehicle, of="vehicle")
    read = read_each(recordings_in(recordings), dbc=dbc, mapping=mapping)
    by_recording = trips_by_recording([r for r in read if isinstance(r, Recording)], vehicle)
    trips = {trip.info.id: trip for own in by_recording for trip in own}
    kept: dict[str, Collection[str]] = dict.fromkeys(
        trips, [*app_classes()] if every_decision else ()
    )
    if not every_decision:
        # `Analysis.state` sums up the decisions of a recording's trips, if there are several.
        shared = (trip.info.id for own in by_recording if len(own) > 1 for trip in own)
        kept |= dict.fromkeys(shared, (DrivingState.name,))
    analyses = _analyze_trips(list(trips.values()), kept, home, candidates)
    uses, own_trips = (
        Counter(trip.info.id for own in by_recording for trip in own),
        iter(by_recording),
    )
    done: dict[str, TripAnalysis] = {}

    def analysis_of(trip: Trip) -> TripAnalysis:
        """Held only until its last recording, so that a long batch does not pile up."""
        if (trip_id := trip.info.id) not in done:
            done[trip_id] = next(analyses)
        uses[trip_id] -= 1
        # Another file may hold the same trip, at another place.
        return replace(done[trip_id] if uses[trip_id] else done.pop(trip_id), trip=trip)

    for recording in read:
        if isinstance(recording, RecordingError):
            yield recording
        else:
            own = [analysis_of(trip) for trip in next(own_trips)]
            cautions = filter(None, (analysis.trip.info.caution for analysis in own))
            yield Analysis(recording.name, own, [*recording.warnings, *cautions])


def _analyze_trips(
    trips: Sequence[Trip],
    kept: Mapping[str, Collection[str]],
    home: str | Path | None,
    candidates: Sequence[str],
) -> Iterator[TripAnalysis]:
    """In order, and in parallel inside `parallel.workers`.

    `kept` names, for each trip's id, the apps whose decisions are wanted beside the summaries.
    """
    with open_store(home) as store:
        training = Training(store)
        plans, jobs = PreparedPlans(training), []
        for trip in trips:
            plan = training.plan(trip.info)
            if candidates:
                identity = plan.settings.get("identity", {}) | {"candidates": tuple(candidates)}
                plan = Plan(plan.settings | {"identity": identity}, plan.models)
            jobs.append(_Job(trip, plans[plan], kept[trip.info.id]))
        cost_s = deciding_cost_s(trip.duration_s for trip in trips)
        decided = in_parallel(_decide, jobs, cost_s=cost_s)
        # Copies are sought only once the workers are under way.
        whole_trips = cache(partial(originals, trips))
        for place, (decisions, summaries, alarms) in enumerate(decided):
            trip, whole = trips[place], whole_trips()[place]
            copy_of = None if whole is trip else whole.info.id
            trained_on = training.learned_from(trip)
            yield TripAnalysis(trip, decisions, summaries, trained_on, alarms, copy_of)


class _Job(NamedTuple):
    trip: Trip
    prepared: PreparedPlan
    kept: Collection[str]


def _decide(job: _Job) -> tuple[dict[str, DecisionTable], dict[str, Decision], list[Alert]]:
    prepared = job.prepared
    own = decide_by_app(job.trip, prepared.apps, prepared.models, prepared.plan.models)
    apps = [app for app in job.prepared.apps if app.name in own]
    summaries = {app.name: app.summarize(own[app.name]) for app in apps}
    alarms = [alarm for app in apps for alarm in alarms_in(app, own[app.name])]
    kept = {name: own[name] for name in own if name in job.kept}
    return kept, summaries, alarms
