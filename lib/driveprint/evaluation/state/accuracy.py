"""Counting seconds that were named rightly and wrongly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.model import STATES
from driveprint.evaluation.intervals import share

UNDECIDED = len(STATES)
"""In place of a state. It counts as a wrong answer."""
ANSWERS = (*STATES, "undecided")
_DROWSY = STATES.index("drowsy")


@dataclass(frozen=True)
class Accuracy:
    accuracy: float
    interval: tuple[float, float]
    """95%, from resampling whole trips."""
    seconds: int
    by_driver: dict[str, float]
    confusion: list[list[int]]
    """A row for each true state, and a column for each of `ANSWERS`."""
    drowsy_missed: float | None
    """The share of drowsy seconds that were called something else."""
    drowsy_false: float | None
    """The share of all other seconds that were called drowsy."""


def score_seconds(
    truth: NDArray[np.int64],
    answers: NDArray[np.int64],
    trips: NDArray[np.int64],
    drivers: Sequence[str] | NDArray[np.str_],
) -> Accuracy:
    """Each argument has an entry for each tested second."""
    right, names = truth == answers, np.asarray(drivers)
    accuracy, low, high = share(np.bincount(trips, right), np.bincount(trips))
    confusion = np.zeros((len(STATES), len(ANSWERS)), np.int64)
    np.add.at(confusion, (truth, answers), 1)
    drowsy, called = truth == _DROWSY, answers == _DROWSY
    return Accuracy(
        round(accuracy, 4),
        (round(low, 4), round(high, 4)),
        len(truth),
        {name: _share(right[names == name]) or 0.0 for name in sorted(set(names.tolist()))},
        confusion.tolist(),
        _share(~called[drowsy]),
        _share(called[~drowsy]),
    )


def _share(flags: NDArray[np.bool_]) -> float | None:
    return round(float(flags.mean()), 4) if len(flags) else None


def percent(value: float | None) -> str:
    return "–" if value is None else f"{value:.1%}"
