"""Ten times a second: the car, its leader, and for how long it has followed undisturbed."""

from functools import cache
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.cruise.controller import MOST_STYLE
from driveprint.apps.cruise.safety_limits import RATE_HZ
from driveprint.apps.cruise.tracker import Tracker
from driveprint.batching import State
from driveprint.codec import Floats
from driveprint.recordings.block_batch import BatchedExtractor, BlockBatch
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.resampling import SampleAndHold
from driveprint.recordings.trip import TripInfo
from driveprint.signals import CATALOGUE

SPEEDS = ("speed", "gps_speed")
OTHER_SIGNALS = ("gap", "closing_speed", "speed_limit", "lane_offset", "cruise_active")
SPEED, GAP, LEAD_SPEED, LEAD_ACCELERATION, ROOM, SIGHT, LATENESS, SPEED_LIMIT = range(8)
TAKEOVER = 8
"""The car's own acceleration at the tick when cruise control is switched on, and otherwise NaN."""
UNDISTURBED = 9
"""For how many ticks it has been behind one leader, in one lane, with cruise control off."""
STEADY_AFTER_TICKS = 15 * RATE_HZ

_TICK_US = MICROSECONDS // RATE_HZ
_HELD, _GAP = 1 + len(OTHER_SIGNALS), slice(1, 2)
"""How many signals are resampled, and where the gap stands among them."""
_LEAVING_LANE_M = 1.3
_LEAST_SPEED = 3.0


class _CruiseKernel(SampleAndHold):
    """The held signals, then the latest gap as it was measured, and its age in µs."""

    def push(self, state: State, blocks: BlockBatch) -> Floats:
        ages_us, values = self.latest(state, blocks)
        held = self.held(state, ages_us, values)[:, :_HELD]
        rows: Floats = np.concatenate((held, values[:, _GAP], ages_us[:, _GAP]), 1, dtype=float)
        return rows.transpose(0, 2, 1)


@cache
def _kernel(speed: str) -> _CruiseKernel:
    return _CruiseKernel([CATALOGUE[name] for name in (speed, *OTHER_SIGNALS)], RATE_HZ)


class CruiseExtractor(BatchedExtractor[_CruiseKernel]):
    """The signals are resampled in a batch. The tracker then takes each trip's ticks one by one."""

    def __init__(self, trip: TripInfo) -> None:
        kernel = _kernel(next(name for name in SPEEDS if name in trip.signals))
        super().__init__(kernel, kernel.start)
        self._tracker = Tracker()
        self._undisturbed = 0
        self._cruising = False

    def finish(self, rows: Floats) -> Floats:
        tracker = self._tracker
        features: list[float] = []
        for row in rows.tolist():
            speed, held_gap, closing_speed, speed_limit, lane_offset, cruise_active, gap, age = row
            if speed != speed:
                tracker = self._tracker = Tracker()
            else:
                frozen = held_gap != held_gap and gap == gap
                tracker.step(speed, None if frozen or age >= _TICK_US else gap, closing_speed)
            was_cruising, self._cruising = self._cruising, cruise_active > 0
            takeover = tracker.own_acceleration if self._cruising and not was_cruising else nan
            if leaving := abs(lane_offset) > _LEAVING_LANE_M:
                tracker.leave_lane()
            calm = self._undisturbed = 0 if leaving or self._cruising else self._undisturbed + 1
            steady = calm if calm < tracker.followed_ticks else tracker.followed_ticks
            features += situation(speed, tracker)
            features += speed_limit, takeover, steady
        return np.array(features, np.float32).reshape(-1, UNDISTURBED + 1)


def situation(speed: float, tracker: Tracker) -> tuple[float, ...]:
    """The columns before `SPEED_LIMIT`."""
    gap = tracker.gap
    lead_speed = tracker.lead_speed if gap == gap else nan
    room, sight = tracker.room, tracker.sight
    return speed, gap, lead_speed, tracker.lead_acceleration, room, sight, tracker.lateness_s


def is_following(speed: Any, gap: Any) -> Any:
    """For numbers or arrays. A car beyond the longest time gap is in sight, but not followed."""
    return (speed > _LEAST_SPEED) & (gap < MOST_STYLE.time_gap_s * speed)


def steady_stretches(undisturbed: NDArray[np.float32]) -> list[slice]:
    """The paper's car following: one leader for more than 15 s, and no change of lane."""
    ends = np.flatnonzero(np.diff(undisturbed, append=0) <= 0) + 1
    ends = ends[undisturbed[ends - 1] > STEADY_AFTER_TICKS].tolist()
    starts = (max(0, end - int(undisturbed[end - 1])) for end in ends)
    return list(map(slice, starts, ends))
