"""Decisions about recordings, offline."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from driveprint.apps.base import Decision
from driveprint.apps.state import DrivingState
from driveprint.errors import RecordingError
from driveprint.home import home_folder
from driveprint.names import checked_name
from driveprint.pipeline import decide_trip
from driveprint.profiles.store import Store
from driveprint.profiles.training import Training
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.segmenting import driving_seconds, trips_by_recording
from driveprint.recordings.trip import DEFAULT_VEHICLE, Trip


@dataclass(frozen=True)
class TripAnalysis:
    trip: Trip
    decisions: list[Decision]
    summaries: dict[str, Decision]
    """What each app says of the whole trip."""
    trained_on: bool
    """Whether the models learned from this very trip, which makes their answers no test."""

    def summary(self) -> dict[str, Any]:
        info = self.trip.info
        return {
            "trip": info.id,
            "start_s": info.offset_us / MICROSECONDS,
            "started_at": info.started_at,
            "duration_s": round(self.trip.duration_s, 3),
            "driving_s": round(driving_seconds(self.trip.signals), 3),
            "trained_on": self.trained_on,
            **self.summaries,
        }


@dataclass(frozen=True)
class Analysis:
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
        return DrivingState().summarize([d for d in self.decisions if d["app"] == "state"])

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
    recording: str | Path,
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
    home: str | Path | None = None,
) -> Analysis:
    """Run every app over a recording. Nothing is learned from it."""
    (result,) = analyze_many([recording], vehicle=vehicle, dbc=dbc, mapping=mapping, home=home)
    if isinstance(result, RecordingError):
        raise result
    return result


def analyze_many(
    recordings: Iterable[str | Path],
    *,
    vehicle: str = DEFAULT_VEHICLE,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
    home: str | Path | None = None,
) -> Iterator[Analysis | RecordingError]:
    """A result for each recording in turn; a bad file's is its error.

    Files that continue each other make one trip, which is then reported with each of them.
    """
    vehicle = checked_name(vehicle, of="vehicle")
    read: list[Recording | RecordingError] = []
    for path in recordings:
        try:
            read.append(read_recording(path, dbc=dbc, mapping=mapping))
        except RecordingError as error:
            read.append(error)
    trips = iter(trips_by_recording([r for r in read if isinstance(r, Recording)], vehicle))
    with Store(home_folder(home)) as store:
        training = Training(store)
        for recording in read:
            if isinstance(recording, RecordingError):
                yield recording
            else:
                analyses = [_analyze_trip(store, training, trip) for trip in next(trips)]
                yield Analysis(recording.name, analyses, recording.warnings)


def _analyze_trip(store: Store, training: Training, trip: Trip) -> TripAnalysis:
    apps, models = training.prepare(trip.info)
    decisions = decide_trip(trip, apps, models)
    by_app = ((app, [d for d in decisions if d["app"] == app.name]) for app in apps)
    summaries = {app.name: app.summarize(own) for app, own in by_app if own}
    group = store.group(trip.info.vehicle)
    copies = (copy for copy in store.copies(trip.info.id) if copy.info.vehicle in group)
    return TripAnalysis(trip, decisions, summaries, any(copy.person for copy in copies))
