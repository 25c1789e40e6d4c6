"""Group 15 and 1,000 trips by driver, beside MiniRocket with k-means.

The trips are made up, 25 minutes long and in the KIA set's columns: no public set has so many, and
copies of real ones would count once. Times are of whole commands, start-up included, and each side
may use every core. Overlapping windows make the peer no more accurate on KIA, so the row without
them is the harder and the fairer one.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.signal import lfilter
from timing import Comparison

_HOPS_S = {16: "as in `evaluate identity`", 128: "without overlap"}
_DRIVERS, _SECONDS = 4, 1500
_HEADER = (
    "time (s),speed (km/h),pedal (%),throttle (%),brake,acceleration_x (m/s2),engine speed (rpm)"
)


def measure() -> Iterator[Comparison]:
    if not find_spec("aeon"):
        return
    peer = Path(__file__).with_name("minirocket_grouping_peer.py")
    for count in (15, 1000):
        with TemporaryDirectory() as folder:
            for number in range(count):
                write_trip(Path(folder, f"{number:04}.csv"), number)
            if count == 15:
                _seconds(peer, folder, _DRIVERS, 128)  # It fills numba's cache.
            ours = _seconds("-m", "driveprint_cli", "discover", folder, "--json")
            for hop_s, windows in _HOPS_S.items():
                theirs = _seconds(peer, folder, _DRIVERS, hop_s)
                name = f"aeon MiniRocket with k-means, windows {windows}"
                yield Comparison(f"`discover`, {count:,} trips", ours, name, theirs)


def write_trip(path: Path, number: int) -> None:
    random, unrest = np.random.default_rng(number), 1 + number % _DRIVERS / 2
    slow = lfilter([1], np.poly([0.97, 0.8]), random.normal(size=_SECONDS)) / 20
    speed = (45 + 22 * slow).clip(0).round()
    acceleration = np.gradient(speed) / 3.6
    pedal = (12 + 14 * acceleration + random.normal(0, unrest, _SECONDS)).clip(0, 100)
    engine_speed = 850 + 18 * speed + 20 * pedal + random.normal(0, 20, _SECONDS)
    columns = np.arange(_SECONDS), speed, pedal, 5 + pedal, acceleration < -0.6, acceleration
    table = np.column_stack((*columns, engine_speed))
    np.savetxt(path, table, "%.1f", ",", header=_HEADER, comments="")


def _seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start
