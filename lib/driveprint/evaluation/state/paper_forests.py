"""The paper's four models: one forest, or one for each road type, driver, or both."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.evaluation.state.accuracy import UNDECIDED
from driveprint.evaluation.state.paper_table import Indices, PaperTable
from driveprint.learning.forest_growing import paper_forest


class Variant(NamedTuple):
    title: str
    by_driver: bool
    by_road: bool


VARIANTS = {
    "generic": Variant("Generic", by_driver=False, by_road=False),
    "road_aware": Variant("Road-aware", by_driver=False, by_road=True),
    "personal": Variant("Personal", by_driver=True, by_road=False),
    "personal_by_road": Variant("Personal by road", by_driver=True, by_road=True),
}


class ForestTrial(NamedTuple):
    seconds: PaperTable
    training: NDArray[np.bool_]
    test: NDArray[np.bool_]
    variant: Variant
    trees: int
    leaf_size: int = 1

    def run(self) -> Indices:
        """A state for each tested second."""
        seconds, variant = self.seconds, self.variant
        groups = np.zeros(len(seconds.states), np.int64)
        for parts, names in (
            (variant.by_driver, seconds.drivers),
            (variant.by_road, seconds.roads),
        ):
            # A road type that nothing was learned of cannot have a model of its own.
            if parts and np.isin(names[self.test], names[self.training]).all():
                groups = groups * len(groups) + np.unique(names, return_inverse=True)[1]
        predicted = np.full(len(groups), UNDECIDED)
        for group in np.unique(groups[self.test]):
            training, test = self.training & (groups == group), self.test & (groups == group)
            if training.any():
                forest: Any = paper_forest(seconds.values.shape[1], self.trees, self.leaf_size)
                forest.fit(seconds.values[training], seconds.states[training])
                predicted[test] = forest.predict(seconds.values[test])
        return predicted[self.test]
