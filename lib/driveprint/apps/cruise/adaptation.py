"""Adapts the time gap to the person at the wheel, from their own following in this drive.

The constants were tuned on OpenACC and the Naples platoons, as the quickest that cost a driver
with steady habits about 1% in gap error.
"""

from collections import deque
from math import exp, log
from typing import NamedTuple

import numpy as np

from driveprint.apps.base import Decision
from driveprint.apps.cruise.controller import LEAST_STYLE
from driveprint.apps.cruise.features import STEADY_AFTER_TICKS, is_following
from driveprint.apps.cruise.learner import LEAST_FOLLOWING_S, is_unfit
from driveprint.apps.cruise.model import ALL_SPEEDS, core_inputs, hidden_layer, speed_code
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.apps.cruise.tracker import SEEN
from driveprint.learning.adaptation import AdaptingModel
from driveprint.learning.fixed_point import CoreModel

_OBSERVATION_S = 5
"""The following is averaged over this long, and each average gives the core new weights."""
_MEMORY_S, _MEMORY_AFTER_CHANGE_S = 120, 15
_STORED_WORTH_S = 120
_RIDGE = 6.0
# The liking has changed when the time gap has been this far off, as a log ratio, for about so long.
_CHANGED_AT, _CHANGE_SEEN_OVER_S = 0.25, 30
_STATE_LAG_TICKS = 60 * RATE_HZ
"""The state app notices drowsy or aggressive driving about this long after it began."""
_MOST_OBSERVATIONS = 5 * _MEMORY_S // _OBSERVATION_S


class _Observation(NamedTuple):
    tick: int
    speed: float
    time_gap_s: float


class GapAdaptation:
    """Follows one person's turn at the wheel. `model` is None until something is known of them."""

    def __init__(self, stored: CoreModel | None) -> None:
        self._observations: deque[_Observation] = deque(maxlen=_MOST_OBSERVATIONS)
        self._waiting: list[_Observation] = []
        """Behind a leader that has not yet been there for long enough to count as steady."""
        self._suspect: list[_Observation] = []
        """From just before the driver seemed unfit. They are dropped if an alert follows."""
        self._ticks, self._speeds, self._time_gaps_s = 0, 0.0, 0.0
        self._state: Decision | None = None
        self._is_unfit = False
        self.start_from(stored)

    def start_from(self, stored: CoreModel | None) -> None:
        """Apply what this drive has shown to another stored model, as when a guest is named."""
        self.stored = self.model = stored
        self._adapting: AdaptingModel | None = None
        self._drift = 0.0
        self._learn(list(self._observations))

    def observe(
        self,
        tick: int,
        speed: float,
        gap: float,
        sight: float,
        undisturbed: float,
        state: Decision | None,
    ) -> None:
        """Take in one tick's features, and the state app's latest decision."""
        if state is not self._state:
            self._follow_state(tick, state)
        if undisturbed <= 1 or self._is_unfit:
            self._ticks, self._speeds, self._time_gaps_s, self._waiting = 0, 0.0, 0.0, []
        elif sight == SEEN and is_following(speed, gap):
            self._ticks = ticks = self._ticks + 1
            self._speeds += speed
            self._time_gaps_s += gap / speed
            if ticks == _OBSERVATION_S * RATE_HZ:
                mean = _Observation(tick, self._speeds / ticks, self._time_gaps_s / ticks)
                self._waiting.append(mean)
                self._ticks, self._speeds, self._time_gaps_s = 0, 0.0, 0.0
        if self._waiting and undisturbed > STEADY_AFTER_TICKS:
            steady, self._waiting = self._waiting, []
            self._observations += steady
            self._learn(steady)

    def _follow_state(self, tick: int, state: Decision | None) -> None:
        was_unfit, self._state, self._is_unfit = self._is_unfit, state, is_unfit(state)
        if self._is_unfit and not was_unfit:
            while self._observations and self._observations[-1].tick > tick - _STATE_LAG_TICKS:
                self._suspect.insert(0, self._observations.pop())
            if self._suspect:
                self.start_from(self.stored)
        if state and state.get("alert"):
            self._suspect = []
        elif not self._is_unfit:
            cleared, self._suspect = self._suspect, []
            self._observations += cleared
            self._learn(cleared)

    def _learn(self, observations: list[_Observation]) -> None:
        if not observations:
            return
        adapting = self._adapting = self._adapting or self._start(observations[0].time_gap_s)
        for _, speed, time_gap_s in observations:
            row = np.array([speed_code(speed)], np.int16)
            observed, expected = (
                max(each, LEAST_STYLE.time_gap_s) for each in (time_gap_s, adapting.predict(row))
            )
            surprise = log(observed / expected)
            self._drift += (surprise - self._drift) * _OBSERVATION_S / _CHANGE_SEEN_OVER_S
            memory_s = _MEMORY_S if abs(self._drift) < _CHANGED_AT else _MEMORY_AFTER_CHANGE_S
            adapting.learn(row, time_gap_s, keep=exp(-_OBSERVATION_S / memory_s))
        if self.stored or len(self._observations) * _OBSERVATION_S >= LEAST_FOLLOWING_S:
            self.model = adapting.for_core()

    def _start(self, time_gap_s: float) -> AdaptingModel:
        if self.stored is None:
            return AdaptingModel(CoreModel.constant(hidden_layer(), [time_gap_s, 1, 1]), _RIDGE)
        adapting = AdaptingModel(self.stored, _RIDGE)
        adapting.confirm(core_inputs(ALL_SPEEDS), _STORED_WORTH_S / _OBSERVATION_S)
        return adapting
