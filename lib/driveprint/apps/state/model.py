"""The state model, in integers."""

from typing import Literal, NamedTuple, get_args

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import Answer, Query
from driveprint.apps.state.extractor import Rows
from driveprint.apps.state.habits import Limits
from driveprint.learning.forest import Forest
from driveprint.learning.network import Network

State = Literal["normal", "drowsy", "aggressive"]
STATES: tuple[State, ...] = get_args(State)
EVERYONE = ""
"""In place of a driver's name, for the generic model."""
ANY_ROAD = -1

Scores = NDArray[np.float64]
"""A row for each second and a column for each of `STATES`; near 1 for the state that is likely."""


class Calm(NamedTuple):
    """Each state's score in normal driving: what an alert must stand out from."""

    means: tuple[float, ...]
    deviations: tuple[float, ...]


class ElmExpert(msgspec.Struct, frozen=True, eq=False, tag="elm"):
    network: Network
    direct_weights: NDArray[np.int32]
    """From the inputs straight to the outputs, which the host adds."""
    intercepts: NDArray[np.int64]
    shift: int
    calm: Calm

    def ask(self, inputs: Rows) -> list[Query]:
        return [Query(self.network, inputs)]

    def scores(self, inputs: Rows, answers: list[Answer]) -> Scores | None:
        if (outputs := answers[0]) is None:
            return None
        # Exact in float64, like the core's own sums.
        totals = inputs.astype(np.float64) @ self.direct_weights + (outputs + self.intercepts)
        return totals * 2.0**-self.shift


class ForestExpert(msgspec.Struct, frozen=True, eq=False, tag="forest"):
    forest: Forest
    calm: Calm

    def ask(self, inputs: Rows) -> list[Query]:
        return []

    def scores(self, inputs: Rows, answers: list[Answer]) -> Scores:
        return self.forest.votes(inputs) / self.forest.trees


Expert = ElmExpert | ForestExpert


class Classifier(msgspec.Struct, frozen=True, eq=False):
    sources: tuple[str, ...]
    columns: NDArray[np.int64]
    """Of the row of features: every expert's inputs."""
    states: tuple[State, ...]
    """Those that were labelled. The others score 0."""
    slowest_pace: int
    """In cm/s. What was learned on open roads would call all town driving aggressive."""
    seen_mask: int | None
    """The bits of `SEEN` that choose an ELM expert. None for forests, which the road chooses."""
    experts: dict[str, dict[int, Expert]]
    """By driver, then by situation."""

    def expert(self, driver: str, seen: int, road: int) -> Expert:
        own = self.experts.get(driver) or self.experts[EVERYONE]
        if self.seen_mask is None:
            return own.get(road) or own[ANY_ROAD]
        return own[seen & self.seen_mask]


class StateModel(msgspec.Struct, frozen=True, eq=False):
    classifier: Classifier | None
    """None until driving in two states has been labelled."""
    habits: dict[str, dict[str, Limits]]
    """By vehicle, then by driver. These need no labels."""
