"""Lets any scikit-learn or aeon estimator take part in an evaluation."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from driveprint.codec import Floats
from driveprint.errors import DriveprintError

Estimators = Mapping[str, Any]
"""Unfitted estimators, by the name under which they are reported."""
Row = dict[str, Any]
LEAK_MARK = ", shuffled windows (LEAKS)"
"""Ends the name of a method whose training and test overlap."""


def named_estimators(given: Any) -> Estimators:
    """From one estimator, a list or a dict. One without a name is called by its class."""
    if given is None or isinstance(given, Mapping):
        pairs = [(str(name), each) for name, each in (given or {}).items()]
    else:
        every = given if isinstance(given, list | tuple) else [given]
        pairs = [(type(each).__name__, each) for each in every]
    for name, each in pairs:
        if isinstance(each, type) or not (hasattr(each, "fit") and hasattr(each, "predict")):
            raise DriveprintError(f"{name} is no estimator; give an object with fit and predict")
    if len(dict(pairs)) < len(pairs):
        raise DriveprintError("two models are of one class; give them as a dict, by name")
    return dict(pairs)


def check_names(own: Iterable[str], taken: Collection[str]) -> None:
    for name in own:
        if name in taken:
            raise DriveprintError(f"a method is called {name!r} already; give yours another name")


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
        return np.asarray(np.eye(classes)[np.asarray(fitted.predict(rows), int)])
    scores = np.full((len(rows), classes), min(known.min(initial=0), 0.0))
    scores[:, getattr(fitted, "classes_", slice(None))] = known
    return scores
