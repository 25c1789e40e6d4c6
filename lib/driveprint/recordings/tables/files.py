"""Tables in CSV and Parquet files."""

import io

import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.mapping import Mapping
from driveprint.recordings.recording import Recording
from driveprint.recordings.streams import FilePath, open_stream, read_text, read_whole
from driveprint.recordings.tables.delimited import MAX_HEADER_CHARACTERS, read_sheet
from driveprint.recordings.tables.headers import complete_mapping
from driveprint.recordings.tables.long_format import pivot_to_wide
from driveprint.recordings.tables.reader import TableReader
from driveprint.recordings.tables.sheet import Sheet

MAX_PARQUET_CELLS = 200_000_000


def read_csv(path: FilePath, given: Mapping, builder: RecordingBuilder) -> Recording:
    with open_stream(path, builder) as stream:
        if len(stream.file.read(4 * MAX_HEADER_CHARACTERS).splitlines()[0]) > MAX_HEADER_CHARACTERS:
            raise builder.error("line 1 is too long for a table; export it as CSV")
    sheet = read_sheet(read_text(path, builder), path.name, given, builder)
    return read_table(sheet, given, builder, "csv")


def read_table(
    sheet: Sheet, given: Mapping, builder: RecordingBuilder, plain_name: str
) -> Recording:
    sheet, given = pivot_to_wide(sheet, given, builder)
    mapping = complete_mapping(sheet, given, builder)
    return TableReader(sheet, mapping, builder).read(mapping.name or plain_name)


def read_parquet(path: FilePath, given: Mapping, builder: RecordingBuilder) -> Recording:
    try:
        table = pl.scan_parquet(io.BytesIO(read_whole(path, builder)))
        flat = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        if table.select(pl.len()).collect().item() * len(flat) > MAX_PARQUET_CELLS:
            raise builder.error(f"a table may have {MAX_PARQUET_CELLS:,} cells; split it")
        cells = table.select(pl.col(name) for name in flat).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise builder.error("this Parquet file is damaged or cut off; write it again") from None
    return read_table(Sheet(cells, "", path.name), given, builder, "parquet")
