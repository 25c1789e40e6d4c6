"""OpenACC's platoons, as published."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.evaluation.cruise.following import (
    IN_TIME,
    Followers,
    Run,
    split_in_time,
)
from driveprint.learning.normal_equations import Matrix
from driveprint.recordings.datasets import DatasetError

_HEAD_BYTES = 8192
_HEADER = re.compile(r"(?im)^(?=.*\btime\b)(?=.*\bspeed\d)(?=.*\bIVS\d).*?([,;\t])")
_LONGEST_RUN_S = 86_400


def is_openacc(file: Path) -> bool:
    with file.open(encoding="utf-8-sig", errors="replace") as text:
        return _HEADER.search(text.read(_HEAD_BYTES)) is not None


def read_openacc(path: Path, files: Sequence[Path]) -> Followers:
    cars = {f"{file.stem}/{car}": drive for file in files for car, drive in _platoon(file)}
    runs = {name: run.where(by_hand) for name, (run, by_hand) in cars.items() if by_hand.any()}
    warnings = [
        f"left out {name}: its own cruise control drove it" for name in cars if name not in runs
    ]
    if cars and not runs:
        runs = {name: [run] for name, (run, _) in cars.items()}
        warnings = ["no person drove here, so each car's own cruise control stands in for one"]
    followers = [split_in_time(name, own) for name, own in runs.items()]
    return Followers(str(path), IN_TIME, followers, warnings=tuple(warnings))


def _platoon(file: Path) -> Iterator[tuple[int, tuple[Run, NDArray[np.bool_]]]]:
    """Each car's number, its run, and when a person drove it. Empty cells are interpolated.

    `IVS<i>` is the gap between car i and car i + 1.
    """
    text = file.read_text(encoding="utf-8-sig", errors="replace")
    header = _HEADER.search(text)
    assert header is not None
    try:
        body = text[header.start() :].lstrip().encode()
        cells = pl.read_csv(body, separator=header[1], infer_schema=False)
    except pl.exceptions.PolarsError:
        raise DatasetError(f"{file}: its rows do not fit its header; export it again") from None
    cells = cells.rename(lambda name: name.strip().lower())
    numbers = cells.select(
        pl.all().str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    )
    times = numbers.get_column("time", default=pl.Series([np.nan])).to_numpy()
    known = times[np.isfinite(times)]
    if len(known) < 2 or (np.diff(known) < 0).any() or np.ptp(known) > _LONGEST_RUN_S:
        raise DatasetError(f"{file}: it needs rows whose Time rises, in seconds, within a day")
    ticks = known[0] + np.arange(round(np.ptp(known) * RATE_HZ) + 1) / RATE_HZ
    whole_run_on_acc = re.search(r"(?im)^\W*ACC\W+1\b", text[: header.start()])

    def series(values: Matrix) -> Matrix | None:
        present = np.isfinite(values + times)
        return np.interp(ticks, times[present], values[present]) if present.any() else None

    for ahead in sorted(int(name[3:]) for name in cells.columns if re.fullmatch(r"ivs\d+", name)):
        names = (f"ivs{ahead}", f"speed{ahead + 1}", f"speed{ahead}")
        if not set(names) <= set(cells.columns):
            continue
        gap, speed, lead_speed = (series(numbers[name].to_numpy()) for name in names)
        by_hand: Matrix | None = np.full(len(ticks), 0.0 if whole_run_on_acc else 1.0)
        if (mode := f"driver{ahead + 1}") in cells.columns:
            assisted = cells[mode].fill_null("").str.to_uppercase().str.contains("ACC")
            by_hand = series(1.0 - assisted.to_numpy())
        if gap is None or speed is None or lead_speed is None or by_hand is None:
            continue
        yield ahead + 1, (Run(gap, speed, lead_speed), by_hand > 0.5)
