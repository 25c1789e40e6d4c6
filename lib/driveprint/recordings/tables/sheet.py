"""Named columns, from whichever kind of file."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.recordings.assembly import Draft

if TYPE_CHECKING:
    import polars as pl


class Numbers(Protocol):
    def read(self, header: str, *, is_gear: bool = False) -> tuple[Floats, NDArray[np.bool_]]:
        """A column's values, and which of its cells hold a number. The others give NaN."""


@dataclass(frozen=True)
class _PlainNumbers:
    columns: dict[str, Floats]

    def read(self, header: str, *, is_gear: bool = False) -> tuple[Floats, NDArray[np.bool_]]:
        return self.columns[header], np.ones(len(self.columns[header]), bool)


@dataclass(frozen=True)
class Sheet:
    """Importing polars takes longer than the rest of a short command, so it waits for text."""

    headers: list[str]
    read_cells: Callable[[], "pl.DataFrame"]
    title: str
    """The lines above the header."""
    file_name: str
    plain: dict[str, Floats] = field(default_factory=dict)
    """The columns of a short table that holds a plain number in every cell."""

    @classmethod
    def of(cls, cells: "pl.DataFrame", title: str, file_name: str) -> "Sheet":
        return cls(cells.columns, lambda: cells, title, file_name)

    @cached_property
    def cells(self) -> "pl.DataFrame":
        return self.read_cells()

    def filled(self, header: str) -> NDArray[np.bool_]:
        if self.plain:
            return np.ones(len(self.plain[header]), bool)
        return self.cells[header].is_not_null().to_numpy()

    def numbers(self, wanted: list[str], decimal: str | None, draft: Draft) -> Numbers:
        """Unless `decimal` gives the decimal mark, the `wanted` columns tell it."""
        if self.plain:
            return _PlainNumbers(self.plain)
        from driveprint.recordings.tables.numbers import CellNumbers

        return CellNumbers(self.cells, wanted, decimal, draft)
