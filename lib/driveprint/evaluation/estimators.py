"""Lets any scikit-learn or aeon estimator take part in an evaluation."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driveprint.codec import Floats

Estimators = Mapping[str, Any]
"""Unfitted estimators, by the name under which they are reported."""


def leaky_name(name: str) -> str:
    return f"{name}, shuffled windows (LEAKS)"


def takes_series(estimator: Any) -> bool:
    """Whether it takes series, being from aeon, or a pipeline or a search that begins so."""
    if steps := getattr(estimator, "steps", None):
        first = steps[0][1] if isinstance(steps[0], tuple) else steps[0]
        if takes_series(first):
            return True
    if hasattr(estimator, "scoring"):
        return takes_series(getattr(estimator, "estimator", None))
    return any(kind.__module__.startswith("aeon.") for kind in type(estimator).__mro__)


def fitted_copy(estimator: Any, rows: Floats, targets: Any) -> Any:
    """The estimator itself is left as it is, so that no fold sees another's data."""
    from sklearn.base import clone

    copy = clone(estimator, safe=False)
    copy.fit(rows, targets)
    return copy


def class_scores(fitted: Any, rows: Floats, classes: int) -> Floats:
    """A column for each of the classes 0, 1, ...: probabilities, or else margins, or else votes."""
    if hasattr(fitted, "predict_proba"):
        known = np.asarray(fitted.predict_proba(rows))
    elif hasattr(fitted, "decision_function"):
        known = np.asarray(fitted.decision_function(rows))
        known = np.column_stack((-known, known)) if known.ndim == 1 else known
    else:
        return np.eye(classes)[np.asarray(fitted.predict(rows), int)]
    scores = np.full((len(rows), classes), min(known.min(initial=0), 0.0))
    scores[:, getattr(fitted, "classes_", slice(None))] = known
    return scores
