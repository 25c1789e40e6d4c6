"""Sums up a trip's state decisions, and puts decisions and summaries into words."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, filterfalse, groupby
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


def summarize(decisions: Sequence[Decision]) -> Decision:
    """What was measured in no second is None, and `not_measured` gives the reason."""
    seconds = unstamped(decisions)
    judged = list(filter(itemgetter("state"), seconds))
    states = Counter(map(itemgetter("state"), judged))
    events = Counter(chain.from_iterable(filter(None, map(itemgetter("events"), seconds))))
    unjudged = Counter(map(itemgetter("reason"), filterfalse(itemgetter("state"), seconds)))
    reasons: dict[str, str | None] = {
        state: _why_not(state, judged) if judged else _chief(unjudged) for state in STATES
    }
    reasons |= {name: _why_not(name, seconds) for name in (*LIMITS, "unusual")}
    unusual_s = sum(filter(None, map(itemgetter("unusual"), seconds)))
    return {
        "seconds": {state: None if reasons[state] else states[state] for state in STATES},
        "judged_by": dict(Counter(map(itemgetter("judged_by"), judged))),
        "unjudged_s": dict(unjudged.most_common()),
        "alerts": alerts(decisions),
        "events": {event: None if reasons[event] else events[event] for event in LIMITS},
        "unusual_s": None if reasons["unusual"] else unusual_s,
        "not_measured": {name: reason for name, reason in reasons.items() if reason},
    }


def _why_not(name: str, decisions: Sequence[Decision]) -> str | None:
    """The chief reason why something was never measured. None if it was at least once."""
    try:
        return _chief(Counter(map(itemgetter(name), map(itemgetter("not_measured"), decisions))))
    except KeyError:
        return None


def _chief(reasons: Counter[str]) -> str:
    """The commonest reason. Every trip stands at times, so that counts last."""
    return max(reasons, key=lambda why: (why != STANDING, reasons[why]), default="no driving")


def alerts(decisions: Sequence[Decision]) -> list[Decision]:
    """Each alert once, although it falls silent while the car stands."""
    if not any(raised := column(decisions, "alert")):
        return []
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
