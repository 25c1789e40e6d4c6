"""UAH-DriveSet folders (Romera, Bergasa and Arroyo, ITSC 2016): a file for each sensor."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.clock import Clock
from driveprint.recordings.recording import MICROSECONDS, Recording
from driveprint.recordings.streams import FilePath, read_text
from driveprint.recordings.units import STANDARD_GRAVITY

Channels = Iterator[tuple[str, str, Floats]]
"""A signal, what the file calls it, and a value for each row."""

_KMH = 1 / 3.6
_LANE_DETECTED = 2
_ROAD_TYPES = {
    **dict.fromkeys(("residential", "living_street", "service"), 0),
    **dict.fromkeys(("primary", "secondary", "tertiary", "unclassified", "trunk"), 1),
    "motorway": 2,
}


def _gps(seconds: Floats, columns: Floats) -> Channels:
    yield "gps_speed", "speed", np.where(columns[1] < 0, np.nan, columns[1] * _KMH)


def _inertial(seconds: Floats, columns: Floats) -> Channels:
    # The phone's X points up, Y left and Z back, and iOS reports acceleration negated. The
    # unfiltered columns are used because the filtered ones lag.
    yield "acceleration_x", "Z", columns[4] * STANDARD_GRAVITY
    yield "acceleration_y", "Y", -columns[3] * STANDARD_GRAVITY
    yield "acceleration_z", "X", -columns[2] * STANDARD_GRAVITY
    yield "yaw_rate", "change of yaw", _rate(seconds, np.unwrap(columns[10]), span_s=0.05)


def _lane(seconds: Floats, columns: Floats) -> Channels:
    # The camera counts to the right, and writes -9 where it has no estimate.
    seen = np.where((columns[4] == _LANE_DETECTED) & (columns[1:4] != -9), columns[1:4], np.nan)
    yield "lane_offset", "offset", -seen[0]
    yield "lane_heading", "heading", -seen[1]
    yield "lane_width", "width", seen[2]


def _leader(seconds: Floats, columns: Floats) -> Channels:
    yield "gap", "distance", np.where(columns[1] > 0, columns[1], np.nan)


def _map(seconds: Floats, columns: Floats) -> Channels:
    yield "speed_limit", "speed limit", np.where(columns[1] > 0, columns[1] * _KMH, np.nan)
    yield "road_type", "road type", columns[3]


def _rate(seconds: Floats, values: Floats, span_s: float) -> Floats:
    """The change since the latest sample at least `span_s` older; NaN across a pause."""
    earlier = seconds.searchsorted(seconds - span_s, side="right") - 1
    elapsed = seconds - seconds[earlier]
    usable = (earlier >= 0) & (elapsed <= span_s + 1)
    return (values - values[earlier]) / np.where(usable, elapsed, np.nan)


# Each file, how many of its columns are needed, and what they give.
_SENSORS: dict[str, tuple[int, Callable[[Floats, Floats], Channels]]] = {
    "RAW_GPS.txt": (3, _gps),
    "RAW_ACCELEROMETERS.txt": (11, _inertial),
    "PROC_LANE_DETECTION.txt": (5, _lane),
    "PROC_VEHICLE_DETECTION.txt": (3, _leader),
    "PROC_OPENSTREETMAP_DATA.txt": (4, _map),
}


def is_uah(folder: FilePath) -> bool:
    return any((folder / name).is_file() for name in _SENSORS)


def read_uah(folder: FilePath, builder: RecordingBuilder) -> Recording:
    for name, (width, channels) in _SENSORS.items():
        path = folder / name
        columns = _read_columns(path, width, builder) if path.is_file() else np.empty((width, 0))
        if not columns.size:
            builder.warnings.append(f"{name} is missing or empty, and so are its signals")
            continue
        kept, times_us = _repair_times(name, columns[0], builder)
        for signal, label, values in channels(times_us / MICROSECONDS, columns[:, kept]):
            builder.add(signal, f"{name}: {label}", times_us, values)
    return builder.finish("uah", clock_zero=_start(folder), stands_alone=True)


def raw_columns(folder: Path, name: str) -> Floats:
    """One sensor's file as it is, but for its clock. This is for the study: it holds headings."""
    builder = RecordingBuilder(str(folder))
    columns = _read_columns(folder / name, _SENSORS[name][0], builder)
    kept, times_us = _repair_times(name, columns[0], builder)
    return np.vstack((times_us / MICROSECONDS, columns[1:, kept]))


def _repair_times(
    name: str, seconds: Floats, builder: RecordingBuilder
) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    clock = Clock(builder.skipped)
    repaired = clock.repair((seconds * MICROSECONDS).round().astype(np.int64))
    if clock.steps_back:
        builder.warnings.append(f"the clock jumps back in {name}; time was made to run on")
    return repaired


def _read_columns(path: FilePath, width: int, builder: RecordingBuilder) -> Floats:
    """The first `width` columns of the lines that have them all."""
    import polars as pl  # Every folder is asked whether it is one of these, and few are.

    text = read_text(path, builder).replace("\t", " ")
    if "  " in text or "\n " in text or text.startswith(" "):
        text = re.sub(r"(?m)^ +|(?<= ) +", "", text)
    names = [str(column) for column in range(width)]
    has_roads = path.name == "PROC_OPENSTREETMAP_DATA.txt"
    cells = pl.read_csv(
        f"{' '.join(names)}\n{text}".encode(),
        separator=" ",
        quote_char=None,
        schema=dict.fromkeys(names, pl.Float64) | ({"3": pl.String} if has_roads else {}),
        ignore_errors=True,
        truncate_ragged_lines=True,
    )
    whole = cells.drop_nulls().filter(pl.col("0").abs() < 1e10)
    begun = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    builder.skipped["unreadable line"] += begun - len(whole)
    if has_roads:
        road = pl.col("3").str.strip_suffix("_link")
        whole = whole.with_columns(
            road.replace_strict(_ROAD_TYPES, default=None, return_dtype=pl.Float64)
        )
    return whole.to_numpy().T


def _start(folder: FilePath) -> datetime | None:
    name = folder.resolve().name if isinstance(folder, Path) else folder.name
    try:
        return datetime.strptime(name[:14], "%Y%m%d%H%M%S")
    except ValueError:
        return None
