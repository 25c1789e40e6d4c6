"""The built-in rule, which judges the state where no trained model does.

It has no fitted weights. Each of its three indices is the plain mean of a few cues over both
windows, compared with a threshold.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from driveprint.apps.base import Query
from driveprint.apps.state.cues import (
    INTERMITTENT,
    UNIT,
    WINDOWS_S,
    column,
    seen_bits,
    source_of,
)
from driveprint.apps.state.extractor import Rows
from driveprint.apps.state.model import ASSUMED_NORMAL_SCORES, Outputs, Scores
from driveprint.apps.state.sources import records_well
from driveprint.recordings.trip import TripInfo

# The open-road cues and their two thresholds were chosen on UAH-DriveSet, whose states are acted.
_STEERING_CUES = ("weave", "side weave", "wheel weave")
"""Three views of one motion, the best first. Only one of them is used."""
_LANE_CUES = ("lane drift", "lane swing", "off centre")
_DROWSY_ABOVE = UNIT / 2
_PUSHY_CUES = ("sharp surge", "tailgating", "speeding")
_PUSHY_ABOVE = UNIT / 4
OPEN_ROAD_CM_S = 1800
"""65 km/h. In slower traffic, everybody steers, surges and follows closely."""

# Everyday drivers change speed as much as UAH-DriveSet's aggressive ones. So the threshold for
# speed alone is far higher, and was chosen on 190 hours of everyday OBD-II and phone logs.
_FORCEFUL_CUES = ("hard speed change", "high power")
_FORCEFUL_ABOVE = 2.5 * UNIT

_SCORE_SPAN, _FORCEFUL_SCORE_SPAN = 2 * UNIT, 4 * UNIT
"""The change of an index that moves its score by 1. At its threshold, it scores one half."""

_NO_STEERING = "nothing shows the steering"
_NOT_OPEN_ROAD = "the built-in rule judges it only above 65 km/h"
_SLOW_LOG = "needs speed at least every 2.5 s"


class Rule:
    """The rule for one set of cues. Its methods are those of a trained submodel."""

    normal_scores = ASSUMED_NORMAL_SCORES

    def __init__(self, available: frozenset[str], on_open_road: bool) -> None:
        def among(names: Sequence[str]) -> list[str]:
            return [name for name in names if name in available]

        drowsy = among(_STEERING_CUES)[:1] + among(_LANE_CUES)
        pushy, forceful = among(_PUSHY_CUES), among(_FORCEFUL_CUES)
        self.not_judged: dict[str, str] = {}
        """The states that it cannot judge, each with the reason."""
        if not (drowsy and on_open_road):
            self.not_judged["drowsy"] = _NOT_OPEN_ROAD if drowsy else _NO_STEERING
        if not (forceful or (pushy and on_open_road)):
            self.not_judged["aggressive"] = _NOT_OPEN_ROAD if pushy else _SLOW_LOG

        self._drowsy = [_Index(drowsy, _DROWSY_ABOVE)] if drowsy and on_open_road else []
        self._aggressive = (
            [_Index(forceful, _FORCEFUL_ABOVE, _FORCEFUL_SCORE_SPAN)] if forceful else []
        )
        if pushy and on_open_road:
            self._aggressive.append(_Index(pushy + among(["power"]), _PUSHY_ABOVE))

    def ask(self, inputs: Rows) -> list[Query]:
        return []

    def scores(self, inputs: Rows, answers: list[Outputs]) -> Scores:
        """`inputs` are whole rows of features."""
        scores = np.zeros((len(inputs), 3))
        for place, indices in enumerate((self._drowsy, self._aggressive), 1):
            if indices:
                scores[:, place] = np.maximum.reduce([index.score(inputs) for index in indices])
        scores[:, 0] = 1 - np.maximum(scores[:, 1], scores[:, 2])
        return scores


class _Index:
    def __init__(self, cues: Sequence[str], threshold: float, span: float = _SCORE_SPAN) -> None:
        self._columns = np.array([column(cue, window) for cue in cues for window in WINDOWS_S])
        self._threshold, self._span = threshold, span

    def score(self, rows: Rows) -> Scores:
        means = rows.take(self._columns, axis=1).sum(axis=1) / len(self._columns)
        # Without the floor, long calm driving would delay an alert by minutes.
        scores: Scores = np.maximum(0.5 + (means - self._threshold) / self._span, 0)
        return scores


class TripRules:
    """Gives the rule for each second of a trip, as the camera, map and speed come and go."""

    def __init__(self, trip: TripInfo) -> None:
        cues = (*_STEERING_CUES, *_LANE_CUES, *_PUSHY_CUES, *_FORCEFUL_CUES, "power")
        # A trip does not list a gap sensor that has yet to see a car, so `seen` decides for those.
        self._recorded = frozenset(
            cue
            for cue in cues
            if records_well(trip, source_of(cue))
            or (source_of(cue) in INTERMITTENT and source_of(cue) not in trip.signals)
        )

    def at(self, seen: int, on_open_road: bool) -> Rule:
        """For a row's `SEEN`, and whether its `MEAN_SPEED` reaches `OPEN_ROAD_CM_S`."""
        return _rule(self._recorded, seen, on_open_road)


@cache
def _rule(recorded: frozenset[str], seen: int, on_open_road: bool) -> Rule:
    available = (cue for cue in recorded if not seen_bits([source_of(cue)]) & ~seen)
    return Rule(frozenset(available), on_open_road)
