"""Cells as numbers: with either decimal mark, with a unit after them, or as a coordinate."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.questions import Question
from driveprint.recordings.units import is_unit, squash

_WORDS = {
    **dict.fromkeys(("true", "on", "yes"), "1"),
    **dict.fromkeys(("false", "off", "no"), "0"),
}
_GEAR_LETTERS = {"p": "0", "n": "0", "r": "-1"}
_BLANKS = ["", "-", "--", "na", "n/a", "#n/a", "nan", "null", "\\n", "none", "nodata", "∞", "-∞"]
_THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}(\{0}\d{{3}})+(\{1}\d*)?$"
_WITH_UNIT = r"^([-+]?[\d.,]*\d)([a-zа-я%°/][^\d.,]*2?)$"  # noqa: RUF001  Units may be Cyrillic.
# 51.5, -0.12, 51.5N, and degrees and minutes as in 51 30.0.
_COORDINATE = r"^\s*(-?)(\d+(?:\.\d+)?)°?(?:\s*(\d+(?:\.\d+)?)'?)?\s*([NSEW]?)\s*$"


@dataclass(frozen=True)
class Column:
    numbers: pl.Series
    """Null for a cell that is blank or no number."""
    values: Floats
    unit: str | None = None
    """What its cells have after their numbers, as in 33km/h."""
    unreadable: int = 0

    @property
    def is_number(self) -> NDArray[np.bool_]:
        """Unlike in `values`, a cell that says NaN differs from a blank here."""
        return self.numbers.is_not_null().to_numpy()


class CellNumbers:
    """Reads the columns of one table. They share a decimal mark, so the `wanted` ones tell it."""

    def __init__(self, cells: pl.DataFrame, wanted: Iterable[str], decimal: str | None) -> None:
        self._cells, self._decimal = cells, decimal
        self._plain = {header: _plain_numbers(cells.get_column(header)) for header in wanted}
        self._columns: dict[tuple[str, bool], Column] = {}
        self.question: Question | None = None
        odd = [cells[header] for header, numbers in self._plain.items() if numbers is None]
        if not decimal and any(column.cast(str).str.contains(r"\d,\d").any() for column in odd):
            self._decimal = self._find_decimal_mark()

    def read(self, header: str, *, is_gear: bool = False) -> Column:
        if (header, is_gear) not in self._columns:
            cells = self._cells.get_column(header)
            plain = self._plain[header] if header in self._plain else _plain_numbers(cells)
            is_final = plain is not None and (self._decimal != "," or cells.dtype != pl.String)
            self._columns[header, is_gear] = (
                Column(plain, plain.to_numpy())
                if plain is not None and is_final
                else self._parsed(cells, _WORDS | _GEAR_LETTERS if is_gear else _WORDS)
            )
        return self._columns[header, is_gear]

    def degrees(self, header: str) -> Floats:
        """A latitude or a longitude. South and west are negative."""
        if (plain := _plain_numbers(self._cells[header])) is not None:
            return plain.to_numpy()
        text = self._cells[header].cast(str).str.replace(",", ".", literal=True)
        minus, whole, minutes, side = text.str.extract_groups(_COORDINATE).struct.unnest()
        size = whole.cast(float, strict=False) + minutes.cast(float, strict=False).fill_null(0) / 60
        is_negative = ((minus == "-") | side.is_in(["S", "W"])).fill_null(False).to_numpy()
        return np.where(is_negative, -size.to_numpy(), size.to_numpy())

    def _parsed(self, cells: pl.Series, words: dict[str, str]) -> Column:
        text, unit = _without_unit(_tidy(cells).replace(words))
        decimal, grouping = (",", ".") if self._decimal == "," else (".", ",")
        grouped = text.str.contains(_THOUSANDS.format(grouping, decimal)).fill_null(False)
        ungrouped = text.str.replace_all(grouping, "", literal=True).zip_with(grouped, text)
        numbers = ungrouped.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        unreadable = numbers.is_null() & ~text.fill_null("").is_in(_BLANKS)
        return Column(numbers, numbers.to_numpy(), unit, int(unreadable.sum()))

    def _find_decimal_mark(self) -> str:
        columns = [self._cells[h] for h in self._plain if self._cells[h].dtype == pl.String]
        cells = pl.concat([_without_unit(_tidy(column))[0].rename("") for column in columns])
        proofs = {}
        for decimal, grouping in (",.", ".,"):
            has_fraction = cells.str.contains(rf"^[-+]?[\d{grouping}]*\{decimal}\d+(e[-+]?\d+)?$")
            could_group = cells.str.contains(_THOUSANDS.format(decimal, grouping))
            proofs[decimal] = int((has_fraction & ~could_group).sum())
        doubtful = cells.filter(cells.str.contains(_THOUSANDS.format(",", ".")))
        if len(doubtful) and not any(proofs.values()):
            problem = f"the comma in {doubtful[0]!r} may mark decimals or thousands"
            self.question = Question(problem, "decimal", ".", [","])
        return "," if proofs[","] > proofs["."] else "."


def _plain_numbers(column: pl.Series) -> pl.Series | None:
    """The column as numbers if each cell is a plain number or a blank, which is the usual case."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    text = column if column.dtype == pl.String else column.cast(pl.String, strict=False)
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    if any(" " in cell for cell in text.head(3) if cell):
        numbers = text.str.strip_chars().cast(pl.Float64, strict=False)
    others = text.filter(numbers.is_null()).unique().head(len(_BLANKS))
    is_plain = all((cell or "").strip().lower() in _BLANKS for cell in others)
    return numbers if is_plain and len(others) < len(_BLANKS) else None


def _tidy(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String, strict=False).str.normalize("NFKC").str.to_lowercase()
    text = text.str.replace("[−–]", "-").str.replace_all(r"""[\s'\u2019"]""", "")
    # Spreadsheets may write a negative number as (1.5) or 1.5-.
    return text.str.replace(r"^\(([\d.,]+)\)$|^([\d.,]+)-$", "-${1}${2}")


def _without_unit(text: pl.Series) -> tuple[pl.Series, str | None]:
    """The cells without their commonest unit, and that unit. Cells in another stay unreadable."""
    units = text.str.extract(_WITH_UNIT, 2).drop_nulls()
    unit = units.mode().sort()[0] if len(units) else ""
    if not squash(unit) or not is_unit(unit):
        return text, None
    return text.str.strip_suffix(unit), unit
