"""A chart over time, as plain SVG and HTML, so that it fits any screen and needs no script."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise

import numpy as np

from driveprint.words import clock

_SIDE = 1000
"""The drawing's width and height in its own units. The browser stretches it."""
_TIME_STEPS_S = (5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
_MOST_TIME_TICKS, _MOST_VALUE_TICKS = 8, 4


@dataclass(frozen=True)
class Curve:
    label: str
    colour: str
    cells: Mapping[int, float]
    """The value in each cell of time that has one; at least one has."""
    dashed: bool = False


@dataclass(frozen=True)
class Ribbon:
    label: str
    colours: Mapping[str, str]
    cells: Mapping[int, str]
    """One of the keys of `colours` for each cell of time that has one."""


@dataclass(frozen=True)
class Timeline:
    """Cell k begins k × `cell_s` after `start_s`. `unit` names the lines' axis."""

    start_s: float
    duration_s: float
    cell_s: float
    unit: str = ""
    lines: Sequence[Curve] = ()
    ribbons: Sequence[Ribbon] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.lines or self.ribbons)

    @cached_property
    def _levels(self) -> list[float]:
        """Round values that enclose zero and every line."""
        low = min([0, *(min(line.cells.values()) for line in self.lines)])
        high = max([0, *(max(line.cells.values()) for line in self.lines)])
        rough = ((high - low) or 1) / _MOST_VALUE_TICKS
        decade = 10 ** math.floor(math.log10(rough))
        step = next(m * decade for m in (1, 2, 2.5, 5, 10) if m * decade >= rough)
        first = math.floor(low / step)
        return [k * step for k in range(first, max(math.ceil(high / step), first + 1) + 1)]

    def value_ticks(self) -> list[str]:
        """From the top down, evenly spaced."""
        return [f"{level:g}".replace("-", "−") for level in reversed(self._levels)]

    def time_ticks(self) -> list[tuple[float, str]]:
        """Each with its place, in percent of the width."""
        rough = self.duration_s / _MOST_TIME_TICKS
        step = next((s for s in _TIME_STEPS_S if s >= rough), math.ceil(rough / 3600) * 3600)
        first = math.ceil(self.start_s / step) * step
        times = range(first, int(self.start_s + self.duration_s) + 1, step)
        return [(round(100 * (t - self.start_s) / self.duration_s, 2), clock(t)) for t in times]

    @property
    def time_unit(self) -> str:
        return "h:min:s" if self.start_s + self.duration_s >= 3600 else "min:s"

    def path(self, line: Curve) -> str:
        """The line breaks where cells are missing."""
        top, scale = self._levels[-1], _SIDE / (self._levels[-1] - self._levels[0])
        cells = np.fromiter(line.cells, np.int64)
        order = cells.argsort()
        cells, values = cells[order], np.fromiter(line.cells.values(), float)[order]
        xs, ys = np.minimum((cells + 0.5) * self._cell_width, _SIDE), (top - values) * scale
        points = np.column_stack((xs, ys)).round().astype(np.int64).ravel().tolist()
        ends = [0, *(np.flatnonzero(np.diff(cells) > 1) + 1).tolist(), len(cells)]
        # The step of no length at a run's end makes a lone point show.
        runs = ("M%d %d" + "L%d %d" * (end - start - 1) + "h0" for start, end in pairwise(ends))
        return "".join(runs) % tuple(points)

    def stretches(self, ribbon: Ribbon) -> dict[str, str]:
        """For each value on the ribbon, the path that covers its cells."""
        paths: dict[str, str] = {}
        width, cells = self._cell_width, enumerate(sorted(ribbon.cells.items()))
        runs = groupby(cells, lambda placed: (placed[1][0] - placed[0], placed[1][1]))
        for (_, value), run in runs:
            covered = [cell for _, (cell, _) in run]
            left, right = covered[0] * width, (covered[-1] + 1) * width
            paths[value] = paths.get(value, "") + f"M{left:.1f} 0H{right:.1f}V1H{left:.1f}z"
        return paths

    @property
    def _cell_width(self) -> float:
        return _SIDE * self.cell_s / self.duration_s
