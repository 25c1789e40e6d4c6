"""The state model, in integers."""

from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Query
from driveprint.apps.state.extractor import Rows
from driveprint.apps.state.unusual import Limits
from driveprint.learning.forest import Forest
from driveprint.learning.network import Network

State = Literal["normal", "drowsy", "aggressive"]
STATES: tuple[State, ...] = get_args(State)
EVERYONE = ""
"""In place of a driver's name, for the generic model."""
ANY_ROAD = -1

Outputs = NDArray[np.int64]
"""The core's answer to a query."""
Scores = NDArray[np.float64]
"""A row for each second and a column for each of `STATES`; near 1 for the state that is likely."""


class NormalScores(NamedTuple):
    """The mean and deviation of each state's score in normal driving, which set the alerts."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]


ASSUMED_NORMAL_SCORES = NormalScores((0.1,) * len(STATES), (0.2,) * len(STATES))
"""Where they cannot be measured. An alert then begins at a score of 0.7, and ends at 0.4."""


class ElmSubmodel(msgspec.Struct, frozen=True, eq=False, tag="elm"):
    network: Network
    direct_weights: NDArray[np.int32]
    """From the inputs straight to the outputs, which the host adds."""
    intercepts: NDArray[np.int64]
    shift: int
    normal_scores: NormalScores

    def ask(self, inputs: Rows) -> list[Query]:
        return [Query(self.network, inputs)]

    def scores(self, inputs: Rows, answers: list[Outputs]) -> Scores:
        # Exact in float64, like the core's own sums.
        totals = inputs.astype(np.float64) @ self.direct_weights + (answers[0] + self.intercepts)
        return totals * 2.0**-self.shift


class ForestSubmodel(msgspec.Struct, frozen=True, eq=False, tag="forest"):
    forest: Forest
    normal_scores: NormalScores = ASSUMED_NORMAL_SCORES
    """A forest is always sure of its own training rows, so they cannot measure these."""

    def ask(self, inputs: Rows) -> list[Query]:
        return []

    def scores(self, inputs: Rows, answers: list[Outputs]) -> Scores:
        return self.forest.votes(inputs) / self.forest.trees


Submodel = ElmSubmodel | ForestSubmodel
Submodels = dict[str, dict[int, Submodel]]
"""By driver, then by the intermittent signals that are seen (ELM) or by road type (forest)."""


class Classifier(msgspec.Struct, frozen=True, eq=False):
    sources: tuple[str, ...]
    columns: NDArray[np.int64]
    """Of the row of features: every submodel's inputs."""
    states: tuple[State, ...]
    """Those that were labelled. The others are not judged."""
    lowest_mean_speed: int
    """In cm/s. What was learned on open roads would call all town driving aggressive."""
    seen_mask: int | None
    """The bits of `SEEN` that choose an ELM submodel. None for forests, which the road chooses."""
    submodels: Submodels

    def submodel(self, driver: str, seen: int, road: int) -> Submodel:
        own = self.submodels.get(driver) or self.submodels[EVERYONE]
        if self.seen_mask is None:
            return own.get(road) or own[ANY_ROAD]
        return own[seen & self.seen_mask]


class StateModel(msgspec.Struct, frozen=True, eq=False):
    classifier: Classifier | None
    """None until driving in two states has been labelled."""
    usual_limits: dict[str, dict[str, Limits]]
    """Beyond these, driving is unusual. By vehicle, then by driver; they need no labels."""
