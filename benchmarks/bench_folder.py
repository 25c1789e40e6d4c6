"""`analyze` and `trips add` on a folder of OBD-II logs, beside pandas merely reading them."""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from system import COMMAND, new_home, run
from timing import Comparison, real_data

LOGS, LOG_S, RATE_HZ = 60, 1800, 2
_ENROLLED_LOGS, _ROUNDS = 5, 5
_PANDAS = "import pandas, sys; [pandas.read_csv(path) for path in sys.argv[1:]]"


def write_obd_log(path: Path, seed: int) -> None:
    """Half an hour of stops and cruising, rounded as OBD-II rounds it."""
    random, rows = np.random.default_rng(seed), LOG_S * RATE_HZ
    targets = random.choice([0, 30, 50, 70, 100], LOG_S // 60).repeat(60 * RATE_HZ)
    wanted = targets * (1 + random.normal(0, 0.3, rows))
    speed = np.convolve(wanted, np.hanning(61) / 30, "same").clip(0)
    pedal = (14 + speed / 6 + 20 * np.gradient(speed)).clip(14, 80)
    columns = {
        "time (s)": (np.arange(rows) / RATE_HZ + random.uniform(0, 0.02, rows)).round(3),
        "speed (km/h)": speed.round().astype(int),
        "engine speed (rpm)": (800 + 55 * speed / (1 + speed // 35) + 5 * pedal).astype(int),
        "pedal (%)": pedal.round(1),
        "throttle (%)": (1.2 * pedal).round(1),
        "engine load (%)": (pedal + random.uniform(5, 15, rows)).round(1),
    }
    pl.DataFrame(columns).write_csv(path)


def cost_s(*command: object) -> tuple[float, float]:
    """The wall time of a whole process, and its CPU time with that of its workers."""
    before_s, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, capture_output=True)
    wall_s = time.perf_counter() - start
    return wall_s, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before_s


def _compare(kind: str, folder: Path) -> Iterator[Comparison]:
    """Medians, with default options. Each run starts from a store with one enrolled driver."""
    logs = sorted(folder.iterdir())
    costs: dict[str, list[tuple[float, float]]] = {"pandas": [], "analyze": [], "trips add": []}
    with new_home() as enrolled:
        run("enroll", "Ann", *logs[:_ENROLLED_LOGS])
        for _ in range(_ROUNDS):
            costs["pandas"].append(cost_s(sys.executable, "-c", _PANDAS, *logs))
            for command in ("analyze", "trips add"):
                with new_home() as home:
                    shutil.copytree(enrolled, home, dirs_exist_ok=True)
                    costs[command].append(cost_s(*COMMAND, *command.split(), folder))
    peer = np.median(costs.pop("pandas"), axis=0)
    for command, own in costs.items():
        for clock, ours_s, peer_s in zip(
            ("wall", "CPU"), np.median(own, axis=0), peer, strict=True
        ):
            work = f"`{command}` on {len(logs)} {kind} OBD-II logs, {clock} time"
            yield Comparison(work, float(ours_s), "pandas.read_csv", float(peer_s))


def measure() -> Iterator[Comparison]:
    with new_home() as folder:
        for number in range(LOGS):
            write_obd_log(folder / f"{number:02}.csv", number)
        yield from _compare("made-up", folder)
    if data := real_data():
        yield from _compare("real", data / "owners/etios")
