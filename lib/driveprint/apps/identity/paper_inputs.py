"""Which of the paper's features feed its network, and how they become 10-bit inputs."""

from collections.abc import Collection, Iterable, Sequence

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import Floats
from driveprint.features import paper
from driveprint.learning.fixed_point import quantize_inputs
from driveprint.learning.normal_equations import NormalEquations
from driveprint.signals import STANDSTILL_SPEED

WORD_BITS = 10
INPUTS = 8
SIGNALS = (*paper.SIGNALS, "brake", "throttle")
"""The last two are what ordinary cars offer in place of the paper's two pedal pressures."""
FEATURES = tuple(paper.feature_names(SIGNALS))

_SPAN_PERCENTILES = (1, 99)
_MOSTLY_PRESENT = 0.8


def signal_of(feature: str) -> str:
    return feature.rpartition("_")[0]


def features_among(signals: Collection[str]) -> list[str]:
    return [feature for feature in FEATURES if signal_of(feature) in signals]


def signals_for(features: Iterable[str]) -> list[str]:
    """With the speed, which tells a parked car."""
    needed = {"speed", *map(signal_of, features)}
    return [name for name in SIGNALS if name in needed]


class WindowReader:
    """Picks `features` out of the rows of a `PaperExtractor` of `extracted` signals."""

    def __init__(self, extracted: Sequence[str], features: Sequence[str]) -> None:
        names = paper.feature_names(extracted)
        self._columns = [names.index(feature) for feature in features]
        self._speed_column = names.index("speed_mean")

    def read(self, rows: Floats) -> Floats:
        """All NaN for a window in which the car stood."""
        moving = rows[:, self._speed_column, None] > STANDSTILL_SPEED
        return np.where(moving, rows[:, self._columns], np.nan)


def complete(windows: Floats) -> NDArray[np.bool_]:
    """The rows that lack no feature."""
    return np.asarray(~np.isnan(windows).any(axis=1))


def mostly_present(people: Iterable[Floats]) -> NDArray[np.intp]:
    """The columns that nearly all of each person's driving has. The gap often is not one."""
    known = (~np.isnan(windows) for windows in people)
    enough = [own.sum(axis=0) >= _MOSTLY_PRESENT * own.any(axis=1).sum() for own in known]
    return np.flatnonzero(np.all(enough, axis=0))


class InputScales(msgspec.Struct, frozen=True, eq=False):
    """Brings each feature's usual span to the fractions from -1 to 1."""

    centres: Floats
    half_spans: Floats

    @classmethod
    def spanning(cls, windows: Floats) -> "InputScales":
        low, high = np.percentile(windows, _SPAN_PERCENTILES, axis=0)
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, np.inf))

    def inputs(self, windows: Floats) -> NDArray[np.int16]:
        return quantize_inputs((windows - self.centres) / self.half_spans, WORD_BITS - 1, WORD_BITS)


def most_discriminating(people: Sequence[Floats], count: int = INPUTS) -> list[int]:
    """The columns that set people apart, by forward selection on Wilks' lambda.

    It takes milliseconds, and so stands in for the paper's search until `optimize` has been run.
    """
    scales, width = InputScales.spanning(np.concatenate(people)), people[0].shape[1]
    means, within = [], np.eye(width)  # The rounding's variance keeps a constant column harmless.
    for windows in people:
        sums = NormalEquations.empty(width)
        sums.add(scales.inputs(windows))
        means.append(sums.feature_sums / sums.count)
        within += (sums.gram / sums.count - np.outer(means[-1], means[-1])) / len(people)
    total = within + np.cov(means, rowvar=False, bias=True)
    chosen: list[int] = []

    def separation(column: int) -> float:
        square = np.ix_([*chosen, column], [*chosen, column])
        return float(np.linalg.slogdet(total[square])[1] - np.linalg.slogdet(within[square])[1])

    while len(chosen) < min(count, width):
        chosen.append(max((c for c in range(width) if c not in chosen), key=separation))
    return sorted(chosen)
