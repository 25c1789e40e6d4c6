"""Adapts the recirculation to the person at the wheel, from their adjustments in this drive.

The constants were tuned on the simulated drivers of `evaluate comfort`.
"""

from collections import deque
from math import isnan, nan

import numpy as np

from driveprint.apps.comfort.fitting import first_neurons
from driveprint.apps.comfort.learner import SETTLED_S, complete
from driveprint.apps.comfort.model import CONDITIONS, REQUIRED, Preference, columns_of
from driveprint.learning.adaptation import AdaptingModel
from driveprint.learning.fixed_point import CoreModel

_RIDGE = 3.0
_KEEP, _KEEP_AFTER_CHANGE = 0.99, 0.3
_CHANGED_AT = 0.25
"""An adjustment that is this far from the model's answer suggests a changed liking."""
_MOST_ADJUSTMENTS = 200
_REQUIRED_COLUMNS = columns_of(REQUIRED)


class ComfortAdaptation:
    """Follows one person's turn at the wheel. `preference` is None until something is known."""

    def __init__(self, stored: Preference | None, neurons: int) -> None:
        self._neurons = neurons
        self._adjustments: deque[list[float]] = deque(maxlen=_MOST_ADJUSTMENTS)
        self._began, self._stood_s = [nan], 0
        self.start_from(stored)

    def start_from(self, stored: Preference | None) -> None:
        """Apply this drive's adjustments to another stored model, as when a guest is named."""
        self.stored = self.preference = stored
        self._adapting: AdaptingModel | None = None
        for row in self._adjustments:
            self._learn(row)

    def observe(self, row: list[float]) -> None:
        """Take in one second's features. The last is the manual setting, or NaN."""
        if row[-1] != self._began[-1]:
            self._began, self._stood_s = row, 0
        self._stood_s += 1
        if self._stood_s == SETTLED_S and not any(isnan(self._began[c]) for c in _REQUIRED_COLUMNS):
            self._adjustments.append(self._began)
            self._learn(self._began)

    def _learn(self, row: list[float]) -> None:
        before, setting = self.preference or self._first_guess(row), row[-1]
        if not len(features := complete(np.array([row], np.float32), before.columns)):
            return
        adapting = self._adapting = self._adapting or AdaptingModel(before.model, _RIDGE)
        (inputs,) = before.inputs(features)
        has_changed = abs(setting - adapting.predict(inputs)) > _CHANGED_AT
        adapting.learn(inputs, setting, keep=_KEEP_AFTER_CHANGE if has_changed else _KEEP)
        self.preference = Preference(before.columns, adapting.for_core(), before.adjustments + 1)

    def _first_guess(self, row: list[float]) -> Preference:
        columns = [column for column in range(len(CONDITIONS)) if not isnan(row[column])]
        hidden = first_neurons(len(columns), self._neurons)
        return Preference(columns, CoreModel.constant(hidden, row[-1:]), 0)
