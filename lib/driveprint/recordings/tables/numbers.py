"""Cells as numbers, with either decimal mark."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.builder import RecordingBuilder

_WORDS = {
    **dict.fromkeys(("true", "on", "yes"), "1"),
    **dict.fromkeys(("false", "off", "no"), "0"),
}
_GEAR_LETTERS = {"p": "0", "n": "0", "r": "-1"}
_BLANKS = ["", "-", "--", "na", "n/a", "#n/a", "nan", "null", "none", "∞", "-∞"]
_THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"


class CellNumbers:
    """Reads the columns of one table. They share a decimal mark, so each helps to tell it."""

    def __init__(
        self, cells: pl.DataFrame, wanted: list[str], decimal: str | None, builder: RecordingBuilder
    ) -> None:
        self._cells = cells
        self._columns = columns = [cells[name] for name in wanted if cells[name].dtype == pl.String]
        self._builder = builder
        self._decimal = decimal
        if not decimal and any(c.str.contains(",", literal=True).any() for c in columns):
            self._decimal = self._find_decimal_mark()

    def read(self, header: str, *, is_gear: bool = False) -> tuple[Floats, NDArray[np.bool_]]:
        numbers = self._numbers(self._cells[header], is_gear=is_gear)
        return numbers.to_numpy(), numbers.is_not_null().to_numpy()

    def _numbers(self, column: pl.Series, *, is_gear: bool) -> pl.Series:
        """Null for a cell that is blank or no number."""
        if column.dtype.is_numeric() or column.dtype == pl.Boolean:
            return column.cast(pl.Float64)
        column = column.cast(pl.String, strict=False)
        values = column.cast(pl.Float64, strict=False)
        if self._decimal or values.null_count() > column.null_count():
            text = self._tidy(column).replace(_WORDS | _GEAR_LETTERS if is_gear else _WORDS)
            values = self._with_decimal_point(text).cast(pl.Float64, strict=False)
            unread = values.is_null() & ~text.fill_null("").is_in(_BLANKS)
            self._builder.skipped[f"no number in {column.name}"] += int(unread.sum())
        return values

    @staticmethod
    def _tidy(column: pl.Series) -> pl.Series:
        text = column.str.normalize("NFKC").str.to_lowercase().str.replace("−", "-", literal=True)
        return text.str.replace_all(r"""[\s'\u2019"]|%$""", "")

    def _with_decimal_point(self, text: pl.Series) -> pl.Series:
        decimal, grouping = (",", ".") if self._decimal == "," else (".", ",")
        grouped = text.str.contains(_THOUSANDS.format(grouping, decimal)).fill_null(False)
        ungrouped = text.str.replace_all(grouping, "", literal=True).zip_with(grouped, text)
        return ungrouped.str.replace(",", ".", literal=True)

    def _find_decimal_mark(self) -> str:
        cells = self._tidy(pl.concat([column.rename("") for column in self._columns]))
        proofs = {}
        for decimal, grouping in (",.", ".,"):
            has_fraction = cells.str.contains(rf"^[-+]?[\d{grouping}]*\{decimal}\d+(e[-+]?\d+)?$")
            could_group = cells.str.contains(_THOUSANDS.format(decimal, grouping))
            proofs[decimal] = int((has_fraction & ~could_group).sum())
        doubtful = cells.filter(cells.str.contains(_THOUSANDS.format(",", ".")))
        if len(doubtful) and not any(proofs.values()):
            raise self._builder.error(
                f"the comma in {doubtful[0]!r} may mark decimals or thousands; "
                'settle it in a --mapping file with the line decimal = "," or decimal = "."'
            )
        return "," if proofs[","] > proofs["."] else "."
