"""A column that names the driver."""

import numpy as np
import polars as pl
from numpy.typing import NDArray


def named_drivers(column: pl.Series, run_starts: NDArray[np.intp]) -> tuple[list[int], list[str]]:
    """The rows from which a name holds, and those names.

    A blank cell repeats the name above it, until the clock starts again at one of `run_starts`.
    """
    names = column.cast(pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
    # Letter case does not make a new person.
    first_spelling = pl.first("name").over(pl.col("name").str.to_lowercase())
    names = names.to_frame("name").select(first_spelling).to_series()
    runs = np.split(np.arange(len(names)), run_starts[1:])
    names = pl.concat(names.gather(run).forward_fill().backward_fill() for run in runs)
    names = names.fill_null("")
    firsts = names.ne_missing(names.shift()).arg_true()
    return firsts.to_list(), names.gather(firsts).to_list()
