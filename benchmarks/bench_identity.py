"""Enrol ten KIA drivers and name the driver of a third trip each, beside MiniRocket with ridge.

Times are of whole processes, start-up included. Each side has run once before, so that bytecode
and numba's cache are warm.
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Comparison, real_data

PEER = "aeon MiniRocket with ridge"
_RUNS = 3
_SCRIPT = """
import sys, driveprint
driveprint.enroll_dataset(sys.argv[1])
for analysis in driveprint.analyze_many(sys.argv[2:]):
    print(analysis.identity["best_match"])
"""
Arguments = Sequence[str | Path]


def measure() -> Iterator[Comparison]:
    if not (data := real_data()) or not find_spec("aeon"):
        return
    kia, command = data / "kia", ("-m", "driveprint_cli")
    peer = _seconds((Path(__file__).with_name("minirocket_peer.py"), kia))
    tested = sorted(kia.glob("*/trip3.csv"))
    analyze = (*command, "analyze", *tested)
    with TemporaryDirectory() as folder:
        taught = shutil.copytree(
            kia, Path(folder, "kia"), ignore=shutil.ignore_patterns("*[3-9].*")
        )
        ours = _seconds((*command, "enroll", "--dataset", taught), analyze)
        yield Comparison("KIA: `enroll --dataset` and `analyze`", ours, PEER, peer)
        ours = _seconds(("-c", _SCRIPT, taught, *tested))
        yield Comparison("KIA: the same from one Python script", ours, PEER, peer)
        each = [(*command, "enroll", own.name, own) for own in sorted(taught.iterdir())]
        yield Comparison("KIA: an `enroll` for each driver", _seconds(*each, analyze), PEER, peer)


def _seconds(*processes: Arguments) -> float:
    """The median time of running them in turn, with no profiles to begin with."""
    times = []
    for _ in range(1 + _RUNS):
        with TemporaryDirectory() as home:
            environment, start = {**os.environ, "DRIVEPRINT_HOME": home}, time.perf_counter()
            for arguments in processes:
                python = [sys.executable, *arguments]
                subprocess.run(python, env=environment, check=True, capture_output=True)
            times.append(time.perf_counter() - start)
    return statistics.median(times[1:])
