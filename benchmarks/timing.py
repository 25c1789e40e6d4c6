"""What the benchmarks share: a stopwatch, and a row of the results table."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Comparison:
    """One piece of work, done by Driveprint and by a peer in the same run."""

    work: str
    ours: float
    peer_name: str
    peer: float
    unit: str = "s"
    """Less is better, so `peer / ours` is how many times better Driveprint is."""


@dataclass(frozen=True)
class Figure:
    """A measurement that has no peer."""

    work: str
    value: float
    unit: str


def seconds(work: Callable[[], object], budget_s: float = 0.5) -> float:
    """The median time of one call, after one to warm up."""
    work()
    times: list[float] = []
    while len(times) < 3 or sum(times) < budget_s:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2]


def real_data() -> Path | None:
    folder = os.environ.get("DRIVEPRINT_DATA")
    return Path(folder).resolve() if folder else None
