"""A trip, and the blocks in which it flows through the pipeline."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import msgspec
import numpy as np

from driveprint.codec import content_id
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.tabular import Tabular

DEFAULT_VEHICLE = "default"
VIRTUAL_VEHICLE = "virtual-car"


def is_simulated(vehicle: str) -> bool:
    return vehicle.startswith(VIRTUAL_VEHICLE)


def local_time(written: str | None) -> datetime | None:
    """An ISO 8601 time as the clock on the wall showed it. UTC becomes this machine's zone."""
    try:
        time = datetime.fromisoformat(written or "")
        return time.astimezone() if time.utcoffset() == timedelta(0) else time
    except (ValueError, OverflowError):
        return None


class TripInfo(msgspec.Struct, frozen=True):
    """What is known of a trip when it starts."""

    id: str
    vehicle: str
    signals: dict[str, Origin]
    recording: str = ""
    offset_us: int = 0
    """Where the trip starts in its recording."""
    started_at: str | None = None
    """ISO 8601, where the source has a calendar."""
    driver: str | None = None
    """Who a person says is driving; never the system's own guess."""
    not_a_car: str | None = None
    """What most of a recorded trip looks like instead, such as "a walk"."""

    @property
    def local_start(self) -> datetime | None:
        return local_time(self.started_at)

    @property
    def caution(self) -> str | None:
        if not self.not_a_car:
            return None
        return (
            f"trip {self.id} looks like {self.not_a_car}; from where that shows, it is not judged"
        )


class SignalBlock(msgspec.Struct, frozen=True):
    """Every sample from `start_us` up to, but not at, `until_us`, counted from the trip's start.

    A signal with no sample in that time may be left out.
    """

    start_us: int
    until_us: int
    samples: Mapping[str, Samples]

    def between(self, start_us: int, until_us: int) -> "SignalBlock":
        if start_us <= self.start_us and self.until_us <= until_us:
            return SignalBlock(start_us, until_us, self.samples)
        parts = {name: part.between(start_us, until_us) for name, part in self.samples.items()}
        return SignalBlock(start_us, until_us, parts)

    def ticks(self, rate_hz: int) -> range:
        """The ticks within this block. Tick k lies k / `rate_hz` seconds into the trip."""
        return ticks_between(self.start_us, self.until_us, rate_hz)


def ticks_between(start_us: int, until_us: int, rate_hz: int) -> range:
    return range(-(-start_us * rate_hz // MICROSECONDS), -(-until_us * rate_hz // MICROSECONDS))


def join_blocks(blocks: Iterable[SignalBlock]) -> SignalBlock:
    """One block from several that follow each other."""
    ordered = list(blocks)
    parts: dict[str, list[Samples]] = {}
    for block in ordered:
        for name, samples in block.samples.items():
            parts.setdefault(name, []).append(samples)
    joined = {name: join_samples(run) for name, run in parts.items()}
    return SignalBlock(ordered[0].start_us, ordered[-1].until_us, joined)


def join_samples(run: Sequence[Samples]) -> Samples:
    if len(run) == 1:
        return run[0]
    return Samples(
        np.concatenate([part.times_us for part in run]),
        np.concatenate([part.values for part in run]),
    )


def digest(samples: Mapping[str, Samples]) -> str:
    """A hash of the samples, which is a trip's id whichever file or format it came in."""
    whole = hashlib.sha256()
    for name, part in sorted(samples.items()):
        if len(part.values):
            whole.update(name.encode())
            whole.update(np.ascontiguousarray(part.times_us).data)
            whole.update(np.ascontiguousarray(part.values).data)
    return content_id(whole.digest())


@dataclass(frozen=True, repr=False)
class Trip(Tabular):
    """One drive: what is known of it, and its signals, counted from its start."""

    info: TripInfo
    signals: SignalBlock

    @property
    def duration_s(self) -> float:
        return self.signals.until_us / MICROSECONDS

    def blocks(self, length_s: float = 2048) -> Iterator[SignalBlock]:
        step_us, end_us = round(length_s * MICROSECONDS), self.signals.until_us
        for start_us in range(0, end_us, step_us):
            yield self.signals.between(start_us, min(start_us + step_us, end_us))
