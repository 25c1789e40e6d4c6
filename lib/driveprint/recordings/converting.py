"""Any recording as one plain table in SI units, which reads back to the very same samples."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from driveprint.decision_log import check_output
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Recording, Samples
from driveprint.recordings.table_files import check_table_name, write_table
from driveprint.signals import CATALOGUE

_STRETCH_SAMPLES = 200_000


def convert(
    path: str | Path,
    out: str | Path,
    *,
    dbc: str | Path | None = None,
    mapping: str | Path | None = None,
) -> Recording:
    """Write a recording as CSV or Parquet, whichever the name `out` ends in, and return it."""
    out = Path(out)
    check_table_name(out)
    check_output(out, [path, dbc, mapping, *(Path(path).iterdir() if Path(path).is_dir() else ())])
    recording = read_recording(path, dbc=dbc, mapping=mapping)
    write_table(as_table(recording), out)
    return recording


def as_table(recording: Recording) -> pl.DataFrame:
    """A row for each time. A blank is no sample, and NaN a signal that is missing from then on."""
    table = pl.concat(map(_rows, _stretches(recording)), rechunk=False)
    times_us = table.drop_in_place("us")
    # A recording that never continues another says so by a restart in its first row.
    marks_us = [0] * recording.stands_alone + list(recording.restarts_us)
    marked = np.unique(times_us.search_sorted(pl.Series(marks_us, dtype=pl.Int64), "left"))
    restart = pl.repeat(None, len(table), dtype=pl.Int8, eager=True)
    calendar = pl.repeat(None, len(table), dtype=pl.String, eager=True)
    if recording.started_at:
        calendar = calendar.scatter(0, recording.started_at.isoformat())
    return table.select(
        pl.Series("time (s)", times_us.to_numpy() / MICROSECONDS),
        pl.all(),
        calendar.alias("calendar"),
        restart.scatter(marked[marked < len(table)], 1).alias("restart"),
    )


def _stretches(recording: Recording) -> Iterator[dict[str, Samples]]:
    """Short enough for their rows to be sorted in little memory."""
    densest = max(recording.samples.values(), key=lambda samples: len(samples.values))
    edges_us = [0, *densest.times_us[_STRETCH_SAMPLES::_STRETCH_SAMPLES].tolist(), 2**62]
    for start_us, until_us in pairwise(edges_us):
        yield {name: part.between(start_us, until_us) for name, part in recording.samples.items()}


def _rows(signals: dict[str, Samples]) -> pl.DataFrame:
    """A signal with several samples at one time needs as many rows for it."""
    times_us = np.unique(np.concatenate([part.times_us for part in signals.values()]))
    places = {name: times_us.searchsorted(part.times_us) for name, part in signals.items()}
    counts = np.max([np.bincount(own, minlength=len(times_us)) for own in places.values()], axis=0)
    first_rows = counts.cumsum() - counts
    columns = [pl.Series("us", times_us.repeat(counts))]
    for name, own in places.items():
        rows = first_rows[own] + np.arange(len(own)) - own.searchsorted(own)
        blank = pl.repeat(None, len(columns[0]), dtype=pl.Float32, eager=True)
        column = blank.scatter(rows, pl.Series(signals[name].values))
        columns.append(column.alias(f"{name} ({CATALOGUE[name].unit.replace('²', '^2')})"))
    return pl.DataFrame(columns)
