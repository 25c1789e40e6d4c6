"""What a recording holds, and which apps it can feed."""

from pathlib import Path

import msgspec
import numpy as np

from driveprint.apps.registry import load_apps
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.segmenting import driving_seconds, trips_of
from driveprint.recordings.trip import Trip
from driveprint.signals import CATALOGUE


class SignalSummary(msgspec.Struct, frozen=True):
    """Over the samples as they were recorded, in the signal's SI unit."""

    unit: str
    samples: int
    mean: float
    min: float
    max: float
    missing: int
    source: str
    rate_hz: float
    longest_gap_s: float
    frozen_s: float


class TripSummary(msgspec.Struct, frozen=True):
    id: str
    offset_s: float
    duration_s: float
    driving_s: float
    started_at: str | None


class AppFit(msgspec.Struct, frozen=True):
    usable: bool
    lacks: list[str]


class Inspection(msgspec.Struct, frozen=True):
    recording: str
    format: str
    duration_s: float
    started_at: str | None
    signals: dict[str, SignalSummary]
    trips: list[TripSummary]
    apps: dict[str, AppFit]
    skipped: dict[str, int]
    warnings: list[str]


def inspect(
    path: str | Path, *, dbc: str | Path | None = None, mapping: str | Path | None = None
) -> Inspection:
    """Summarise a recording. `msgspec.to_builtins` turns the result into plain dictionaries."""
    recording = read_recording(path, dbc=dbc, mapping=mapping)
    trips = trips_of([recording])
    frozen_s = _frozen_seconds(list(recording.samples), trips)
    lacking = {app.name: app.lacks(recording.samples) for app in load_apps()}
    freezes = [
        f"{name} is frozen for {seconds:.0f} s, and counts as missing there"
        for name, seconds in frozen_s.items()
        if seconds
    ]
    return Inspection(
        recording.name,
        recording.format,
        recording.duration_s,
        recording.started_at.isoformat() if recording.started_at else None,
        {name: _summarise_signal(recording, name, frozen_s[name]) for name in recording.samples},
        [_summarise_trip(trip) for trip in trips],
        {name: AppFit(not lacks, lacks) for name, lacks in lacking.items()},
        recording.skipped,
        recording.warnings + freezes,
    )


def _frozen_seconds(signals: list[str], trips: list[Trip]) -> dict[str, float]:
    totals = dict.fromkeys(signals, 0.0)
    for trip in trips:
        resampler = Resampler(signals, rate_hz=1)
        for block in trip.blocks():
            resampler.push(block)
        for name, seconds in resampler.frozen_seconds.items():
            totals[name] += seconds
    return totals


def _summarise_signal(recording: Recording, name: str, frozen_s: float) -> SignalSummary:
    samples, origin = recording.samples[name], recording.origins[name]
    values = samples.values[~np.isnan(samples.values)]
    # Samples are single precision, and more digits than these would be noise.
    mean, low, high = (
        float(f"{value:.7g}") for value in (values.mean(dtype=float), values.min(), values.max())
    )
    return SignalSummary(
        unit=CATALOGUE[name].unit,
        samples=len(values),
        mean=mean,
        min=low,
        max=high,
        missing=len(samples.values) - len(values),
        source=origin.source,
        rate_hz=origin.rate_hz,
        longest_gap_s=int(np.diff(samples.times_us).max(initial=0)) / MICROSECONDS,
        frozen_s=frozen_s,
    )


def _summarise_trip(trip: Trip) -> TripSummary:
    return TripSummary(
        trip.info.id,
        trip.info.offset_us / MICROSECONDS,
        round(trip.duration_s, 3),
        round(driving_seconds(trip.signals), 3),
        trip.info.started_at,
    )
