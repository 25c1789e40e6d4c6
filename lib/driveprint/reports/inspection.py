"""What a recording holds, and which apps it can feed."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np

from driveprint.apps.registry import load_apps
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
)
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Recording, Traffic, UndecodedLogError
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.segmenting import driving_seconds, trips_of, unbroken_spans
from driveprint.recordings.trip import SignalBlock, Trip
from driveprint.signals import CATALOGUE

_GAP_US = 10 * MICROSECONDS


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
    vss_path: str | None


class TripSummary(msgspec.Struct, frozen=True):
    id: str
    offset_s: float
    duration_s: float
    driving_s: float
    started_at: str | None
    not_a_car: str | None


class Gap(msgspec.Struct, frozen=True):
    """A time in which no signal has a sample."""

    start_s: float
    duration_s: float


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
    gaps: list[Gap]
    apps: dict[str, AppFit]
    can: Traffic | None
    skipped: dict[str, int]
    warnings: list[str]


def inspect(
    path: RecordingInputs, *, dbc: str | Path | None = None, mapping: MappingInput = None
) -> Inspection:
    """Summarise a recording. `msgspec.to_builtins` turns the result into plain dictionaries.

    Args:
        path: The recording, as for `read_recording`.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.

    Examples:
        >>> driveprint.inspect("trip.csv").apps["cruise"].lacks
        ['gap']
    """
    return describe(read_even_undecoded(path, dbc, mapping))


def read_even_undecoded(
    path: RecordingInputs, dbc: str | Path | None, mapping: MappingInput
) -> Recording:
    """A CAN log that gives no signals comes back without any, and with a warning that says why."""
    try:
        return read_recording(path, dbc=dbc, mapping=mapping)
    except UndecodedLogError as error:
        return error.recording


def describe(recording: Recording) -> Inspection:
    trips = trips_of([recording])
    frozen_s = _frozen_seconds(recording, trips)
    alive = {name for trip in trips if not trip.info.not_a_car for name in trip.info.signals}
    lacking = {app.name: app.lacks(alive) for app in load_apps()}
    spans = unbroken_spans(SignalBlock(0, 0, recording.samples), _GAP_US)
    began = recording.started_at and recording.started_at - timedelta(seconds=recording.lead_in_s)
    return Inspection(
        recording.name,
        recording.format,
        max(recording.duration_s, recording.logged_s),
        began.isoformat() if began else None,
        {name: _summarise_signal(recording, name, frozen_s[name]) for name in recording.samples},
        [_summarise_trip(trip) for trip in trips],
        [Gap(a / MICROSECONDS, (b - a) / MICROSECONDS) for (_, a), (b, _) in pairwise(spans)],
        {name: AppFit(not lacks, lacks) for name, lacks in lacking.items()},
        recording.traffic,
        recording.skipped,
        [*recording.warnings, *_warnings(frozen_s, trips)],
    )


def _warnings(frozen_s: dict[str, float], trips: list[Trip]) -> Iterator[str]:
    for name, seconds in frozen_s.items():
        if seconds:
            yield f"{name} is frozen for {seconds:.0f} s, and counts as missing there"
    yield from filter(None, (trip.info.caution for trip in trips))


def _frozen_seconds(recording: Recording, trips: list[Trip]) -> dict[str, float]:
    totals = dict.fromkeys(recording.samples, 0.0)
    for trip in trips:
        resampler = Resampler(list(totals), rate_hz=1)
        for block in trip.blocks():
            resampler.push(block)
        start_us = trip.info.offset_us
        for name, seconds in resampler.frozen_seconds.items():
            recorded = recording.samples[name].between(start_us, start_us + trip.signals.until_us)
            is_dead = name not in trip.info.signals and len(recorded.values)
            totals[name] += round(trip.duration_s, 3) if is_dead else seconds
    return totals


def _summarise_signal(recording: Recording, name: str, frozen_s: float) -> SignalSummary:
    samples, origin = recording.samples[name], recording.origins[name]
    values = samples.values[~np.isnan(samples.values)]
    # Samples are single precision, and more digits than these would be noise.
    mean, low, high = (
        float(f"{value:.7g}") for value in (values.mean(dtype=float), values.min(), values.max())
    )
    return SignalSummary(
        unit=recording.origins[name].signal(name).unit,
        samples=len(values),
        mean=mean,
        min=low,
        max=high,
        missing=len(samples.values) - len(values),
        source=origin.source,
        rate_hz=origin.rate_hz,
        longest_gap_s=int(np.diff(samples.times_us).max(initial=0)) / MICROSECONDS,
        frozen_s=frozen_s,
        vss_path=CATALOGUE[name].vss_path,
    )


def _summarise_trip(trip: Trip) -> TripSummary:
    return TripSummary(
        trip.info.id,
        trip.info.offset_us / MICROSECONDS,
        round(trip.duration_s, 3),
        round(driving_seconds(trip.signals), 3),
        trip.info.started_at,
        trip.info.not_a_car,
    )
