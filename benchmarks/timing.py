"""What the benchmarks share: a stopwatch, and a row of the results table."""

import os
import statistics
import subprocess
import sys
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
    return in_turns(work, budget_s=budget_s)[0]


def in_turns(*works: Callable[[], object], budget_s: float = 0.5) -> list[float]:
    """`seconds` for each. They take turns, so that a busy moment slows them alike."""
    rounds: list[list[float]] = []
    while len(rounds) < 4 or sum(map(sum, rounds[1:])) < budget_s * len(works):
        rounds.append([_timed(work) for work in works])
    return [statistics.median(own) for own in zip(*rounds[1:], strict=True)]


def _timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command_cost(*arguments: object) -> tuple[float, float]:
    """The seconds and peak megabytes of a `driveprint` command, from its start to its end."""
    script = (
        "from driveprint_cli.__main__ import program; assert program() == 0;"
        "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    command, start = [sys.executable, "-c", script, *map(str, arguments)], time.perf_counter()
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    return time.perf_counter() - start, int(printed.split()[-1]) / 976.6


def real_data() -> Path | None:
    folder = os.environ.get("DRIVEPRINT_DATA")
    return Path(folder).resolve() if folder else None
