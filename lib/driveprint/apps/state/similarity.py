"""Whether a driver differs enough from all drivers to deserve a model (Yi et al., 4.3.2)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from driveprint.codec import Floats

_DRAWS = 20


class Similarity(NamedTuple):
    similarity: float
    """Equation 2: 1 for a driver who is just like everyone."""
    baseline: float
    """What seconds drawn from everyone at random reach."""

    @property
    def wants_own_model(self) -> bool:
        return self.similarity < self.baseline


class Population:
    """Everyone's seconds. Two sets' distance is the mean Spearman distance of their pairs of rows.

    That distance is 1 less a dot product, so the mean over all pairs needs only each set's mean.
    """

    def __init__(self, rows: ArrayLike, draw_size: int, seed: int = 0) -> None:
        directions = _rank_directions(rows)
        self._centre = directions.mean(axis=0)
        random = np.random.default_rng(seed)
        draws = (random.choice(directions, draw_size, replace=False) for _ in range(_DRAWS))
        distances = [self._distance(draw) for draw in draws]
        self._baseline_distance = float(np.mean(distances))
        self._baseline = float(np.mean([self._similarity(distance) for distance in distances]))

    def compare(self, rows: ArrayLike) -> Similarity:
        return Similarity(self._similarity(self._distance(_rank_directions(rows))), self._baseline)

    def _distance(self, directions: Floats) -> float:
        return 1 - float(directions.mean(axis=0) @ self._centre)

    def _similarity(self, distance: float) -> float:
        if not self._baseline_distance:
            return 1.0
        return 1 - abs(self._baseline_distance - distance) / self._baseline_distance


def _rank_directions(rows: ArrayLike) -> Floats:
    """The ranks within each row, ties sharing theirs, centred and scaled to length 1."""
    from scipy.stats import rankdata

    ranks = rankdata(np.asarray(rows), axis=1)
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions: Floats = centred / np.where(lengths > 0, lengths, 1)
    return directions
