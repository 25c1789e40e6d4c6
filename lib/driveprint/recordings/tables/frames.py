"""Data frames and dicts of arrays, which are then read like any other table."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from driveprint.recordings.builder import RecordingBuilder


def cells_of(table: Any, builder: RecordingBuilder) -> pl.DataFrame:
    """The flat columns of a table of pandas, polars, Arrow or NumPy, or of a dict."""
    try:
        cells = _as_polars(table)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError) as error:
        cause = str(error).partition("\n")[0]
        raise builder.error(f"{cause}; give one array for each column, all as long") from None
    flat = (
        name for name, kind in cells.schema.items() if not (kind.is_nested() or kind.is_object())
    )
    return pl.DataFrame([cells[name] for name in flat])


def _as_polars(table: Any) -> pl.DataFrame:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if hasattr(table, "reset_index"):
        return _from_columns(_pandas_columns(table))
    if isinstance(table, Mapping):
        return _from_columns(list(table.items()))
    if isinstance(table, np.ndarray):
        return _from_columns([(name, table[name]) for name in table.dtype.names or ()])
    return pl.DataFrame(table)


def _pandas_columns(frame: Any) -> list[tuple[Any, Any]]:
    """With its index, where that is named or holds times. polars would need pyarrow for this."""
    columns, index = list(frame.items()), frame.index
    for level, name in enumerate(index.names):
        values = index.get_level_values(level)
        name = "time" if name is None and values.dtype.kind in "mM" else name
        if name is not None and name not in frame.columns:
            columns.append((name, values.to_series()))
    return columns


def _from_columns(columns: list[tuple[Any, Any]]) -> pl.DataFrame:
    """A repeated name is numbered, as in a file's header."""
    seen, series = Counter[str](), []
    for key, values in columns:
        seen[name := str(key).strip()] += 1
        series.append(_series(name if seen[name] == 1 else f"{name} #{seen[name]}", values))
    return pl.DataFrame(series)


def _series(name: str, values: Any) -> pl.Series:
    """NaN becomes a blank cell, since NumPy and pandas have no other way to leave one."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if hasattr(values, "isna"):
        if getattr(values.dtype, "tz", None):
            return _series(name, values.dt.tz_convert(None)).dt.replace_time_zone("UTC")
        is_plain = isinstance(values.dtype, np.dtype) and values.dtype.kind != "O"
        values = values.to_numpy() if is_plain else values.to_numpy(object, na_value=None)
    elif isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        raise TypeError(f"the column {name!r} is no array")
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "mM":
            values = values.astype(f"{values.dtype.kind}8[us]")
        values = values.tolist() if values.dtype.kind == "O" else values
    series = pl.Series(name, values, strict=False)
    return series.fill_nan(None) if series.dtype.is_float() else series
