"""A table's cells with what surrounds them, from whichever kind of file."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame
    title: str
    """The lines above the header."""
    file_name: str

    @cached_property
    def headers(self) -> list[str]:
        return self.cells.columns

    def filled(self, header: str) -> NDArray[np.bool_]:
        return self.cells[header].is_not_null().to_numpy()
