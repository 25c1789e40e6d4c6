"""Loggers' clocks: repairing timestamps so that they never decrease, and the names of months."""

from collections import Counter
from datetime import datetime, timedelta

import numpy as np
from numpy.typing import NDArray

from driveprint.recordings.recording import LONG_GAP_US, MICROSECONDS
from driveprint.words import counted

DAY_US = 86_400 * MICROSECONDS
_JITTER_US = MICROSECONDS
_RESTART_US = 60 * MICROSECONDS
_SET_US = 366 * DAY_US
# Seconds since midnight, and microseconds in 32 bits.
_PERIODS_US = (DAY_US, 2**32)
# Other counters that loop: a second, minute or hour, and s, ms or µs in 8 to 32 bits. These are
# short or rare, so a fall counts as a loop only if it leaves a usual step.
_EXACT_PERIODS_US = (
    *(MICROSECONDS * seconds for seconds in (1, 60, 256, 3600, 2**16)),
    *(1000 * 2**bits for bits in (15, 16, 24, 32)),
    *(2**bits for bits in (24, 31)),
)
_HOUR_US = 3600 * MICROSECONDS
_YEAR_2000_US, _YEAR_2100_US = 946_684_800 * MICROSECONDS, 4_102_444_800 * MICROSECONDS
# How months begin in English, German, French, Spanish, Italian, Portuguese, Dutch, Polish, Turkish
# and Russian.
_MONTH_PREFIXES = (
    "jan jän ene gen sty oca янв",
    "feb fév fev lut şub фев",
    "mar mär mrz m\ufffdr mrt maa мар",
    "apr avr abr kwi nis апр",
    "may mai mag mei maj мая май",
    "jun juin giu cze haz июн",
    "jul juil lug lip tem июл",
    "aug aoû ago sie ağu авг",
    "sep set wrz eyl сен",
    "oct okt ott out paź eki окт",
    "nov lis kas ноя",
    "dec dez déc dic gru ara дек",
)


def is_unix_time(time_us: float) -> bool:
    return _YEAR_2000_US <= time_us < _YEAR_2100_US


def later_by(moment: datetime | None, microseconds: float) -> datetime | None:
    """None if the moment is unknown, or if a wild time takes it off the calendar."""
    try:
        return moment and moment + timedelta(microseconds=microseconds)
    except OverflowError:
        return None


def without_daylight_saving(local_us: NDArray[np.int64]) -> NDArray[np.int64]:
    """Local times that run on where the clocks were changed by an hour during a trip.

    The change shows as one usual step plus or minus an hour, as a night's hour ends. After the next
    long pause the times are local again, so that later trips keep their own time of day.
    """
    steps = np.diff(local_us)
    near = np.flatnonzero(np.abs(np.abs(steps) - _HOUR_US) < LONG_GAP_US)
    if not len(near):
        return local_us
    mended, slack_us = local_us.copy(), 3 * np.median(np.abs(steps)) + 2 * MICROSECONDS
    for row in near[:100].tolist():
        shift_us = -int(np.sign(steps[row])) * _HOUR_US
        before_us, after_us = local_us[row], local_us[row + 1] + shift_us
        is_on_the_hour = after_us // _HOUR_US > before_us // _HOUR_US
        is_night = (after_us // _HOUR_US + 2) % 24 <= 6
        if is_on_the_hour and is_night and after_us - before_us < slack_us:
            pauses = np.flatnonzero(steps[row + 1 :] > LONG_GAP_US + max(shift_us, 0))
            mended[row + 1 : row + 2 + pauses[0] if len(pauses) else None] += shift_us
    return mended


def _loops_us(stamps_us: NDArray[np.int64], steps: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each step, the period of the counter if it looped there, and otherwise 0."""
    loops_us, falls = np.zeros_like(steps), np.flatnonzero(steps < -_JITTER_US // 2)
    before_us, after_us = stamps_us[falls] - steps[falls], stamps_us[falls]
    usual_us = np.median(steps[steps > 0]) if (steps > 0).any() else 0
    for period_us in (*_EXACT_PERIODS_US, *_PERIODS_US):
        slack_us = min(max(2.5 * usual_us, min(period_us / 50, 300_000)), period_us / 2)
        is_loop = (before_us < period_us) & (after_us >= 0) & (steps[falls] < slack_us - period_us)
        if period_us in _PERIODS_US:
            is_loop = (before_us <= period_us) & (steps[falls] < _RESTART_US - period_us)
        loops_us[falls[is_loop]] = period_us
    return loops_us


class Clock:
    """Repairs one stream of timestamps, a chunk at a time.

    A lone timestamp far from its neighbours is dropped. After a step back, time runs on from
    where it was; a step back to the beginning, or a long one, is also noted as a restart. So is
    a step forward of over a year, as when a logger first learns the date. A counter that wraps
    around, or passes midnight, just counts on.
    """

    def __init__(self, skipped: Counter[str]) -> None:
        self.restarts_us: list[int] = []
        self.steps_back = 0
        self._skipped = skipped
        self._first_us = 0
        self._previous_us: int | None = None
        self._shift_us = 0
        self._latest_us = np.iinfo(np.int64).min

    def repair(
        self, stamps_us: NDArray[np.int64], next_us: int | None = None
    ) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
        """Which stamps to keep, and their times. `next_us` is the next chunk's first stamp."""
        kept = ~self._outliers(stamps_us, next_us)
        if wild := len(kept) - int(np.count_nonzero(kept)):
            self._skipped["wild timestamp"] += wild
            stamps_us = stamps_us[kept]
        if not len(stamps_us):
            return kept, stamps_us
        if self._previous_us is None:
            self._previous_us = self._first_us = int(stamps_us[0])
        steps = stamps_us - np.concatenate(([self._previous_us], stamps_us[:-1]))
        times, restarts = stamps_us + self._shift_us, []
        if steps.min() < -_JITTER_US // 2 or steps.max() > _SET_US:
            loops_us = _loops_us(stamps_us, steps)
            steps += loops_us
            times += loops_us.cumsum()
            backs = np.flatnonzero((steps < -_JITTER_US) | (steps > _SET_US))
            times += self._shifts_past_jumps(steps, backs)
            restarted = (abs(steps[backs]) > _RESTART_US) | (stamps_us[backs] <= self._first_us)
            restarts = backs[restarted].tolist()
            self.steps_back += len(backs)
        self._previous_us, self._shift_us = int(stamps_us[-1]), int(times[-1] - stamps_us[-1])
        times[0] = max(times[0], self._latest_us)
        np.maximum.accumulate(times, out=times)
        self._latest_us = int(times[-1])
        self.restarts_us += map(times.item, restarts)
        return kept, times

    @property
    def warnings(self) -> list[str]:
        restarts = len(self.restarts_us)
        jumps = self.steps_back - restarts
        notes = {
            f"the clock starts again {counted(restarts, 'time')}; each begins a new trip": restarts,
            f"the clock jumps back {counted(jumps, 'time')}; time was made to run on": jumps,
        }
        return [note for note, count in notes.items() if count]

    @staticmethod
    def _shifts_past_jumps(steps: NDArray[np.int64], backs: NDArray[np.intp]) -> NDArray[np.int64]:
        """The shifts that turn each step back into a usual step forward."""
        forward = steps[(steps > 0) & (steps <= _SET_US)]
        shifts = np.zeros_like(steps)
        shifts[backs] = (int(np.median(forward)) if len(forward) else 1) - steps[backs]
        return shifts.cumsum()

    def _outliers(self, stamps_us: NDArray[np.int64], next_us: int | None) -> NDArray[np.bool_]:
        head = [] if self._previous_us is None else [self._previous_us]
        tail = [] if next_us is None else [next_us]
        stamps = np.concatenate((np.array(head, np.int64), stamps_us, np.array(tail, np.int64)))
        wild = np.zeros(len(stamps), bool)
        steps = np.diff(stamps)
        if len(stamps) > 2 and (steps.min() < -_JITTER_US or steps.max() > DAY_US):
            before, own, after = stamps[:-2], stamps[1:-1], stamps[2:]
            astray = (own > after + _JITTER_US) | (own < before - _JITTER_US)
            wild[1:-1] = astray & (before <= after + _JITTER_US // 2)
            # With one neighbour only, nothing short of a day tells a fault from a gap.
            wild[0] = abs(steps[0]) > DAY_US and not wild[1]
            wild[-1] = abs(steps[-1]) > DAY_US and not wild[-2]
        return wild[len(head) : len(stamps) - len(tail)]


def month_number(name: str) -> int | None:
    """From 1 to 12, for a month's name or abbreviation in any of the known languages."""
    for number, prefixes in enumerate(_MONTH_PREFIXES, 1):
        if name.lower().startswith(tuple(prefixes.split())):
            return number
    return None
