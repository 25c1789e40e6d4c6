"""Whether time and memory grow faster than the input: `enroll` and `analyze` at ten times the size.

The driving is made up, at 10 Hz. Each command is a whole process.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from system import new_home
from timing import Figure, command_cost

import driveprint

_HEADER = "Time (s),Speed (km/h),Accelerator pedal (%),Engine speed (rpm),Acceleration x (m/s2)"
_RATE_HZ = 10


class Size(NamedTuple):
    minutes: int = 20
    drivers: int = 3
    vehicles: int = 1


_GROWN = {
    "minutes a trip": (Size(minutes=60), Size(minutes=600)),
    "drivers": (Size(drivers=10), Size(drivers=100)),
    "vehicles": (Size(vehicles=3), Size(vehicles=30)),
}


def measure() -> Iterator[Figure]:
    for what, sizes in _GROWN.items():
        small, large = (dict(_costs(size)) for size in sizes)
        counts = next(pair for pair in zip(*sizes, strict=True) if pair[0] != pair[1])
        for work, (seconds, megabytes) in large.items():
            name = f"{work}, {counts[1]} {what}"
            yield Figure(name, seconds, "s")
            yield Figure(f"Its time over that for {counts[0]}", seconds / small[work][0], "times")
            yield Figure("The same for peak memory", megabytes / small[work][1], "times")


def _costs(size: Size) -> Iterator[tuple[str, tuple[float, float]]]:
    """In each vehicle, two trips of every driver are enrolled, and three other trips judged."""
    with new_home() as home:
        for vehicle, driver, trip in np.ndindex(size.vehicles, size.drivers, 3):
            folder = f"taught/{driver}" if trip < 2 else "judged"
            if trip < 2 or driver < 3:
                path = home / f"{vehicle}/{folder}/{driver}-{trip}.csv"
                _write_trip(path, size.minutes, driver, seed=(vehicle, driver, trip))
        for vehicle in range(1, size.vehicles):
            driveprint.enroll_dataset(home / f"{vehicle}/taught", vehicle=str(vehicle))
        yield "`enroll`", command_cost("enroll", "--dataset", home / "0/taught", "--vehicle", 0)
        sections = (f'vehicles.{n}.files = "{n}/judged/*"\n' for n in range(size.vehicles))
        (home / "fleet.toml").write_text("".join(sections))
        fleet = ("--manifest", home / "fleet.toml", "--json", "--jobs", 1)
        yield "`analyze`", command_cost("analyze", *fleet)


def _write_trip(path: Path, minutes: int, driver: int, seed: tuple[int, ...]) -> None:
    time_s = np.arange(60 * minutes * _RATE_HZ) / _RATE_HZ
    noise = np.random.default_rng(seed).normal(size=(4, len(time_s)))
    usual, restless = np.random.default_rng(driver).uniform((10, 1), (40, 8))
    speed = (45 + 55 * np.sin(time_s / 40)).clip(0) * (1 + noise[0] / 50)
    pedal, engine = (usual + restless * noise[1]).clip(0, 100), 900 + 25 * speed + 30 * noise[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    table = np.column_stack((time_s, speed, pedal, engine, noise[3] / 3))
    np.savetxt(path, table, "%.2f", ",", header=_HEADER, comments="")
