"""The model of Yi et al.: random forests, one for each road type and each distinctive driver."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state.cues import columns_of
from driveprint.apps.state.extractor import ROAD
from driveprint.apps.state.model import (
    ANY_ROAD,
    EVERYONE,
    STATES,
    ForestSubmodel,
    State,
    Submodel,
    Submodels,
)
from driveprint.apps.state.settings import StateSettings
from driveprint.apps.state.similarity import Population
from driveprint.apps.state.sources import LEAST_S
from driveprint.apps.state.training_set import Sample
from driveprint.learning.forest_growing import grow_forest

_MOST_ROWS = 2000
"""Neighbouring windows are near copies, so more rows would cost much time and teach little."""


def fit_forests(
    samples: Sequence[Sample],
    states: Sequence[State],
    sources: Sequence[str],
    settings: StateSettings,
) -> Submodels:
    """Forests for everyone, and for each driver who has labelled every state and is distinctive."""
    ordered = sorted(samples, key=lambda s: (s.driver, s.state, s.rows.tobytes(), s.seconds))
    sizes = [sample.seconds for sample in ordered]
    drivers = np.repeat([sample.driver for sample in ordered], sizes)
    labels = np.repeat([STATES.index(sample.state) for sample in ordered], sizes)
    rows = np.concatenate([np.repeat(s.rows, s.seconds_per_row, axis=0) for s in ordered])
    inputs, roads = rows[:, columns_of(sources)], rows[:, ROAD]

    def has_every_state(chosen: NDArray[np.bool_]) -> bool:
        return int((np.bincount(labels[chosen]) >= LEAST_S).sum()) == len(states)

    def grow(chosen: NDArray[np.bool_]) -> Submodel:
        kept = np.flatnonzero(chosen)[:: -(-int(chosen.sum()) // _MOST_ROWS)]
        forest = grow_forest(inputs[kept], labels[kept], len(STATES), settings.trees, settings.seed)
        return ForestSubmodel(forest)

    def grow_by_road(chosen: NDArray[np.bool_]) -> dict[int, Submodel]:
        forests = {ANY_ROAD: grow(chosen)}
        for road in np.unique(roads[chosen]).tolist():
            on_it = chosen & (roads == road)
            if on_it.sum() < chosen.sum() and has_every_state(on_it):
                forests[road] = grow(on_it)
        return forests

    submodels = {EVERYONE: grow_by_road(np.ones(len(rows), np.bool_))}
    for driver in sorted(set(drivers.tolist()) - {EVERYONE}):
        own = drivers == driver
        if not own.all() and has_every_state(own):
            everyone = Population(inputs, int(own.sum()), settings.seed)
            if everyone.compare(inputs[own]).wants_own_model:
                submodels[driver] = grow_by_road(own)
    return submodels
