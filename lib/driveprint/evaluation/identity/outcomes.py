"""How whole trips ended, with the thresholds that a user gets."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import inf
from statistics import median

import msgspec

from driveprint.evaluation.identity.trials import Outcome, Result
from driveprint.evaluation.intervals import Estimate, rate_interval


class Rate(msgspec.Struct, frozen=True):
    """A trip counts once for each household that it was tested in."""

    count: int
    of: int
    value: float | None
    low: float | None
    high: float | None

    def text(self) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "none"
        return f"{self.count} of {self.of}, {Estimate(self.value, self.low, self.high).percent()}"


class OwnerOutcomes(msgspec.Struct, frozen=True):
    named: Rate
    named_wrongly: Rate
    """Of those named."""
    called_unknown: Rate
    """At any time during the trip."""
    false_changes: Rate
    median_s_to_name: float | None
    first_likely_wrong: Rate
    """Of the trips that got a `likely` name."""
    median_s_to_likely: float | None
    """Of motion, over all trips. None if half of them never got one."""


class ImpostorOutcomes(msgspec.Struct, frozen=True):
    caught: Rate
    """Unknown at the trip's end."""
    caught_at_any_time: Rate
    named: Rate
    median_s_to_catch: float | None


def owner_outcomes(results: Iterable[Result]) -> OwnerOutcomes:
    own = [result for result in results if result.driver in result.roles.owners]
    named = [result for result in own if _outcome(result).named]
    likely = [result for result in own if _outcome(result).first_likely]
    to_likely_s = median([_outcome(result).likely_after_s for result in own] or [inf])
    return OwnerOutcomes(
        named=_rate(own, lambda result: _outcome(result).status == "known"),
        named_wrongly=_rate(named, lambda result: _outcome(result).named != result.driver),
        called_unknown=_rate(own, lambda result: _outcome(result).ever_unknown),
        false_changes=_rate(own, lambda result: _outcome(result).changes > 0),
        median_s_to_name=_median_s(own, "known"),
        first_likely_wrong=_rate(likely, lambda r: _outcome(r).first_likely != r.driver),
        median_s_to_likely=to_likely_s if to_likely_s < inf else None,
    )


def impostor_outcomes(results: Iterable[Result]) -> ImpostorOutcomes:
    others = [result for result in results if result.driver in result.roles.impostors]
    return ImpostorOutcomes(
        caught=_rate(others, lambda result: _outcome(result).status == "unknown"),
        caught_at_any_time=_rate(others, lambda result: _outcome(result).ever_unknown),
        named=_rate(others, lambda result: _outcome(result).status == "known"),
        median_s_to_catch=_median_s(others, "unknown"),
    )


def _outcome(result: Result) -> Outcome:
    assert result.outcome
    return result.outcome


def _rate(results: Sequence[Result], holds: Callable[[Result], bool]) -> Rate:
    return trip_rate([(result.trip, holds(result)) for result in results])


def trip_rate(cases: Sequence[tuple[str, bool]]) -> Rate:
    """How often something holds, given each case's trip."""
    if not cases:
        return Rate(0, 0, None, None, None)
    totals = Counter(trip for trip, _ in cases)
    hits = Counter(trip for trip, holds in cases if holds)
    estimate = rate_interval([hits[trip] for trip in totals], list(totals.values()))
    return Rate(hits.total(), totals.total(), *estimate)


def _median_s(results: Sequence[Result], status: str) -> float | None:
    times_s = [o.settled_s or 0 for o in map(_outcome, results) if o.status == status]
    return median(times_s) if times_s else None
