"""Enrol ten KIA drivers and name the driver of a third trip each, beside MiniRocket with ridge.

Times are of whole processes, start-up included. Each side has run once before, so that bytecode
and numba's cache are warm.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Comparison, real_data

PEER = "aeon MiniRocket with ridge"
_SCRIPT = """
import sys, pathlib, driveprint
drivers = sorted(pathlib.Path(sys.argv[1]).iterdir())
for own in drivers:
    driveprint.enroll(own.name, own / "trip1.csv", own / "trip2.csv")
for own in drivers:
    print(driveprint.analyze(own / "trip3.csv").identity["best_match"])
"""


def measure() -> Iterator[Comparison]:
    if not (data := real_data()) or not find_spec("aeon"):
        return
    kia = data / "kia"
    peer = _seconds(lambda home: _python(home, Path(__file__).with_name("minirocket_peer.py"), kia))
    ours = _seconds(lambda home: _commands(home, kia))
    yield Comparison("KIA: ten `enroll` commands and one `analyze`", ours, PEER, peer)
    ours = _seconds(lambda home: _python(home, "-c", _SCRIPT, kia))
    yield Comparison("KIA: the same from one Python script", ours, PEER, peer)


def _commands(home: str, kia: Path) -> None:
    for own in sorted(kia.iterdir()):
        _python(home, "-m", "driveprint_cli", "enroll", own.name, *own.glob("trip[12].csv"))
    _python(home, "-m", "driveprint_cli", "analyze", *kia.glob("*/trip3.csv"))


def _python(home: str, *arguments: str | Path) -> None:
    environment = {**os.environ, "DRIVEPRINT_HOME": home}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)


def _seconds(work: Callable[[str], None]) -> float:
    for _ in ("warming up", "timed"):
        with TemporaryDirectory() as home:
            start = time.perf_counter()
            work(home)
            elapsed = time.perf_counter() - start
    return elapsed
