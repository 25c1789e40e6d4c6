"""A random forest as flat arrays: checked when it is loaded, and served without scikit-learn."""

from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.errors import LearningError

LEAF = -1
_LEVELS_BETWEEN_CHECKS = 4


class Forest(msgspec.Struct, frozen=True, eq=False, dict=True):
    """Node k is the root of tree k. A node's children stand side by side, somewhere after it."""

    trees: int
    classes: int
    thresholds: list[NDArray[np.float32]]
    """For each feature, every value that some node compares it with, in rising order."""
    questions: NDArray[np.int32]
    """For each node, its place among all features' thresholds laid end to end; or `LEAF`."""
    targets: NDArray[np.int32]
    """A leaf's class. For another node, the child to take unless the value is above the
    threshold; then it is the next one."""

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise ValueError(f"not a forest: {fault}")

    def _fault(self) -> str | None:
        questions, targets = self.questions, self.targets
        if questions.dtype != np.int32 or targets.dtype != np.int32:
            return "its nodes are not int32"
        if questions.ndim != 1 or questions.shape != targets.shape:
            return "its nodes' arrays differ in shape"
        if not 0 < self.trees <= len(targets) or not 0 < self.classes <= 2**16:
            return "it has no trees, or an impossible number of trees or classes"
        for own in self.thresholds:
            if own.ndim != 1 or not np.isfinite(own).all() or (np.diff(own) <= 0).any():
                return "its thresholds are not finite and rising"
        if questions.min() < LEAF or questions.max() >= sum(map(len, self.thresholds)):
            return "a node asks about a threshold that is not there"
        leaf = questions == LEAF
        if ((targets < 0) | (targets >= self.classes))[leaf].any():
            return "a leaf names a class that is not there"
        # Children that come later also rule out a loop.
        if ((targets <= np.arange(len(targets))) | (targets >= len(targets) - 1))[~leaf].any():
            return "a node's children are not after it"
        return None

    def votes(self, rows: ArrayLike) -> NDArray[np.int64]:
        """How many trees vote for each class, for each row."""
        values = np.asarray(rows, dtype=np.float32)
        if values.ndim != 2 or values.shape[1] != len(self.thresholds):
            raise LearningError(f"give each row {len(self.thresholds)} features")
        if np.isnan(values).any():
            raise LearningError("an input is NaN: leave the row out, or fill the gap")
        counts = np.empty((len(values), self.classes), np.int64)
        for place, row in enumerate(values):
            leaves = self._walk.to_leaves(row)
            counts[place] = np.bincount(self.targets.take(leaves), minlength=self.classes)
        return counts

    @cached_property
    def _walk(self) -> "_Walk":
        return _Walk(self)


class _Walk:
    """Takes one row down all trees at once, at three array operations a level.

    Every question is answered beforehand, which is cheap because the thresholds are sorted. A
    leaf asks a question whose answer is always no, and is its own child.
    """

    def __init__(self, forest: Forest) -> None:
        self._thresholds = forest.thresholds
        sizes = [len(own) for own in forest.thresholds]
        self._starts: list[int] = np.cumsum([0, *sizes]).tolist()
        leaf = forest.questions == LEAF
        questions = np.where(leaf, self._starts[-1], forest.questions)
        children = np.where(leaf, np.arange(len(leaf)), forest.targets)
        self._nodes = np.column_stack((questions, children)).astype(np.intp)
        self._roots = np.arange(forest.trees)

    def to_leaves(self, row: NDArray[np.float32]) -> NDArray[np.intp]:
        above = np.zeros(self._starts[-1] + 1, np.bool_)
        for start, own, value in zip(self._starts, self._thresholds, row, strict=False):
            above[start : start + own.searchsorted(value)] = True
        node_at, answer = self._nodes.take, above.take
        places = self._roots
        while True:
            for _ in range(_LEVELS_BETWEEN_CHECKS):
                before, nodes = places, node_at(places, 0)
                places = nodes[:, 1] + answer(nodes[:, 0])
            if places.tobytes() == before.tobytes():
                return places
