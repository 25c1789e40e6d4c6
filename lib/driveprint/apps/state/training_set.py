"""What the state app keeps of a confirmed trip, and the samples that its fitters learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Label
from driveprint.apps.state.extractor import Rows, driven
from driveprint.apps.state.model import STATES, State
from driveprint.apps.state.unusual import Moments, habit_moments
from driveprint.recordings.trip import TripInfo

UNLABELLED = -1
_MOST_ROWS = 400
"""Of one state in one trip. Rows are means over 30 s or more, so neighbours are near copies."""


class TrainingSummary(msgspec.Struct, frozen=True, eq=False):
    habits: Moments
    """Over the driving that is normal or unlabelled."""
    samples: dict[State, tuple[Rows, int]]
    """For each labelled state, every nth row, and that n."""


class Sample(NamedTuple):
    """Evenly spaced rows of one state in one trip."""

    driver: str
    state: State
    rows: Rows
    seconds_per_row: int
    sources: frozenset[str]
    """Which of the model's sources the trip records."""

    @property
    def seconds(self) -> int:
        return len(self.rows) * self.seconds_per_row


def labelled_states(labels: Sequence[Label], seconds: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each second's place in `STATES`, or `UNLABELLED`."""
    states = np.full(len(seconds), UNLABELLED)
    for label in labels:
        if label.value in STATES:
            states[label.covers(seconds)] = STATES.index(label.value)
    return states


def summarize_for_training(
    trip: TripInfo, labels: Sequence[Label], features: Rows
) -> TrainingSummary:
    kept = driven(features)
    rows, states = features[kept], labelled_states(labels, np.flatnonzero(kept))
    samples = {}
    for place, state in enumerate(STATES):
        if len(own := rows[states == place]):
            stride = -(-len(own) // _MOST_ROWS)
            samples[state] = own[::stride], stride
    usual = rows[np.isin(states, (UNLABELLED, STATES.index("normal")))]
    return TrainingSummary(habit_moments(trip, usual), samples)
