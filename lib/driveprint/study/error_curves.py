"""A forest's error against its number of trees.

The first n trees of a forest are a forest too, so one fit gives the error for every size.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state import STATES
from driveprint.codec import Floats
from driveprint.evaluation.state.paper_table import Indices, PaperTable
from driveprint.evaluation.state.protocols import FOLDS
from driveprint.learning.forest_growing import paper_forest
from driveprint.parallel import in_parallel

TEST_SHARE = 0.3
_IN_BAG = -1

TreeVotes = NDArray[np.int8]
"""A row for each tree, with its answer for each second."""


class _ForestJob(NamedTuple):
    values: Floats
    states: Indices
    training: NDArray[np.bool_]
    trees: int
    leaf_size: int
    seed: int
    out_of_bag: bool = False
    """Whether trees also vote on the training rows that they did not draw."""


def _tree_votes(job: _ForestJob) -> TreeVotes:
    values, states, training, trees, leaf_size, seed, out_of_bag = job
    forest = paper_forest(values.shape[1], trees, leaf_size, seed)
    forest.fit(values[training], states[training])
    asked, trained = ~training | out_of_bag, np.flatnonzero(training)
    tree_votes = np.full((trees, len(states)), _IN_BAG, np.int8)
    for own, tree, drawn in zip(tree_votes, forest, forest.estimators_samples_, strict=True):
        own[asked] = forest.classes_[tree.predict(values[asked]).astype(np.intp)]
        own[trained[drawn]] = _IN_BAG
    return tree_votes


def _errors(tree_votes: TreeVotes, states: Indices) -> list[float]:
    """After each tree, over the seconds that have had a vote."""
    votes, errors = np.zeros((len(STATES), len(states)), np.int32), []
    for own in tree_votes:
        votes += own == np.arange(len(STATES))[:, None]
        errors.append(float((votes.argmax(axis=0) != states)[votes.any(axis=0)].mean()))
    return errors


def _folds(size: int) -> list[NDArray[np.bool_]]:
    drawn = np.random.default_rng(0).permutation(size) % FOLDS
    return [drawn != fold for fold in range(FOLDS)]


class CrossValidation:
    """Shuffled folds, as in the paper. Asking for more trees grows only the missing ones."""

    def __init__(self, values: Floats, states: Indices) -> None:
        self._values = values
        self._states = states
        self._tree_votes: dict[int, TreeVotes] = {}

    def errors(self, trees: int, leaf_size: int, title: str = "") -> list[float]:
        grown = self._tree_votes.get(leaf_size, np.empty((0, len(self._states)), np.int8))
        if (lacking := trees - len(grown)) > 0:
            jobs = [
                _ForestJob(self._values, self._states, training, lacking, leaf_size, len(grown))
                for training in _folds(len(self._states))
            ]
            # Each second is voted on in one fold, and marked as in the bag in the others.
            more = np.maximum.reduce(list(in_parallel(_tree_votes, jobs, title)))
            grown = self._tree_votes[leaf_size] = np.concatenate((grown, more))
        return _errors(grown[:trees], self._states)


@dataclass(frozen=True)
class ErrorCurves:
    """Figure 13: errors after each tree."""

    test: Sequence[float]
    out_of_bag: Sequence[float]
    cross_validation: Sequence[float]
    blocked: Sequence[float]
    """On one fold of the leak-free protocol."""


def measure_error_curves(
    seconds: PaperTable, blocked: Sequence[NDArray[np.bool_]], trees: int, leaf_size: int
) -> ErrorCurves:
    """`blocked` is the training and the test side of a fold."""
    values, states = seconds.values, seconds.states
    training = np.random.default_rng(0).random(len(states)) >= TEST_SHARE
    used = blocked[0] | blocked[1]
    jobs = [
        _ForestJob(values, states, training, trees, leaf_size, 0, out_of_bag=True),
        _ForestJob(values[used], states[used], blocked[0][used], trees, leaf_size, 0),
    ]
    shuffled, apart = in_parallel(_tree_votes, jobs, "Test and out-of-bag error")
    folds = CrossValidation(values[training], states[training])
    return ErrorCurves(
        _errors(shuffled[:, ~training], states[~training]),
        _errors(shuffled[:, training], states[training]),
        folds.errors(trees, leaf_size, "Cross-validation error"),
        _errors(apart, states[used]),
    )
