"""One app's decisions on a stretch of a trip, each stamped only when somebody reads it."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any, overload

from driveprint.apps.base import STAMP_KEYS, Decision
from driveprint.recordings.recording import MICROSECONDS


class DecisionTable(Sequence[Decision]):
    """A read-only list of decisions. Each item is a new dict, so `column` is far quicker."""

    __slots__ = ("_offset_us", "_stamp", "rate_hz", "ticks", "unstamped")

    def __init__(
        self,
        stamp: Decision,
        offset_us: int,
        rate_hz: int,
        ticks: Sequence[int],
        unstamped: Sequence[Decision],
    ) -> None:
        """`stamp` has all of `STAMP_KEYS`, and `offset_us` is the trip's start in its recording."""
        self._stamp, self._offset_us, self.rate_hz = stamp, offset_us, rate_hz
        self.ticks = ticks
        self.unstamped = unstamped
        """As the decider made them. Many ticks may share one."""

    @property
    def app(self) -> str:
        return str(self._stamp["app"])

    def __len__(self) -> int:
        return len(self.ticks)

    @overload
    def __getitem__(self, place: int) -> Decision: ...

    @overload
    def __getitem__(self, place: slice) -> "DecisionTable": ...

    def __getitem__(self, place: int | slice) -> "Decision | DecisionTable":
        if isinstance(place, slice):
            return self._with(self.ticks[place], self.unstamped[place])
        return self._stamped(self.ticks[place], self.unstamped[place])

    def __iter__(self) -> Iterator[Decision]:
        for place, decision in enumerate(self.unstamped):
            yield self._stamped(self.ticks[place], decision)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def with_column(self, key: str, values: Iterable[Any]) -> "DecisionTable":
        """A copy with these values for `key`, in the decisions that have that key."""
        changed = [
            own if own.get(key, value) is value else {**own, key: value}
            for own, value in zip(self.unstamped, values, strict=True)
        ]
        return self._with(self.ticks, changed)

    def continued_by(self, later: Iterable["DecisionTable"]) -> "DecisionTable":
        ticks, unstamped = list(self.ticks), list(self.unstamped)
        for table in later:
            ticks += table.ticks
            unstamped += table.unstamped
        return self._with(ticks, unstamped)

    def _with(self, ticks: Sequence[int], unstamped: Sequence[Decision]) -> "DecisionTable":
        return DecisionTable(self._stamp, self._offset_us, self.rate_hz, ticks, unstamped)

    def _stamped(self, tick: int, decision: Decision) -> Decision:
        t = (self._offset_us + tick * MICROSECONDS // self.rate_hz) / MICROSECONDS
        return {**self._stamp, "t": t, **decision}


def unstamped(decisions: Sequence[Decision]) -> Sequence[Decision]:
    """The same decisions, for a reader that needs none of `STAMP_KEYS` and changes nothing."""
    return decisions.unstamped if isinstance(decisions, DecisionTable) else decisions


def column(decisions: Sequence[Decision], key: str) -> list[Any]:
    """Each decision's value for `key`, or None where it has none.

    >>> column([{"alarm": True}, {}], "alarm")
    [True, None]
    """
    return list(
        map(dict.get, decisions if key in STAMP_KEYS else unstamped(decisions), repeat(key))
    )


_TIME = itemgetter("t")


def in_time_order(tables: Iterable[Sequence[Decision]]) -> list[Decision]:
    """All of the tables' decisions. Those of one moment keep the order of their tables."""
    decisions: list[Decision] = []
    for table in tables:
        decisions += iter(table)
    if len(decisions) > 1:
        decisions.sort(key=_TIME)
    return decisions
