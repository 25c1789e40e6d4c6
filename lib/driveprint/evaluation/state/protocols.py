"""Four ways to split labelled seconds into a training set and a test set."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.training_set import labelled_states
from driveprint.training.labelled_trips import LabelledTrip

FOLDS = 5
GUARD_S = 60


class Excerpt(NamedTuple):
    """A model sees one trip's samples from `start_s` to `stop_s`, and no others."""

    trip: int
    start_s: int
    stop_s: int
    chosen: NDArray[np.bool_]
    """For each second of the whole trip, whether it is learned from or tested on."""


class StateFold(NamedTuple):
    training: list[Excerpt]
    test: list[Excerpt]


def true_states(item: LabelledTrip) -> NDArray[np.int64]:
    return labelled_states(item.labels, np.array(item.trip.signals.ticks(1)))


def _length_s(item: LabelledTrip) -> int:
    return len(item.trip.signals.ticks(1))


def _shuffled(trips: Sequence[LabelledTrip]) -> Iterator[StateFold]:
    random = np.random.default_rng(0)
    drawn = [random.permutation(_length_s(item)) % FOLDS for item in trips]
    for fold in range(FOLDS):
        yield StateFold(
            [Excerpt(trip, 0, len(own), own != fold) for trip, own in enumerate(drawn)],
            [Excerpt(trip, 0, len(own), own == fold) for trip, own in enumerate(drawn)],
        )


def _blocked(trips: Sequence[LabelledTrip]) -> Iterator[StateFold]:
    """Features reach back further than the guard, so the trips are really cut.

    The guard before a tested stretch only fills the test's windows, and the one after it only the
    training's. No sample is on both sides.
    """
    for fold in range(FOLDS):
        parts = StateFold([], [])
        for trip, length in enumerate(map(_length_s, trips)):
            seconds = np.arange(length)
            start, stop = length * fold // FOLDS, length * (fold + 1) // FOLDS
            early = max(start - GUARD_S, 0)
            parts.test.append(Excerpt(trip, early, stop, (start <= seconds) & (seconds < stop)))
            sides = (
                Excerpt(trip, 0, early, seconds < early),
                Excerpt(trip, stop, length, seconds >= stop + GUARD_S),
            )
            parts.training.extend(side for side in sides if side.chosen.any())
        yield parts


def _leaving_out(
    trips: Sequence[LabelledTrip], groups: Sequence[str | None]
) -> Iterator[StateFold]:
    """Nothing unless every trip has a group, and there are at least two."""
    if not all(groups) or len(set(groups)) < 2:
        return
    lengths = enumerate(map(_length_s, trips))
    whole = [Excerpt(trip, 0, length, np.ones(length, np.bool_)) for trip, length in lengths]
    for left_out in dict.fromkeys(groups):
        yield StateFold(
            [part for part in whole if groups[part.trip] != left_out],
            [part for part in whole if groups[part.trip] == left_out],
        )


class Protocol(NamedTuple):
    title: str
    method: str
    folds: Callable[[Sequence[LabelledTrip]], Iterator[StateFold]]
    needs: str = ""
    knows_drivers: bool = True


PROTOCOLS = {
    "new_driver": Protocol(
        "New driver",
        "Each driver in turn is left out and tested on.",
        lambda trips: _leaving_out(trips, [item.person.casefold() for item in trips]),
        needs="at least two drivers, and a driver or a folder for each recording",
        knows_drivers=False,
    ),
    "other_road": Protocol(
        "Other road type",
        "Each road type in turn is left out and tested on.",
        lambda trips: _leaving_out(trips, [item.road for item in trips]),
        needs="at least two road types, and one for each recording in the column road",
    ),
    "blocked": Protocol(
        "Blocked",
        f"Each trip is cut into {FOLDS} stretches, with {GUARD_S} s left out on each side of the "
        "tested one. Models know the drivers, and other stretches of the same trips.",
        _blocked,
    ),
    "shuffled": Protocol(
        "Shuffled (leaks)",
        f"The paper's protocol: seconds are dealt into {FOLDS} folds at random. Each tested second "
        "has near copies among those learned from, so these figures hold for no new trip.",
        _shuffled,
    ),
}
