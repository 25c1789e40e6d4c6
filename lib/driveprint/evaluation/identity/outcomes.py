"""How whole trips ended, with the thresholds that a user gets."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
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


class ImpostorOutcomes(msgspec.Struct, frozen=True):
    caught: Rate
    """Unknown at the trip's end."""
    caught_at_any_time: Rate
    named: Rate
    median_s_to_catch: float | None


def owner_outcomes(results: Iterable[Result]) -> OwnerOutcomes:
    own = [result for result in results if result.driver in result.roles.owners]
    named = [result for result in own if _outcome(result).named]
    return OwnerOutcomes(
        named=_rate(own, lambda result: _outcome(result).status == "known"),
        named_wrongly=_rate(named, lambda result: _outcome(result).named != result.driver),
        called_unknown=_rate(own, lambda result: _outcome(result).ever_unknown),
        false_changes=_rate(own, lambda result: _outcome(result).changes > 0),
        median_s_to_name=_median_s(own, "known"),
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
    if not results:
        return Rate(0, 0, None, None, None)
    totals = Counter(result.trip for result in results)
    hits = Counter(result.trip for result in results if holds(result))
    estimate = rate_interval([hits[trip] for trip in totals], list(totals.values()))
    return Rate(hits.total(), totals.total(), *estimate)


def _median_s(results: Sequence[Result], status: str) -> float | None:
    times_s = [o.settled_s or 0 for o in map(_outcome, results) if o.status == status]
    return median(times_s) if times_s else None
