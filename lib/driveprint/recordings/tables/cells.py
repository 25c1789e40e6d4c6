"""The rows of delimited text, split into cells."""

from collections.abc import Sequence

import polars as pl

from driveprint.recordings.assembly import Draft


def text_cells(
    sections: Sequence[tuple[list[str], str]], separator: str, draft: Draft
) -> pl.DataFrame:
    """Each section has its own headers, and then its rows."""
    parts = [_parse(rows, separator, headers, draft) for headers, rows in sections]
    return pl.concat(parts, how="diagonal")


def _parse(body: str, separator: str, headers: list[str], draft: Draft) -> pl.DataFrame:
    # One column more than the header has catches the rows whose cells have slipped.
    numbered = separator.join(map(str, range(len(headers) + 1)))
    try:
        cells = pl.read_csv(
            f"{numbered}\n{body}\n".encode(),
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        raise draft.error("a quotation mark is never closed; mend or remove it") from None
    surplus = cells.drop_in_place(str(len(headers)))
    if surplus.null_count() < len(surplus):
        slipped = surplus.str.strip_chars().fill_null("") != ""
        if slipped.sum() > len(slipped) / 2:
            raise draft.error("the rows have more cells than the header; name every column")
        draft.skipped["more cells than headers"] += int(slipped.sum())
        cells = cells.filter(~slipped)
    cells.columns = headers
    return cells
