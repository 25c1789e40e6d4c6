"""A table as Parquet."""

import io

import polars as pl

from driveprint.recordings.assembly import Draft
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.opening import Place, read_whole
from driveprint.recordings.recording import Recording
from driveprint.recordings.tables.files import read_table
from driveprint.recordings.tables.sheet import Sheet

MAX_PARQUET_CELLS = 200_000_000


def read_parquet(place: Place, given: Mapping, draft: Draft) -> Recording:
    try:
        table = pl.scan_parquet(io.BytesIO(read_whole(place, draft)))
        flat = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        if table.select(pl.len()).collect().item() * len(flat) > MAX_PARQUET_CELLS:
            raise draft.error(f"a table may have {MAX_PARQUET_CELLS:,} cells; split it")
        cells = table.select(pl.col(name) for name in flat).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise draft.error("this Parquet file is damaged or cut off; write it again") from None
    return read_table(Sheet.of(cells, "", place.name), given, draft, "parquet")
