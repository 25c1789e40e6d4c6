"""Collects what a reader finds, and builds the checked `Recording` from it."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.clock import later_by
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.plausibility.samples import as_stored
from driveprint.recordings.plausibility.stage import check_recording
from driveprint.recordings.positions import Track
from driveprint.recordings.recording import MICROSECONDS, Origin, Recording, Samples
from driveprint.signals import CATALOGUE, Signal


def native_rate_hz(times_us: NDArray[np.int64]) -> float:
    """Samples a second, leaving out the pauses, and undisturbed by samples that come in bursts."""
    steps = np.diff(times_us[:100_000])
    if not len(forward := np.sort(steps[steps > 0])):
        return 0.0
    usual = steps[steps <= 3 * forward[(len(forward) - 1) * 9 // 10]]
    return round(MICROSECONDS / (int(usual.sum()) / len(usual)), 3)


@dataclass
class RecordingBuilder:
    """The signals, warnings and counts of skipped input that a reader has found so far."""

    name: str
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    samples: dict[str, Samples] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    given: Mapping = field(default_factory=Mapping)
    """The user's mapping. No check replaces a signal that it names."""
    declared: dict[str, Signal] = field(default_factory=dict)
    """The signals of the user's own that `given` does not name."""
    rows: int = 0
    """How many rows or frames were used, against which the skipped ones are weighed."""
    restarts_us: list[int] = field(default_factory=list)
    track: Track | None = None
    """The positions, to check the speed by. They go no further."""
    reference_speed: tuple[str, Samples] | None = None
    """Another speed to check it by, after a plural noun that says where that comes from."""

    def error(self, message: str) -> RecordingError:
        return RecordingError(f"{self.name}: {message}")

    def add(self, signal: str, source: str, times_us: NDArray[np.int64], values: Floats) -> None:
        """Add one signal in SI units, unless it has no value. `finish` checks it."""
        self.keep(signal, source, Samples(times_us, as_stored(values)))

    def keep(self, signal: str, source: str, samples: Samples) -> None:
        """Like `add`, for values that are in their stored form already."""
        self.sources[signal] = source
        self.replace({signal: samples})

    def replace(self, signals: dict[str, Samples]) -> None:
        """Change signals' samples. A signal that is left with no value is removed."""
        for name, samples in signals.items():
            if np.isnan(samples.values).all():
                self.samples.pop(name, None)
            else:
                self.samples[name] = samples

    def check_mapped(self) -> None:
        """Refuse the recording if a source that the user mapped was read, but gave no value."""
        for signal in self.given.rules.keys() & self.sources.keys() - self.samples.keys():
            raise self.error(
                f"{self.sources[signal]!r}, which the mapping gives as {signal}, has no possible "
                "value; check its unit and scale, or remove that line"
            )

    def finish(
        self,
        format_name: str,
        *,
        clock_zero: datetime | None = None,
        restarts_us: list[int] | None = None,
        drivers: tuple[str, ...] = (),
        stands_alone: bool = False,
    ) -> Recording:
        """Run the plausibility stage. `clock_zero` is the calendar time of the file's time 0."""
        self.restarts_us = restarts_us or []
        check_recording(self)
        if not self.samples:
            cause = self.warnings[-1] if self.warnings else "check that the logger was recording"
            raise self.error(f"no signal has a usable value; {cause}")
        first_us = min(int(samples.times_us[0]) for samples in self.samples.values())
        own = self.declared | {n: r.declared for n, r in self.given.rules.items() if r.declared}
        found = {
            name: self.samples[name] for name in (*CATALOGUE, *sorted(own)) if name in self.samples
        }
        # Signals often share their times.
        clocks = {id(samples.times_us): samples.times_us for samples in found.values()}
        rates_hz = {key: native_rate_hz(times_us) for key, times_us in clocks.items()}
        return Recording(
            self.name,
            format_name,
            {name: samples.shifted(-first_us) for name, samples in found.items()},
            {
                n: Origin(self.sources[n], rates_hz[id(s.times_us)], own.get(n))
                for n, s in found.items()
            },
            _calendar_time(clock_zero, first_us),
            dict(+self.skipped),
            list(dict.fromkeys(self.warnings)),
            tuple(max(restart - first_us, 0) for restart in self.restarts_us),
            drivers,
            stands_alone,
        )


def _calendar_time(clock_zero: datetime | None, time_us: int) -> datetime | None:
    moment = later_by(clock_zero, time_us)
    return moment if moment and 1900 < moment.year < 3000 else None
