"""Standard classifiers on the app's own cues, with the app's own smoothing."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.state import STATES
from driveprint.apps.state.alerts import AlertTracker
from driveprint.apps.state.extractor import Rows, driven
from driveprint.apps.state.model import ASSUMED_NORMAL_SCORES
from driveprint.apps.state.training_set import UNLABELLED
from driveprint.evaluation.state.accuracy import UNDECIDED

Kind = Literal["cue_logistic", "cue_forest"]
_FOREST_STRIDE = 4
"""Rows are means over 30 s or more, so every fourth teaches as much as all of them."""
_INVERSE_PENALTY = 0.001
"""The best of the powers of ten for a new driver on UAH-DriveSet, which favours the baseline."""


class CueBaseline:
    """Learns from each training trip's rows of features, and the true state of each row."""

    def __init__(
        self,
        kind: Kind,
        training: Sequence[tuple[Rows, NDArray[np.int64]]],
        columns: NDArray[np.int64],
        trees: int,
    ) -> None:
        from sklearn.ensemble import RandomForestClassifier
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        rows, states = map(np.concatenate, zip(*training, strict=True))
        kept = np.flatnonzero(driven(rows) & (states != UNLABELLED))
        self._columns = columns
        self._model: Any
        if kind == "cue_forest":
            kept = kept[::_FOREST_STRIDE]
            self._model = RandomForestClassifier(trees, class_weight="balanced", random_state=0)
        else:
            logistic = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=500)
            self._model = make_pipeline(StandardScaler(), logistic)
        self._model.fit(rows[kept][:, columns], states[kept])

    def states(self, rows: Rows) -> NDArray[np.int64]:
        """For each second of a trip, a place in `STATES`, or `UNDECIDED` while the car stands."""
        judged, states = driven(rows), np.full(len(rows), UNDECIDED)
        scores = np.zeros((len(rows), len(STATES)))
        scores[:, self._model.classes_] = self._model.predict_proba(rows[:, self._columns])
        smoothed = AlertTracker(0.5).update(scores[judged], ASSUMED_NORMAL_SCORES, ())
        states[judged] = [second.scores.index(max(second.scores)) for second in smoothed]
        return states
