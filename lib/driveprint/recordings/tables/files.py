"""A table in a file of its own: delimited text or Parquet."""

import io

import polars as pl

from driveprint.recordings.assembling import Draft
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.opening import Place, open_stream, read_text, read_whole
from driveprint.recordings.recording import Recording
from driveprint.recordings.tables.delimited import MAX_HEADER_CHARACTERS, read_sheet
from driveprint.recordings.tables.headers import Sheet, complete_mapping
from driveprint.recordings.tables.reader import Table
from driveprint.recordings.tables.readings import widened

MAX_PARQUET_CELLS = 200_000_000


def read_csv(place: Place, given: Mapping, draft: Draft) -> Recording:
    with open_stream(place, draft) as stream:
        if len(stream.file.read(4 * MAX_HEADER_CHARACTERS).splitlines()[0]) > MAX_HEADER_CHARACTERS:
            raise draft.error("line 1 is too long for a table; export it as CSV")
    return _read(read_sheet(read_text(place, draft), place.name, given, draft), given, draft, "csv")


def read_parquet(place: Place, given: Mapping, draft: Draft) -> Recording:
    try:
        table = pl.scan_parquet(io.BytesIO(read_whole(place, draft)))
        flat = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        if table.select(pl.len()).collect().item() * len(flat) > MAX_PARQUET_CELLS:
            raise draft.error(f"a table may have {MAX_PARQUET_CELLS:,} cells; split it")
        cells = table.select(pl.col(name) for name in flat).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise draft.error("this Parquet file is damaged or cut off; write it again") from None
    return _read(Sheet(cells, "", place.name), given, draft, "parquet")


def _read(sheet: Sheet, given: Mapping, draft: Draft, plain_name: str) -> Recording:
    sheet, given = widened(sheet, given, draft)
    mapping = complete_mapping(sheet, given, draft)
    return Table(sheet, mapping, draft).read(mapping.name or plain_name)
