"""The model of Yi et al.: random forests, one for each road type and each distinctive driver."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import columns_of
from driveprint.apps.state.extractor import ROAD, Rows
from driveprint.apps.state.learner import LEAST_S
from driveprint.apps.state.model import (
    ANY_ROAD,
    EVERYONE,
    STATES,
    Calm,
    Expert,
    ForestExpert,
    State,
)
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.similarity import Population
from driveprint.learning.forest_growing import grow_forest

_MOST_ROWS = 2000
"""Neighbouring windows are near copies, so more rows would cost much time and teach little."""
_CALM = Calm((0.1,) * len(STATES), (0.2,) * len(STATES))
"""A forest is always sure of its own training rows, which therefore cannot say what is calm."""


class ForestTeacher:
    seen_mask = None

    def __init__(self, sources: tuple[str, ...], settings: StateSettings) -> None:
        self._columns = columns_of(sources)
        self._settings = settings
        self._parts: list[tuple[str, State, Rows]] = []

    def add(self, driver: str, state: State, rows: Rows) -> None:
        self._parts.append((driver, state, rows))

    def experts(self, states: Sequence[State]) -> dict[str, dict[int, Expert]]:
        parts = [part for part in self._parts if part[1] in states]
        parts.sort(key=lambda part: (*part[:2], part[2].tobytes()))
        sizes = [len(rows) for _, _, rows in parts]
        drivers = np.repeat([driver for driver, _, _ in parts], sizes)
        labels = np.repeat([STATES.index(state) for _, state, _ in parts], sizes)
        rows = np.concatenate([rows for _, _, rows in parts])

        experts = {EVERYONE: self._by_road(rows, labels, len(states))}
        for driver in sorted(set(drivers.tolist()) - {EVERYONE}):
            own = drivers == driver
            if own.all() or not _covers(labels[own], len(states)):
                continue
            everyone = Population(rows[:, self._columns], int(own.sum()), self._settings.seed)
            if everyone.likeness(rows[own][:, self._columns]).wants_own_model:
                experts[driver] = self._by_road(rows[own], labels[own], len(states))
        return experts

    def _by_road(self, rows: Rows, labels: NDArray[np.int64], states: int) -> dict[int, Expert]:
        experts = {ANY_ROAD: self._grow(rows, labels)}
        for road in np.unique(rows[:, ROAD]).tolist():
            on_it = rows[:, ROAD] == road
            if not on_it.all() and _covers(labels[on_it], states):
                experts[road] = self._grow(rows[on_it], labels[on_it])
        return experts

    def _grow(self, rows: Rows, labels: NDArray[np.int64]) -> Expert:
        stride = -(-len(rows) // _MOST_ROWS)
        inputs, chosen = rows[::stride, self._columns], self._settings
        forest = grow_forest(inputs, labels[::stride], len(STATES), chosen.trees, chosen.seed)
        return ForestExpert(forest, _CALM)


def _covers(labels: NDArray[np.int64], states: int) -> bool:
    """A forest that never saw a state could never name it."""
    return int((np.bincount(labels) >= LEAST_S).sum()) == states
