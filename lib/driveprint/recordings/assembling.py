"""The last step of every reader: from signals on the file's clock to a checked Recording."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.errors import RecordingError
from driveprint.recordings.recording import MICROSECONDS, Origin, Recording, Samples
from driveprint.signals import CATALOGUE


def plausible(signal: str, values: Floats, skipped: Counter[str]) -> NDArray[np.float32]:
    """The values as they are stored, with NaN for those outside the catalogue's range."""
    known = CATALOGUE[signal]
    # A scale and an offset can leave a true zero or a full pedal a rounding error outside.
    slack = (known.high - known.low) * 1e-9
    outside = (values < known.low - slack) | (values > known.high + slack)
    if count := np.count_nonzero(outside):
        skipped[f"{signal} out of range"] += int(count)
        values = np.where(outside, np.nan, values)
    return values.clip(known.low, known.high).astype(np.float32)


def native_rate_hz(times_us: NDArray[np.int64]) -> float:
    """Samples a second, leaving out the pauses, and undisturbed by samples that come in bursts."""
    steps = np.diff(times_us[:100_000])
    if not len(forward := np.sort(steps[steps > 0])):
        return 0.0
    usual = steps[steps <= 3 * forward[(len(forward) - 1) * 9 // 10]]
    return round(MICROSECONDS / float(usual.mean()), 3)


@dataclass
class Draft:
    """What a reader has found so far."""

    name: str
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)
    _samples: dict[str, Samples] = field(default_factory=dict)
    _sources: dict[str, str] = field(default_factory=dict)

    def error(self, message: str) -> RecordingError:
        return RecordingError(f"{self.name}: {message}")

    def add(self, signal: str, source: str, times_us: NDArray[np.int64], values: Floats) -> None:
        """Take one signal in SI units, unless it has no usable value."""
        stored = plausible(signal, values, self.skipped)
        if self.skipped[f"{signal} out of range"] > len(stored) / 10:
            self.warnings.append(f"{source} is often impossible for {signal}; check its unit")
        if not np.isnan(stored).all():
            self._samples[signal] = Samples(times_us, stored)
            self._sources[signal] = source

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
        if not self._samples:
            cause = self.warnings[-1] if self.warnings else "check that the logger was recording"
            raise self.error(f"no signal has a usable value; {cause}")
        if "speed" not in self._samples and "gps_speed" in self._samples:
            self._samples["speed"] = self._samples["gps_speed"]
            self._sources["speed"] = self._sources["gps_speed"]
        first_us = min(int(samples.times_us[0]) for samples in self._samples.values())
        found = {name: self._samples[name] for name in CATALOGUE if name in self._samples}
        return Recording(
            self.name,
            format_name,
            {name: Samples(s.times_us - first_us, s.values) for name, s in found.items()},
            {n: Origin(self._sources[n], native_rate_hz(s.times_us)) for n, s in found.items()},
            clock_zero + timedelta(microseconds=first_us) if clock_zero else None,
            dict(+self.skipped),
            self.warnings,
            tuple(max(restart - first_us, 0) for restart in restarts_us or ()),
            drivers,
            stands_alone,
        )
