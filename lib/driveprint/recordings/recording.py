"""What every reader returns, whatever the format."""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.errors import RecordingError
from driveprint.signals import CATALOGUE, MOST_OWN_SIGNALS, Signal
from driveprint.tabular import Tabular

MICROSECONDS = 1_000_000
_TIME, _VALUE = np.dtype(np.int64), np.dtype(np.float32)
LONG_GAP_US = 180 * MICROSECONDS
"""A longer silence ends a trip."""
SEVERAL_DRIVERS = "different drivers"
"""Ends the warning about a table whose driver column holds more than one name."""


class Samples(msgspec.Struct, frozen=True, eq=False):
    """One signal at its native rate, in its SI unit.

    Times never fall. They are whole microseconds, so that which side of a tick a sample lies on
    never depends on rounding. NaN says that the signal is absent from then on, as a gap is when
    no car is ahead.
    """

    times_us: NDArray[np.int64]
    values: NDArray[np.float32]

    def __post_init__(self) -> None:
        if self.times_us.dtype != _TIME or self.values.dtype != _VALUE:
            raise ValueError("samples are int64 times and float32 values")
        if self.times_us.ndim != 1 or self.times_us.shape != self.values.shape:
            raise ValueError("samples have one time for each value")

    def between(self, start_us: int, until_us: int) -> "Samples":
        times_us = self.times_us
        # All of a live block, as a rule, and far quicker told this way.
        if not len(times_us) or start_us <= times_us.item(0) <= times_us.item(-1) < until_us:
            return self
        first, last = times_us.searchsorted((start_us, until_us))
        return Samples(self.times_us[first:last], self.values[first:last])

    def shifted(self, shift_us: int) -> "Samples":
        return Samples(self.times_us + shift_us, self.values) if shift_us else self

    def held_at(self, times_us: NDArray[np.int64], stale_after_s: float) -> NDArray[np.float32]:
        """The latest value at each of these times; NaN where there is none, or it is stale."""
        latest = self.times_us.searchsorted(times_us, "right") - 1
        age_us = times_us - self.times_us[latest]
        is_fresh = (latest >= 0) & (age_us <= stale_after_s * MICROSECONDS)
        return np.where(is_fresh, self.values[latest], np.float32("nan"))


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """The column or CAN signal that a signal came from, and how often it came."""

    source: str
    rate_hz: float
    declared: Signal | None = None
    """For a signal of the user's own: its unit and range, which thus travel with the trip."""

    def signal(self, name: str) -> Signal:
        """The signal that has this origin, whether it was declared or is in the catalogue."""
        return self.declared or CATALOGUE[name]


def check_declarations(origins: Mapping[str, Origin]) -> None:
    """Raise `ValueError` unless exactly the signals outside the catalogue are declared."""
    declared = {name: origin.declared.name for name, origin in origins.items() if origin.declared}
    if declared != {name: name for name in origins if name not in CATALOGUE}:
        raise ValueError("a trip has unknown signals")
    if len(declared) > MOST_OWN_SIGNALS:
        raise ValueError(f"a trip may have {MOST_OWN_SIGNALS} signals of your own")


class Traffic(msgspec.Struct, frozen=True):
    """What a CAN log carries. Ids are hexadecimal, and those of 29 bits have eight digits."""

    frames: int
    """Error and remote frames among them."""
    buses: list[str]
    ids_seen: list[str]
    ids_in_dbc: list[str]
    ids_decoded: list[str]
    mapping: str
    """The mapping that was used or is proposed, as TOML."""
    is_proposed: bool = False


@dataclass(frozen=True, repr=False)
class Recording(Tabular):
    """A file or folder as it was recorded. Its times count from its first sample."""

    name: str
    format: str
    samples: dict[str, Samples]
    origins: dict[str, Origin]
    started_at: datetime | None = None
    skipped: dict[str, int] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    restarts_us: tuple[int, ...] = ()
    """Where the file's clock started again, or its driver changed. No trip runs across one."""
    drivers: tuple[str, ...] = ()
    """Whom the file itself names, from its start and from each restart. Never a confirmation."""
    stands_alone: bool = False
    """The format holds a whole drive, so another recording never continues it."""
    traffic: Traffic | None = None
    logged_s: float = 0.0
    """From its first row or frame to its last, also those that give no sample."""
    lead_in_s: float = 0.0
    """From its first row to its first sample."""
    handovers_us: frozenset[int] = frozenset()
    """The restarts at which only the driver changed, so that the calendar still holds."""

    @property
    def duration_s(self) -> float:
        ends = (int(samples.times_us[-1]) for samples in self.samples.values())
        return max(ends, default=0) / MICROSECONDS

    def driver_at(self, time_us: int) -> str:
        """Of a file that has `drivers`. Empty where it names nobody."""
        return self.drivers[bisect_right(self.restarts_us, time_us)]


class UndecodedLogError(RecordingError):
    """A sound CAN log that gives no signals yet. `inspect` can still describe it."""

    def __init__(self, message: str, recording: Recording) -> None:
        super().__init__(message)
        self.recording = recording

    def __reduce__(self) -> tuple[type["UndecodedLogError"], tuple[str, Recording]]:
        return type(self), (str(self), self.recording)
