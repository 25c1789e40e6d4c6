import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from driveprint.codec import decode, encode
from driveprint.learning.errors import LearningError
from driveprint.learning.forest import Forest
from driveprint.learning.forest_growing import flatten, grow_forest, paper_forest


@given(st.integers(0, 1000), st.integers(1, 6), st.integers(1, 5), st.sampled_from([1e-3, 1, 1e6]))
def test_votes_equal_those_of_scikit_learns_trees(seed, features, leaf_size, size):
    random = np.random.default_rng(seed)
    rows = (random.normal(size=(150, features)) * size).astype(np.float32)
    fitted = paper_forest(features, 7, leaf_size, seed).fit(rows, random.choice([0, 2, 3], 150))
    forest = decode(encode(flatten(fitted, 4)), Forest)
    edges = np.column_stack([np.resize(np.append(own, 0), 50) for own in forest.thresholds])
    edges = edges.astype(np.float32)
    asked = np.vstack((rows[:50] * 1.1, edges, np.nextafter(edges, np.float32(np.inf))))
    answers = np.array([fitted.classes_[tree.predict(asked).astype(int)] for tree in fitted])
    assert (forest.votes(asked) == (answers[..., None] == np.arange(4)).sum(axis=0)).all()


def test_trees_of_one_leaf_vote():
    assert grow_forest([[1.0], [2.0]], [1, 1], 2, trees=3, seed=0).votes([[5]]).tolist() == [[0, 3]]


def stump(**changes):
    fields = {
        "trees": 1,
        "classes": 2,
        "thresholds": [np.array([0.5], np.float32)],
        "questions": np.array([0, -1, -1], np.int32),
        "targets": np.array([1, 0, 1], np.int32),
    }
    return decode(encode(fields | changes), Forest)


def test_a_value_at_the_threshold_goes_to_the_first_child():
    assert stump().votes([[0.5], [0.6], [np.inf]]).tolist() == [[1, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize(
    "damage",
    [
        {"targets": np.array([0, 0, 1], np.int32)},
        {"targets": np.array([2, 0, 1], np.int32)},
        {"targets": np.array([1, 0, 2], np.int32)},
        {"targets": np.array([1, 0], np.int32)},
        {"targets": np.array([1.0, 0, 1])},
        {"questions": np.array([1, -1, -1], np.int32)},
        {"questions": np.array([-2, -1, -1], np.int32)},
        {"thresholds": [np.array([np.nan], np.float32)]},
        {"thresholds": [np.array([2, 1], np.float32)]},
        {"trees": 4},
        {"classes": 2**40},
    ],
)
def test_a_damaged_forest_does_not_load(damage):
    with pytest.raises(msgspec.ValidationError, match="not a forest"):
        stump(**damage)


@pytest.mark.parametrize("rows", [[[np.nan]], [[1, 2]], [1]])
def test_a_row_that_does_not_fit_is_refused(rows):
    with pytest.raises(LearningError):
        stump().votes(rows)
