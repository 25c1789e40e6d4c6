"""Writing a table as CSV or Parquet, by its file's name."""

import os
from pathlib import Path

import polars as pl

from driveprint.errors import DriveprintError

_PARQUET, _CSV = (".parquet", ".pq"), (".csv",)


def check_table_name(path: Path) -> None:
    if path.suffix.lower() not in _PARQUET + _CSV:
        raise DriveprintError(f"{path}: the name tells the format; end it in .csv or .parquet")


def inert(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([-=+@\t\r])", "'$1"))


def write_table(table: pl.DataFrame, path: Path) -> None:
    """An existing file is replaced only once the new one is whole."""
    check_table_name(path)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if path.suffix.lower() in _PARQUET:
                table.write_parquet(file)
            else:
                inert(table).write_csv(file)
        draft.replace(path)
    except (OSError, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DriveprintError(f"{path}: {cause}; choose another place for it") from None
    finally:
        draft.unlink(missing_ok=True)
