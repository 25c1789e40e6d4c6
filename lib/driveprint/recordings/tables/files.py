"""Tables in files of delimited text, Parquet and spreadsheets."""

import csv
import io
from typing import Any

import polars as pl

from driveprint.recordings.builder import RecordingBuilder
from driveprint.recordings.streams import MAX_BYTES
from driveprint.recordings.tables.headers import match_header
from driveprint.recordings.tables.sheet import Sheet

MAX_PARQUET_CELLS = 200_000_000


def parquet_sheet(content: bytes, file_name: str, builder: RecordingBuilder) -> Sheet:
    try:
        table = pl.scan_parquet(io.BytesIO(content))
        flat = [name for name, kind in table.collect_schema().items() if not kind.is_nested()]
        if table.select(pl.len()).collect().item() * len(flat) > MAX_PARQUET_CELLS:
            raise builder.error(f"a table may have {MAX_PARQUET_CELLS:,} cells; split it")
        cells = table.select(pl.col(name) for name in flat).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        raise builder.error("this Parquet file is damaged or cut off; write it again") from None
    return Sheet(cells, "", file_name)


def workbook_texts(content: bytes, builder: RecordingBuilder) -> dict[str, str]:
    """Each sheet of an Excel or OpenDocument workbook as CSV, so that it reads as its CSV would."""
    from python_calamine import CalamineError, CalamineWorkbook

    texts = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in workbook.sheet_names:
            text = io.StringIO()
            writer = csv.writer(text, lineterminator="\n")
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            for row in sheet.iter_rows() if sheet.height else ():
                writer.writerow(map(_cell_text, row))
                if text.tell() > MAX_BYTES:
                    raise builder.error(f"its sheet {name!r} is too large; split it")
            texts[name] = text.getvalue()
    except (CalamineError, ValueError, OverflowError) as error:
        raise builder.error(
            f"this is no workbook that can be read ({error}); save it as CSV"
        ) from None
    return {name: text for name, text in texts.items() if text.strip()}


def main_sheet(texts: dict[str, str], builder: RecordingBuilder) -> str:
    """The text of the first sheet that names the most signals, with a warning of any equals."""
    if not texts:
        raise builder.error("the workbook is empty; check the export")
    known = {
        name: len(
            {
                m.signal
                for cell in text[:20_000].replace("\n", ",").split(",")
                if (m := match_header(cell))
            }
        )
        for name, text in texts.items()
    }
    first, *others = [name for name in texts if known[name] == max(known.values())]
    if others and known[first]:
        builder.warnings.append(
            f"only its sheet {first!r} was read; save {', '.join(map(repr, others))} by themselves"
        )
    return texts[first]


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e19:
        return str(int(cell))
    return " ".join(str(cell).splitlines())
