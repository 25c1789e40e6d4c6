"""Recorded car following, and how it is split into training and test parts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.learning.normal_equations import Matrix
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import DEFAULT_VEHICLE, SignalBlock, Trip, TripInfo

EPISODE_TICKS, EPISODE_EVERY_TICKS = 15 * RATE_HZ, 5 * RATE_HZ
_LEAST_SPEED, _LEAST_GAP_M = 3.0, 2.0
_RUN_UP_TICKS = 3 * RATE_HZ

IN_TIME = (
    "Fitted on the first two thirds of each follower. In the last third, a controller takes over "
    "every 5 s and drives for 15 s behind the recorded leader. To adapt, it may use all the "
    "driving before that takeover."
)
"""The protocol of `split_in_time`."""


@dataclass(frozen=True)
class Run:
    """One car behind one leader, at 10 Hz."""

    gap: Matrix
    speed: Matrix
    lead_speed: Matrix

    def __len__(self) -> int:
        return len(self.gap)

    def __getitem__(self, ticks: slice) -> "Run":
        return Run(self.gap[ticks], self.speed[ticks], self.lead_speed[ticks])

    @property
    def moving(self) -> NDArray[np.bool_]:
        return (self.speed > _LEAST_SPEED) & (self.gap > _LEAST_GAP_M)

    def where(self, kept: NDArray[np.bool_]) -> list["Run"]:
        edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
        return [self[start:end] for start, end in edges.reshape(-1, 2)]

    def as_trip(self, driver: str) -> Trip:
        times_us = np.arange(len(self)) * (MICROSECONDS // RATE_HZ)
        closing_speed = self.speed - self.lead_speed
        signals = {"speed": self.speed, "gap": self.gap, "closing_speed": closing_speed}
        samples = {name: Samples(times_us, x.astype(np.float32)) for name, x in signals.items()}
        origins = {name: Origin(name, RATE_HZ) for name in signals}
        info = TripInfo(driver, DEFAULT_VEHICLE, origins, driver=driver)
        return Trip(info, SignalBlock(0, len(self) * MICROSECONDS // RATE_HZ, samples))


class Episode(NamedTuple):
    """A controller takes the car over at the start of `run`, having watched `run_up`."""

    run: Run
    run_up: Run
    driven_ticks: int = 0
    """How much of `Follower.later` came before the takeover."""


@dataclass(frozen=True)
class Follower:
    name: str
    training: list[Run]
    episodes: list[Episode]
    later: Sequence[Run] = ()
    """The drive in which the episodes lie."""

    def before(self, episode: Episode) -> list[Run]:
        """What the person had driven of `later` at the takeover."""
        starts = accumulate(map(len, self.later), initial=0)
        spans = zip(self.later, (episode.driven_ticks - start for start in starts), strict=False)
        return [run[:ticks] for run, ticks in spans if ticks > 0]


@dataclass(frozen=True)
class Followers:
    name: str
    protocol: str
    followers: list[Follower]
    personal: bool = True
    """Whether each follower is one person."""
    warnings: tuple[str, ...] = ()


def episodes_of(run: Run, first: int = 0, driven_ticks: int = 0) -> Iterator[Episode]:
    moving = run.moving
    for start in range(first, len(run) - EPISODE_TICKS, EPISODE_EVERY_TICKS):
        if moving[start : start + EPISODE_TICKS].all():
            run_up = run[max(0, start - _RUN_UP_TICKS) : start]
            yield Episode(run[start : start + EPISODE_TICKS], run_up, driven_ticks + start - first)


def split_in_time(name: str, runs: Sequence[Run]) -> Follower:
    """The first two thirds of someone's following are an earlier trip, and the last third tests."""
    left = sum(map(len, runs)) * 2 // 3
    training, later, episodes = [], list[Run](), list[Episode]()
    for run in runs:
        if left:
            training.append(run[:left])
        episodes += episodes_of(run, left, sum(map(len, later)))
        if left < len(run):
            later.append(run[left:])
        left = max(0, left - len(run))
    return Follower(name, training, episodes, later)
