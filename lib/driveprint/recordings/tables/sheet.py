"""A table's cells with what surrounds them, from whichever kind of file."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import polars as pl

from driveprint.recordings.mapping import Mapping


@dataclass(frozen=True)
class Sheet:
    cells: pl.DataFrame
    """Columns of text, or of numbers, times and booleans."""
    title: str
    """The lines above the header."""
    file_name: str
    preset: Mapping | None = None
    """From a reader that knows the format, and so the columns that it made."""
    clock_zero: datetime | None = None
    """When the time column read zero, if that reader knows."""

    @cached_property
    def headers(self) -> tuple[str, ...]:
        return tuple(self.cells.columns)
