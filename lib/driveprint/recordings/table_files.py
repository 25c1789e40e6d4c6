"""Writing a table as CSV or Parquet, by its file's name."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from driveprint.errors import DriveprintError
from driveprint.home import replacing

_PARQUET, _CSV = (".parquet", ".pq"), (".csv",)


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _PARQUET + _CSV:
        raise DriveprintError(f"{path}: the name tells the format; end it in .csv or .parquet")


def inert(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([-=+@\t\r])", "'$1"))


def write_table(parts: Iterable[pl.DataFrame], path: Path) -> None:
    """One part is in memory at a time. An existing file is replaced once the new one is whole."""
    check_table_name(path)
    try:
        with replacing(path, mode=0o666) as draft:
            (_write_parquet if path.suffix.lower() in _PARQUET else _write_csv)(parts, draft)
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DriveprintError(f"{path}: {cause}; choose another place for it") from None


def _write_csv(parts: Iterable[pl.DataFrame], path: Path) -> None:
    with path.open("wb") as file:
        for place, part in enumerate(parts):
            inert(part).write_csv(file, include_header=not place)


def _write_parquet(parts: Iterable[pl.DataFrame], path: Path) -> None:
    files = []
    for place, part in enumerate(parts):
        files.append(path.with_name(str(place)))
        part.write_parquet(files[-1], compression="lz4")
    pl.scan_parquet(files, glob=False, hive_partitioning=False).sink_parquet(path)
