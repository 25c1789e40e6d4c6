"""The other commands as whole processes, start-up included, on a part of a data set and on all.

`--quick` leaves out the baselines, which are other people's code and take minutes.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from system import new_home
from timing import Figure, command_cost, real_data

_COLUMNS = "Time (s),Speed (km/h),Accelerator pedal (%),Engine speed (rpm),Yaw rate (deg/s)"
# By data set: what its entries are, how many of them make the small input, and the commands.
_ON_DATA = {
    "kia": ("drivers", 3, ("evaluate identity --quick", "evaluate impostor --quick", "optimize")),
    "uah": ("drivers", 1, ("train state", "evaluate state --quick", "study --quick")),
    "openacc": ("platoons", 1, ("evaluate cruise",)),
}


def measure() -> Iterator[Figure]:
    for hours in (1, 10):
        with new_home() as home:
            table = _write_table(home / "trip.csv", hours)
            size = f"a table of {hours} h at 10 Hz"
            yield _timed("inspect", size, table)
            yield _timed("convert", f"{size} to Parquet", table, home / "trip.parquet")
    yield _timed("evaluate comfort", "simulated drivers")
    if data := real_data():
        for name, (kind, few, commands) in _ON_DATA.items():
            entries = sorted(e for e in (data / name).iterdir() if e.name != "LICENSE")
            for part in (entries[:few], entries):
                size = f"{len(part)} of the {len(entries)} {kind} in `{name}`"
                yield from (_on_part(command, size, part) for command in commands)


def _on_part(command: str, size: str, entries: Sequence[Path]) -> Figure:
    with new_home() as home:
        (dataset := home / "dataset").mkdir()
        for entry in entries:
            (dataset / entry.name).symlink_to(entry)
        page = ("--report", home / "study.html") if command.startswith("study") else ()
        return _timed(command, size, dataset, *page)


def _timed(command: str, size: str, *arguments: object) -> Figure:
    seconds, _ = command_cost(*command.split(), *arguments)
    return Figure(f"`{command}`, {size}", seconds, "s")


def _write_table(path: Path, hours: int) -> Path:
    time_s = np.arange(hours * 36_000) / 10
    noise = np.random.default_rng(0).normal(size=(4, len(time_s)))
    speed = 60 + 30 * np.sin(time_s / 40) + noise[0] / 10
    columns = time_s, speed, speed / 3 + noise[1], 30 * speed + 10 * noise[2], noise[3]
    np.savetxt(path, np.transpose(columns), "%.2f", ",", header=_COLUMNS, comments="")
    return path
