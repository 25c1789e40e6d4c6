"""Sums up a trip's state decisions, and puts decisions and summaries into words."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import chain, compress, groupby
from operator import itemgetter

from driveprint.apps.base import Column, Decision
from driveprint.apps.decision_table import column, unstamped
from driveprint.apps.state.decider import STANDING
from driveprint.apps.state.events import LIMITS
from driveprint.apps.state.model import STATES
from driveprint.words import clock, counted

COLUMNS = (
    *(Column(f"{state}_s", f"{state.capitalize()} driving", "s") for state in STATES),
    *(Column(event, event.replace("_", " ").capitalize(), "", "per_100km") for event in LIMITS),
)

_Runs = list[tuple[Decision, int]]
"""Decisions, each with the number of seconds on end for which it held."""


def summarize(decisions: Sequence[Decision]) -> Decision:
    """What was measured in no second is None, and `not_measured` gives the reason."""
    runs = [(decision, len(list(run))) for decision, run in groupby(unstamped(decisions))]
    judged = [run for run in runs if run[0]["state"]]
    states = _seconds_by(itemgetter("state"), judged)
    events = Counter(chain.from_iterable(own["events"] * seconds for own, seconds in runs))
    unjudged = _seconds_by(itemgetter("reason"), [run for run in runs if not run[0]["state"]])
    reasons: dict[str, str | None] = {
        state: _why_not(state, judged) if judged else _chief(unjudged) for state in STATES
    }
    reasons |= {name: _why_not(name, runs) for name in (*LIMITS, "unusual")}
    unusual_s = sum(seconds for decision, seconds in runs if decision["unusual"])
    return {
        "seconds": {state: None if reasons[state] else states[state] for state in STATES},
        "judged_by": dict(_seconds_by(itemgetter("judged_by"), judged)),
        "unjudged_s": dict(unjudged.most_common()),
        "alerts": alerts(decisions) if any(own["alert"] for own, _ in judged) else [],
        "events": {event: None if reasons[event] else events[event] for event in LIMITS},
        "unusual_s": None if reasons["unusual"] else unusual_s,
        "not_measured": {name: reason for name, reason in reasons.items() if reason},
    }


def _seconds_by(value_of: Callable[[Decision], str], runs: _Runs) -> Counter[str]:
    counts = Counter[str]()
    for decision, seconds in runs:
        counts[value_of(decision)] += seconds
    return counts


def _why_not(name: str, runs: _Runs) -> str | None:
    """The chief reason why something was never measured. None if it was at least once."""
    try:
        return _chief(_seconds_by(lambda decision: decision["not_measured"][name], runs))
    except KeyError:
        return None


def _chief(reasons: Counter[str]) -> str:
    """The commonest reason. Every trip stands at times, so that counts last."""
    return max(reasons, key=lambda why: (why != STANDING, reasons[why]), default="no driving")


def alerts(decisions: Sequence[Decision]) -> list[Decision]:
    """Each alert once, although it falls silent while the car stands."""
    raised = column(decisions, "alert")
    judged = compress(range(len(raised)), column(decisions, "state"))
    runs = ((alert, list(run)) for alert, run in groupby(judged, raised.__getitem__) if alert)
    return [
        {"alert": alert, "start_s": decisions[run[0]]["t"], "end_s": decisions[run[-1]]["t"] + 1}
        for alert, run in runs
    ]


def describe(decision: Decision) -> str:
    """A state short of an alert may flicker, so it is left out."""
    if decision["alert"]:
        return f"alert: {decision['alert']} driving"
    if decision["events"]:
        return _spoken(decision["events"])
    if decision["unusual"] and decision["judged_by"] != "model":
        return "unusual driving for this driver"
    is_fine = decision["state"] == "normal" and not decision["reason"]
    return "driving looks normal" if is_fine else ""


def describe_summary(summary: Decision) -> str:
    judged_s = sum(summary["judged_by"].values())
    parts = [
        f"{state} {clock(seconds)}" for state, seconds in summary["seconds"].items() if seconds
    ]
    if judged_s and "model" not in summary["judged_by"]:
        parts[-1] += " (built-in rule)"
    begun = Counter(alert["alert"] for alert in summary["alerts"])
    parts += [counted(count, f"{state} alert") for state, count in begun.items()]
    parts += [f"{_spoken([name])} × {count}" for name, count in summary["events"].items() if count]
    if summary["unusual_s"]:
        parts.append(f"unusual for this driver {clock(summary['unusual_s'])}")
    if not judged_s:
        parts.append(f"not judged ({summary['not_measured']['normal']})")
    parts += [
        f"{clock(seconds)} not judged ({why})"
        for why, seconds in summary["unjudged_s"].items()
        if why != STANDING and 0 < judged_s < 10 * seconds
    ]
    missing = [name for name in summary["not_measured"] if judged_s or name not in STATES]
    return ", ".join(parts) + (f"; not measured: {_spoken(missing)}" if missing else "")


def _spoken(names: Sequence[str]) -> str:
    return ", ".join(names).replace("_", " ")
