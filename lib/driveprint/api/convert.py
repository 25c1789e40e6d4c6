"""Any recording as one plain table in SI units, which reads back to the very same samples."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from driveprint.outputs import Output, OutputKind
from driveprint.recordings.inputs import (
    MappingInput,
    RecordingInputs,
    listed,
    paths_among,
)
from driveprint.recordings.reading import read_recording
from driveprint.recordings.recording import MICROSECONDS, Origin, Recording, Samples
from driveprint.table_files import check_table_name, write_table, written_columns

_STRETCH_SAMPLES = 50_000


def _is_converted(path: Path) -> bool:
    columns = written_columns(path)
    return columns[:1] == ["time (s)"] and columns[-2:] == ["calendar", "restart"]


CONVERTED_RECORDING = OutputKind("a table that `convert` wrote", _is_converted)


def convert(
    path: RecordingInputs,
    out: str | Path,
    *,
    dbc: str | Path | None = None,
    mapping: MappingInput = None,
    force: bool = False,
) -> Recording:
    """Write a recording as CSV or Parquet, whichever the name `out` ends in, and return it.

    An existing `out` is replaced only if `convert` wrote it, or with `force`; an input never is.

    Args:
        path: The recording, as for `read_recording`.
        out: The file to write.
        dbc: The DBC file, for CAN logs.
        mapping: Which column or CAN signal is which: a TOML file, or a dict.
        force: Replace a file that is not an earlier output of this kind.

    Examples:
        >>> driveprint.convert("trip.csv", "trip.parquet").duration_s
        699.0
    """
    output = Output(
        out, CONVERTED_RECORDING, inputs=paths_among([*listed(path), dbc, mapping]), force=force
    )
    check_table_name(output)
    recording = read_recording(path, dbc=dbc, mapping=mapping)
    write_table(table_parts(recording), output)
    return recording


def table_parts(recording: Recording) -> Iterator[pl.DataFrame]:
    """A row for each time. A blank is no sample, and NaN a signal that is missing from then on."""
    # A recording that never continues another says so by a restart in its first row.
    marks_us = np.array([0] * recording.stands_alone + list(recording.restarts_us), np.int64)
    start = recording.started_at.isoformat() if recording.started_at else None
    for signals in _stretches(recording):
        table = _rows(signals, recording.origins)
        times_us = table.drop_in_place("us").to_numpy()
        is_due = marks_us <= times_us[-1]
        marked, marks_us = times_us.searchsorted(marks_us[is_due]), marks_us[~is_due]
        yield table.select(
            pl.Series("time (s)", times_us / MICROSECONDS),
            pl.all(),
            _column("calendar", len(table), [0], pl.Series([start], dtype=pl.String)),
            _column("restart", len(table), marked, pl.Series(np.ones(len(marked), np.int8))),
        )
        start = None


def _column(name: str, length: int, rows: Any, values: pl.Series) -> pl.Series:
    """Blank, but for `values` in `rows`."""
    blank = pl.repeat(None, length, dtype=values.dtype, eager=True).alias(name)
    return blank.scatter(rows, values) if len(values) else blank


def _stretches(recording: Recording) -> Iterator[dict[str, Samples]]:
    densest = max(recording.samples.values(), key=lambda samples: len(samples.values))
    edges_us = sorted({0, *densest.times_us[::_STRETCH_SAMPLES].tolist()[1:], 2**62})
    for start_us, until_us in pairwise(edges_us):
        yield {name: part.between(start_us, until_us) for name, part in recording.samples.items()}


def _rows(signals: dict[str, Samples], origins: dict[str, Origin]) -> pl.DataFrame:
    """A signal with several samples at one time needs as many rows for it."""
    times_us = np.unique(np.concatenate([part.times_us for part in signals.values()]))
    places = {name: times_us.searchsorted(part.times_us) for name, part in signals.items()}
    counts = np.max([np.bincount(own, minlength=len(times_us)) for own in places.values()], axis=0)
    first_rows = counts.cumsum() - counts
    columns = [pl.Series("us", times_us.repeat(counts))]
    for name, own in places.items():
        rows = first_rows[own] + np.arange(len(own)) - own.searchsorted(own)
        header = f"{name} ({origins[name].signal(name).unit.replace('²', '^2')})"
        columns.append(_column(header, len(columns[0]), rows, pl.Series(signals[name].values)))
    return pl.DataFrame(columns)
