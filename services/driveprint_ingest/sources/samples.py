"""Collects single readings into blocks, for sources that are timed by the host's clock."""

import threading
import time
from collections.abc import Callable, Mapping

import numpy as np

from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import SignalBlock


def as_samples(readings: list[tuple[int, float]]) -> Samples:
    """From pairs of a time and a value, in order of time."""
    times_us, values = zip(*readings, strict=True) if readings else ((), ())
    with np.errstate(over="ignore"):  # The range check then drops it.
        return Samples(np.array(times_us, np.int64), np.array(values, float).astype(np.float32))


class SampleCollector:
    """One thread may add while another takes."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock, self._zero_s = clock, clock()
        self._lock = threading.Lock()
        self._readings: dict[str, list[tuple[int, float]]] = {}
        self._origins: dict[str, Origin] = {}
        self._until_us = 0

    def now_us(self) -> int:
        return round((self._clock() - self._zero_s) * MICROSECONDS)

    def add(self, values: Mapping[str, float], sources: Mapping[str, str]) -> None:
        """Values in SI units that were read just now, and where each signal comes from."""
        with self._lock:
            now_us = self.now_us()
            for signal, value in values.items():
                self._readings.setdefault(signal, []).append((now_us, value))
                if signal not in self._origins:
                    self._origins[signal] = Origin(sources[signal], 0.0)

    def take(self) -> tuple[SignalBlock, dict[str, Origin]]:
        with self._lock:
            start_us, self._until_us = self._until_us, self.now_us()
            samples = {name: as_samples(own) for name, own in self._readings.items()}
            # A reading of this very microsecond belongs to the next block.
            self._readings = {
                name: later
                for name, own in self._readings.items()
                if (later := [reading for reading in own if reading[0] >= self._until_us])
            }
            due = {name: own.between(start_us, self._until_us) for name, own in samples.items()}
            return SignalBlock(start_us, self._until_us, due), dict(self._origins)
