"""Writing a table as CSV or Parquet, by its file's name."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from driveprint.errors import OutputError
from driveprint.outputs import Output

_PARQUET, _CSV = (".parquet", ".pq"), (".csv",)
_LONGEST_HEADER_BYTES = 65536


def check_table_name(output: Output) -> None:
    """A pipe or a device with any other name gets CSV."""
    if output.path.suffix.lower() not in _PARQUET + _CSV and not output.is_stream:
        raise OutputError(f"{output}: the name tells the format; end it in .csv or .parquet")


def written_columns(path: Path) -> list[str]:
    """The columns of a file, if `write_table` wrote it. Any other file gives nonsense or none."""
    with path.open("rb") as file:
        header = file.readline(_LONGEST_HEADER_BYTES)
        if not header.startswith(b"PAR1"):
            return header.decode(errors="replace").removesuffix("\n").split(",")
        try:
            file.seek(0)
            return list(pl.read_parquet_schema(file))
        except pl.exceptions.PolarsError:
            return []


def inert(table: pl.DataFrame) -> pl.DataFrame:
    """With an apostrophe before any text that a spreadsheet would run as a formula."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([-=+@\t\r])", "'$1"))


def write_table(parts: Iterable[pl.DataFrame], output: Output) -> None:
    """One part is in memory at a time."""
    check_table_name(output)
    with output.open() as file:
        if output.path.suffix.lower() in _PARQUET:
            _write_parquet(parts, file, None if output.is_stream else output.path.resolve().parent)
        else:
            for place, part in enumerate(parts):
                file.write(inert(part).write_csv(include_header=not place).encode())


def _write_parquet(parts: Iterable[pl.DataFrame], file: BinaryIO, beside: Path | None) -> None:
    with TemporaryDirectory(prefix=".driveprint-", dir=beside) as folder:
        pieces, joined = [], Path(folder, "joined")
        try:
            for place, part in enumerate(parts):
                pieces.append(Path(folder, str(place)))
                part.write_parquet(pieces[-1], compression="lz4")
            pl.scan_parquet(pieces, glob=False, hive_partitioning=False).sink_parquet(joined)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from None
        with joined.open("rb") as whole:
            shutil.copyfileobj(whole, file)
