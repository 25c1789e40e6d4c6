"""Takes in labelled and enrolled trips."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ConfirmedTrip, Label
from driveprint.apps.state.cues import columns_of
from driveprint.apps.state.extractor import NO_SPEED, PACE, Rows, driven
from driveprint.apps.state.habits import HabitSums
from driveprint.apps.state.model import EVERYONE, STATES, Classifier, Expert, State, StateModel

LEAST_S = 60
"""Of labelled driving, for a state to be learned."""
UNLABELLED = -1
_PACE_STEP = 250
"""In cm/s."""
_FAMILIAR_AFTER_S = 10


class Teacher(Protocol):
    """One way from labelled seconds to experts. The order of the seconds must not matter."""

    @property
    def seen_mask(self) -> int | None:
        """As in `Classifier`."""

    def add(self, driver: str, state: State, rows: Rows) -> None: ...

    def experts(self, states: Sequence[State]) -> dict[str, dict[int, Expert]]: ...


def labelled_states(labels: Sequence[Label], seconds: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each second's place in `STATES`, or `UNLABELLED`."""
    states = np.full(len(seconds), UNLABELLED)
    for label in labels:
        if label.value in STATES:
            states[label.covers(seconds)] = STATES.index(label.value)
    return states


class StateLearner:
    def __init__(self, sources: tuple[str, ...], teacher: Teacher | None) -> None:
        self._sources = sources
        self._teacher = teacher
        self._seconds: Counter[State] = Counter()
        self._paces: Counter[int] = Counter()
        self._habits: dict[tuple[str, str], HabitSums] = defaultdict(HabitSums)

    def add(self, confirmed: ConfirmedTrip[Rows]) -> None:
        trip, features = confirmed.info, confirmed.summary
        kept = driven(features)
        rows = features[kept]
        states = labelled_states(confirmed.labels, np.arange(len(features))[kept])
        if trip.driver is not None:
            usual = rows[np.isin(states, (UNLABELLED, STATES.index("normal")))]
            for driver in (trip.driver, EVERYONE):
                self._habits[trip.vehicle, driver].add(trip, usual)
        if self._teacher is None:
            return
        for place, state in enumerate(STATES):
            if len(own := rows[states == place]):
                self._teacher.add(trip.driver or EVERYONE, state, own)
                self._seconds[state] += len(own)
                paces = own[own[:, PACE] != NO_SPEED, PACE]
                self._paces.update((paces // _PACE_STEP).tolist())

    def model(self) -> StateModel | None:
        model = StateModel(self._classifier(), {})
        for (vehicle, driver), sums in sorted(self._habits.items()):
            model.habits.setdefault(vehicle, {})[driver] = sums.limits()
        return model if model.classifier or model.habits else None

    def _classifier(self) -> Classifier | None:
        states = tuple(state for state in STATES if self._seconds[state] >= LEAST_S)
        if self._teacher is None or "normal" not in states or len(states) < 2:
            return None
        familiar = (step for step, seconds in self._paces.items() if seconds >= _FAMILIAR_AFTER_S)
        return Classifier(
            self._sources,
            columns_of(self._sources),
            states,
            min(familiar, default=0) * _PACE_STEP,
            self._teacher.seen_mask,
            self._teacher.experts(states),
        )
