"""Replays through `driveprint up`, as whole processes, and the memory that the system takes."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from system import new_home, run, running, teach_every_app, virtual_hours, write_log
from timing import Comparison, Figure, real_data, seconds

import driveprint

FLAT_OUT = ("--speed", "max", "--once")


def measure() -> Iterator[Comparison | Figure]:
    yield Comparison(
        "`driveprint --help`",
        seconds(lambda: _run(Path(sys.executable).with_name("driveprint"), "--help"), 2),
        "import numpy",
        seconds(lambda: _run(sys.executable, "-c", "import numpy"), 2),
    )
    if data := real_data():
        yield _kia(data / "kia")
    with new_home() as home:
        teach_every_app()
        hours = virtual_hours(10)
        logs = [write_log(home / f"hour{n}", [trip]) for n, trip in enumerate(hours)]
        for backend in ("model", "rtl"):
            for count in (1, 10):
                taken_s = run("up", *logs[:count], "--backend", backend, *FLAT_OUT)
                work = f"`up`, four apps, {count} h of 10 Hz signals, {backend} back end"
                yield Comparison(work, taken_s, "real time", 3600 * count)
        yield from _memory(write_log(home / "minute", hours[:1], 60), logs)


def _run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, capture_output=True)


def _kia(folder: Path) -> Comparison:
    with new_home() as home:
        for driver in filter(Path.is_dir, folder.iterdir()):
            driveprint.enroll(driver.name, driver / "trip1.csv", driver / "trip2.csv")
        trips = sorted(folder.glob("*/trip3.csv"))
        options = ("--backend", "rtl", "--accelerators", 2, "--decisions", home / "out.jsonl")
        return Comparison(
            "`up`, ten KIA trips, two RTL cores, fitting included",
            run("up", *trips, *options, *FLAT_OUT),
            "real time",
            sum(trip.duration_s for trip in driveprint.read_trips(trips)),
        )


def _memory(minute: Path, hours: list[Path]) -> Iterator[Figure]:
    with running(minute, "--backend", "rtl") as (launcher, _):
        resident, proportional = [], []
        for hour in hours:
            run("replay", hour, "--speed", "max")
            sizes = [p.memory_full_info() for p in (launcher, *launcher.children(recursive=True))]
            resident.append(sum(size.rss for size in sizes) / 1e6)
            proportional.append(sum(size.pss for size in sizes) / 1e6)
    yield Figure("Memory of the system with its page, RTL, resident (RSS)", resident[-1], "MB")
    yield Figure("The same, with shared pages counted once (PSS)", proportional[-1], "MB")
    yield Figure("Its growth from hour 1 to hour 10", 100 * (resident[-1] / resident[0] - 1), "%")
