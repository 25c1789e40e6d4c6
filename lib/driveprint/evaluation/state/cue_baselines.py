"""Standard classifiers on the app's own cues, with the app's own smoothing."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from driveprint.apps.state import STATES
from driveprint.apps.state.alerts import AlertTracker
from driveprint.apps.state.extractor import Rows, driven
from driveprint.apps.state.model import ASSUMED_NORMAL_SCORES
from driveprint.apps.state.training_set import UNLABELLED
from driveprint.codec import Floats
from driveprint.evaluation.estimators import class_scores, fitted_copy, takes_series
from driveprint.evaluation.state.accuracy import UNDECIDED

Kind = Literal["cue_logistic", "cue_forest"]
_FOREST_STRIDE = 4
"""Rows are means over 30 s or more, so every fourth teaches as much as all of them."""
_SERIES_LAGS_S = range(60, -1, -4)
_INVERSE_PENALTY = 0.001
"""The best of the powers of ten for a new driver on UAH-DriveSet, which favours the baseline."""


class CueBaseline:
    """Learns from each training trip's rows of features, and the true state of each row.

    `kind` may also be the user's own estimator. One from aeon gets each cue's last minute.
    """

    def __init__(
        self,
        kind: Kind | Any,
        training: Sequence[tuple[Rows, NDArray[np.int64]]],
        columns: NDArray[np.int64],
        trees: int,
    ) -> None:
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        self._columns, self._takes_series = columns, takes_series(kind)
        rows, states = map(np.concatenate, zip(*training, strict=True))
        kept = np.flatnonzero(driven(rows) & (states != UNLABELLED))
        if not isinstance(kind, str):
            model, kept = kind, kept[::_FOREST_STRIDE]
        elif kind == "cue_forest":
            kept = kept[::_FOREST_STRIDE]
            model = RandomForestClassifier(trees, class_weight="balanced", random_state=0)
        else:
            logistic = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=500)
            model = make_pipeline(StandardScaler(), logistic)
        inputs = np.concatenate([self._inputs(own) for own, _ in training])
        self._known, classes = np.unique(states[kept], return_inverse=True)
        self._model = fitted_copy(model, inputs[kept], classes)

    def _inputs(self, rows: Rows) -> Floats:
        cues = rows[:, self._columns].astype(np.float32)
        if not self._takes_series:
            return cues
        earlier = np.subtract.outer(np.arange(len(rows)), _SERIES_LAGS_S).clip(0)
        return np.asarray(cues[earlier].transpose(0, 2, 1))

    def states(self, rows: Rows) -> NDArray[np.int64]:
        """For each second of a trip, a place in `STATES`, or `UNDECIDED` while the car stands."""
        judged, states = driven(rows), np.full(len(rows), UNDECIDED)
        scores = np.zeros((len(rows), len(STATES)))
        own = class_scores(self._model, self._inputs(rows), len(self._known))
        scores[:, self._known] = own if hasattr(self._model, "predict_proba") else softmax(own, 1)
        smoothed = AlertTracker(0.5).update(scores[judged].tolist(), ASSUMED_NORMAL_SCORES, ())
        states[judged] = [second.index(max(second)) for second, _, _ in smoothed]
        return states
