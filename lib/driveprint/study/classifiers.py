"""The classifiers of Table 4, but for the random forest.

The paper names the presets of MATLAB's Classification Learner and gives no parameters, so these
are our reading of those presets.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from driveprint.codec import Floats
from driveprint.evaluation.state.paper_table import Indices, PaperTable

SVM = "Support vector machine"
ENSEMBLE = "Ensemble"
_FEATURES = 7
_LEARNERS = 30


class _UndersampledTree(DecisionTreeClassifier):  # type: ignore[misc]
    """RUSBoost's weak learner: it sees as many rows of each class as the rarest one has."""

    def fit(self, X: Floats, y: Indices, sample_weight: Any = None) -> Self:
        random = np.random.default_rng(self.random_state)
        classes = [np.flatnonzero(y == label) for label in np.unique(y)]
        size = min(map(len, classes))
        kept = np.concatenate([random.choice(rows, size, replace=False) for rows in classes])
        super().fit(X[kept], y[kept], sample_weight[kept])
        return self


def _inverse_square(distances: Floats) -> Floats:
    weights: Floats = 1 / np.maximum(distances, 1e-9) ** 2
    return weights


def _tree(splits: int, kind: Any = DecisionTreeClassifier) -> Any:
    return kind(max_leaf_nodes=splits + 1, random_state=0)


def _polynomial(degree: int) -> Any:
    return SVC(kernel="poly", degree=degree, gamma=1 / _FEATURES, coef0=1)


def _gaussian(width: float) -> Any:
    return SVC(gamma=1 / (_FEATURES * width**2))


def _boosted(tree: Any) -> Any:
    return AdaBoostClassifier(tree, n_estimators=_LEARNERS, learning_rate=0.1, random_state=0)


def _subspace(learner: Any) -> Any:
    return BaggingClassifier(learner, _LEARNERS, max_features=4, bootstrap=False, random_state=0)


class PaperClassifier(NamedTuple):
    family: str
    variant: str
    published: float
    estimator: Any


CLASSIFIERS = (
    PaperClassifier("Discriminant analysis", "linear", 51.0, LinearDiscriminantAnalysis()),
    PaperClassifier("Discriminant analysis", "quadratic", 51.1, QuadraticDiscriminantAnalysis()),
    PaperClassifier("Decision tree", "complex", 63.1, _tree(100)),
    PaperClassifier("Decision tree", "medium", 58.6, _tree(20)),
    PaperClassifier("Decision tree", "simple", 52.7, _tree(4)),
    PaperClassifier("Nearest neighbours", "fine", 63.1, KNeighborsClassifier(1)),
    PaperClassifier("Nearest neighbours", "quadratic", 51.1, KNeighborsClassifier(10)),
    PaperClassifier("Nearest neighbours", "coarse", 61.7, KNeighborsClassifier(100)),
    PaperClassifier(
        "Nearest neighbours", "cosine", 58.2, KNeighborsClassifier(10, metric="cosine")
    ),
    PaperClassifier("Nearest neighbours", "cubic", 64.1, KNeighborsClassifier(10, p=3)),
    PaperClassifier(
        "Nearest neighbours", "weighted", 66.8, KNeighborsClassifier(10, weights=_inverse_square)
    ),
    PaperClassifier(SVM, "linear", 51.0, SVC(kernel="linear")),
    PaperClassifier(SVM, "quadratic", 56.4, _polynomial(2)),
    PaperClassifier(SVM, "cubic", 24.9, _polynomial(3)),
    PaperClassifier(SVM, "fine Gaussian", 67.4, _gaussian(1 / 4)),
    PaperClassifier(SVM, "medium Gaussian", 62.0, _gaussian(1)),
    PaperClassifier(SVM, "coarse Gaussian", 55.6, _gaussian(4)),
    PaperClassifier(ENSEMBLE, "boosted trees", 60.5, _boosted(_tree(20))),
    PaperClassifier(
        ENSEMBLE, "subspace discriminant", 51.5, _subspace(LinearDiscriminantAnalysis())
    ),
    PaperClassifier(ENSEMBLE, "subspace neighbours", 69.0, _subspace(KNeighborsClassifier(1))),
    PaperClassifier(ENSEMBLE, "RUSBoost trees", 57.1, _boosted(_tree(20, _UndersampledTree))),
)


class ClassifierTrial(NamedTuple):
    seconds: PaperTable
    training: NDArray[np.bool_]
    test: NDArray[np.bool_]
    classifier: PaperClassifier
    most_svm_rows: int

    def run(self) -> Indices:
        rows = np.flatnonzero(self.training)
        if self.classifier.family == SVM:
            rows = np.random.default_rng(0).permutation(rows)[: self.most_svm_rows]
        values, states = self.seconds.values.astype(np.float64), self.seconds.states
        scaled = StandardScaler().fit(values[rows]).transform(values)
        fitted = clone(self.classifier.estimator).fit(scaled[rows], states[rows])
        answers: Indices = fitted.predict(scaled[self.test])
        return answers
