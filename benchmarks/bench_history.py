"""What one more trip costs with 60 and with 600 half-hour phone trips stored, and their size.

The stored trips are spliced from random pieces of UAH-DriveSet, so they are as hard to compress as
real ones and no two are copies.
"""

import os
import resource
import shutil
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from system import new_home, run
from timing import Figure, real_data

import driveprint
from driveprint.recordings.trip import SignalBlock, Trip, digest, join_blocks
from driveprint.store.enrolment import enroll_trips
from driveprint.store.store import STORE_FILE, open_store
from driveprint.training.models import Training

FEW, MANY = 60, 600
_PIECE_US, _PIECES = 45_000_000, 40
_ROUNDS = 5


def measure() -> Iterator[Figure]:
    if not (data := real_data()):
        return
    folders = sorted(data.glob("uah/D*/*"))
    real = [trip for trip in driveprint.read_trips(folders) if trip.duration_s > 300]
    with new_home() as folder:
        few, many = folder / "few", folder / "many"
        _enrol(few, real, range(FEW))
        shutil.copytree(few, many)
        _enrol(many, real, range(FEW, MANY))
        size_mb = (many / STORE_FILE).stat().st_size / 1e6
        yield Figure(f"The store, with {MANY} half-hour phone trips", size_mb, "MB")
        rounds = [
            [_one_more(home, folders[2 * turn], folders[2 * turn + 1]) for home in (few, many)]
            for turn in range(_ROUNDS)
        ]
    costs = [statistics.median(own) for own in zip(*rounds, strict=True)]
    for count, cpu_s in zip((FEW, MANY), costs, strict=True):
        yield Figure(f"CPU of `enroll` and the next `analyze`, with {count} stored", cpu_s, "s")
    yield Figure(f"That cost with {MANY}, over that with {FEW}", costs[1] / costs[0], "times")


def spliced(real: Sequence[Trip], seed: int) -> Trip:
    random, blocks = np.random.default_rng(seed), []
    complete = [trip for trip in real if trip.info.signals.keys() == real[0].info.signals.keys()]
    for start_us in range(0, _PIECES * _PIECE_US, _PIECE_US):
        source = complete[random.integers(len(complete))].signals
        from_us = 1000 * int(random.integers((source.until_us - _PIECE_US) // 1000))
        piece = source.between(from_us, from_us + _PIECE_US).samples
        moved = {name: part.shifted(start_us - from_us) for name, part in piece.items()}
        blocks.append(SignalBlock(start_us, start_us + _PIECE_US, moved))
    signals = join_blocks(blocks)
    return Trip(replace(real[0].info, id=digest(signals.samples), started_at=None), signals)


def _enrol(home: Path, real: Sequence[Trip], seeds: range) -> None:
    with open_store(home) as store:
        for seed in seeds:
            (added,) = enroll_trips(store, f"Driver {seed % 4}", [spliced(real, seed)]).added
            Training(store).summarize([added])


def _one_more(home: Path, enrolled: Path, analyzed: Path) -> float:
    os.environ["DRIVEPRINT_HOME"] = str(home)
    before = _children_cpu_s()
    run("enroll", "Driver 0", enrolled)
    run("analyze", analyzed)
    return _children_cpu_s() - before


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
