"""Forests are grown by scikit-learn, and then flattened."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from driveprint.learning.forest import LEAF, Forest


def paper_forest(features: int, trees: int, leaf_size: int = 1, seed: int = 0) -> Any:
    """Unpruned Gini trees on bootstrap samples, as in Yi et al."""
    from sklearn.ensemble import RandomForestClassifier

    # scikit-learn would round the root down, and try only two of the paper's seven features.
    tried = math.ceil(math.sqrt(features))
    return RandomForestClassifier(
        trees, min_samples_leaf=leaf_size, max_features=tried, random_state=seed
    )


def grow_forest(rows: ArrayLike, labels: ArrayLike, classes: int, trees: int, seed: int) -> Forest:
    """The labels are whole numbers below `classes`."""
    return flatten(paper_forest(np.shape(rows)[1], trees, seed=seed).fit(rows, labels), classes)


def flatten(fitted: Any, classes: int) -> Forest:
    """A fitted `RandomForestClassifier` whose trees each cast one vote."""
    trees = [estimator.tree_ for estimator in fitted.estimators_]
    roots = np.cumsum([0, *(tree.node_count for tree in trees)])
    starts = np.repeat(roots[:-1], np.diff(roots))
    left, right, features, limits = (
        np.concatenate([getattr(tree, name) for tree in trees])
        for name in ("children_left", "children_right", "feature", "threshold")
    )
    inner = left >= 0
    pairs = np.column_stack((left, right))[inner] + starts[inner, None]
    order = np.concatenate((roots[:-1], pairs.ravel()))

    targets = fitted.classes_[np.concatenate([tree.value[:, 0].argmax(axis=1) for tree in trees])]
    targets[inner] = len(trees) + 2 * np.arange(len(pairs))
    # Rounded down, a threshold parts float32 values exactly as its float64 form does.
    narrow = limits.astype(np.float32)
    narrow = np.where(narrow > limits, np.nextafter(narrow, np.float32(-np.inf)), narrow)
    questions, thresholds = np.full(len(inner), LEAF), list[NDArray[np.float32]]()
    for feature in range(fitted.n_features_in_):
        asks = inner & (features == feature)
        own, places = np.unique(narrow[asks], return_inverse=True)
        questions[asks] = places + sum(len(earlier) for earlier in thresholds)
        thresholds.append(own)
    nodes = (column[order].astype(np.int32) for column in (questions, targets))
    return Forest(len(trees), classes, thresholds, *nodes)
