"""A random forest as flat arrays: checked when it is loaded, and served without scikit-learn."""

from collections.abc import Iterator
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.errors import LearningError

LEAF = -1
_LEVELS_BETWEEN_CHECKS = 4
_ROWS_AT_ONCE = 64
_RANK_BITS = 32

Nodes = NDArray[np.int64]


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
        if not self.thresholds:
            return "it has no features"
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
        if len(values) == 1:
            classes = self.targets.take(self._walk.one_row(values[0]))
            return np.bincount(classes, minlength=self.classes)[None]
        counts = np.zeros((len(values), self.classes), np.int64)
        for start in range(0, len(values), _ROWS_AT_ONCE):
            own = counts[start : start + _ROWS_AT_ONCE]
            for places, leaves in self._walk.many_rows(values[start : start + _ROWS_AT_ONCE]):
                cells = places * self.classes + self.targets.take(leaves)
                own += np.bincount(cells, minlength=own.size).reshape(own.shape)
        return counts

    @cached_property
    def _walk(self) -> "_Walk":
        return _Walk(self)


class _Walk:
    """Goes down all trees at once, a level at a time, with no comparison and no branch.

    A value becomes its rank among the thresholds. A node's word holds its first child above
    `_RANK_BITS`, and below them the complement of its threshold's rank: adding a higher rank
    carries over, to the second child. A leaf is its own child, and never carries.
    """

    def __init__(self, forest: Forest) -> None:
        self._thresholds = forest.thresholds
        starts = np.cumsum([0, *map(len, forest.thresholds)])
        leaf = forest.questions == LEAF
        features = np.where(leaf, 0, starts.searchsorted(forest.questions, side="right") - 1)
        complements = (1 << _RANK_BITS) - 1 - (forest.questions - starts[features])
        inner = (forest.targets.astype(np.int64) << _RANK_BITS) + complements
        words = np.where(leaf, np.arange(len(leaf)) << _RANK_BITS, inner)
        self._nodes = np.column_stack((features, words))
        self._roots = np.arange(forest.trees)

    def _ranks(self, columns: NDArray[np.float32]) -> Nodes:
        return np.array([t.searchsorted(v) for t, v in zip(self._thresholds, columns, strict=True)])

    def one_row(self, row: NDArray[np.float32]) -> Nodes:
        """The leaf in each tree."""
        node_at, rank_of, shift = self._nodes.take, self._ranks(row).take, np.array(_RANK_BITS)
        at = self._roots
        while True:
            for _ in range(_LEVELS_BETWEEN_CHECKS):
                before, nodes = at, node_at(at, 0)
                at = (rank_of(nodes[:, 0]) + nodes[:, 1]) >> shift
            if at.tobytes() == before.tobytes():
                return at

    def many_rows(self, rows: NDArray[np.float32]) -> Iterator[tuple[Nodes, Nodes]]:
        """Rows and the leaves that they reach. Those who have arrived stop walking."""
        ranks, width = self._ranks(rows.T).T.ravel(), rows.shape[1]
        at = self._roots.repeat(len(rows))
        offsets = np.tile(np.arange(len(rows)) * width, len(self._roots))
        while len(at):
            for _ in range(_LEVELS_BETWEEN_CHECKS):
                before, nodes = at, self._nodes.take(at, 0)
                at = ranks.take(nodes[:, 0] + offsets)
                at += nodes[:, 1]
                at >>= _RANK_BITS
            arrived = at == before
            done, going = np.flatnonzero(arrived), np.flatnonzero(~arrived)
            yield offsets.take(done) // width, at.take(done)
            at, offsets = at.take(going), offsets.take(going)
