"""Collects what a reader finds, and builds the checked `Recording` from it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.clock import DAY_US
from driveprint.recordings.recording import (
    LONG_GAP_US,
    MICROSECONDS,
    Origin,
    Recording,
    Samples,
)
from driveprint.recordings.speed_sources import fall_back_on_gps
from driveprint.signals import CATALOGUE

MAX_RECORDED_DAYS = 31


def within_range(signal: str, values: Floats, skipped: Counter[str]) -> NDArray[np.float32]:
    """The values as they are stored, with NaN for those outside the catalogue's range."""
    known = CATALOGUE[signal]
    # A scale and an offset can leave a true zero or a full pedal a rounding error outside.
    slack = (known.high - known.low) * 1e-9
    inside = (values >= known.low - slack) & (values <= known.high + slack)
    # One zero and one NaN, whatever their signs were, because a trip's id hashes these bytes.
    stored = np.minimum(np.maximum(values, known.low), known.high).astype(np.float32) + 0
    if not inside.all():
        if count := np.count_nonzero(~inside & ~np.isnan(values)):
            skipped[f"{signal} out of range"] += int(count)
        stored[~inside] = np.nan
    return stored


def native_rate_hz(times_us: NDArray[np.int64]) -> float:
    """Samples a second, leaving out the pauses, and undisturbed by samples that come in bursts."""
    steps = np.diff(times_us[:100_000])
    if not len(forward := np.sort(steps[steps > 0])):
        return 0.0
    usual = steps[steps <= 3 * forward[(len(forward) - 1) * 9 // 10]]
    return round(MICROSECONDS / float(usual.mean()), 3)


@dataclass
class RecordingBuilder:
    """The signals, warnings and counts of skipped input that a reader has found so far."""

    name: str
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    samples: dict[str, Samples] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)

    def error(self, message: str) -> RecordingError:
        return RecordingError(f"{self.name}: {message}")

    def add(self, signal: str, source: str, times_us: NDArray[np.int64], values: Floats) -> None:
        """Add one signal in SI units, unless it has no usable value."""
        self.keep(signal, source, Samples(times_us, within_range(signal, values, self.skipped)))

    def keep(self, signal: str, source: str, samples: Samples) -> None:
        """Like `add`, for values that have already been through `within_range`."""
        if self.skipped[f"{signal} out of range"] > len(samples.values) / 10 > 0:
            note = f"{source} is often impossible for {signal}; check its unit"
            self.warnings += [note] * (note not in self.warnings)
        if not np.isnan(samples.values).all():
            self.samples[signal] = samples
            self.sources[signal] = source

    def finish(
        self,
        format_name: str,
        *,
        clock_zero: datetime | None = None,
        restarts_us: list[int] | None = None,
        drivers: tuple[str, ...] = (),
        stands_alone: bool = False,
    ) -> Recording:
        """`clock_zero` is the calendar time at which the file's clock read zero."""
        if not self.samples:
            cause = self.warnings[-1] if self.warnings else "check that the logger was recording"
            raise self.error(f"no signal has a usable value; {cause}")
        if "gps_speed" in self.samples:
            self.warnings += fall_back_on_gps(self.samples)
            if self.samples["speed"] is self.samples["gps_speed"]:
                self.sources["speed"] = self.sources["gps_speed"]
        self._check_span()
        first_us = min(int(samples.times_us[0]) for samples in self.samples.values())
        found = {name: self.samples[name] for name in CATALOGUE if name in self.samples}
        return Recording(
            self.name,
            format_name,
            {name: samples.shifted(-first_us) for name, samples in found.items()},
            {n: Origin(self.sources[n], native_rate_hz(s.times_us)) for n, s in found.items()},
            clock_zero + timedelta(microseconds=first_us) if clock_zero else None,
            dict(+self.skipped),
            self.warnings,
            tuple(max(restart - first_us, 0) for restart in restarts_us or ()),
            drivers,
            stands_alone,
        )

    def _check_span(self) -> None:
        """Refuse a recording that would take too long to analyse. Long gaps do not count."""
        for samples in self.samples.values():
            if samples.times_us[-1] - samples.times_us[0] > MAX_RECORDED_DAYS * DAY_US:
                steps = np.diff(samples.times_us)
                if steps[steps <= LONG_GAP_US].sum() > MAX_RECORDED_DAYS * DAY_US:
                    raise self.error(
                        f"it records more than {MAX_RECORDED_DAYS} days; "
                        "check the unit of its times, or split it"
                    )
