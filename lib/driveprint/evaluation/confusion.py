"""A confusion matrix as a chart."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_UPRIGHT_LETTERS = 4


def draw_confusion(
    axes: "Axes", counts: ArrayLike, truths: Sequence[str], answers: Sequence[str], cell: str
) -> None:
    """A row for each truth. `cell` formats a `share` of the row and its `count`."""
    table = np.asarray(counts)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(table):
        share, count = shares[row, column], table[row, column]
        text, colour = cell.format(share=share, count=count), "white" if share > 0.55 else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", c=colour, size=8)
    slant = 30 if max(map(len, answers)) > _UPRIGHT_LETTERS else 0
    axes.set_xticks(np.arange(len(answers)) + 0.5, answers, size=8, rotation=slant)
    axes.set_yticks(np.arange(len(truths)) + 0.5, truths, size=8)
    axes.set_ylim(len(truths), 0)
    axes.grid(False)
