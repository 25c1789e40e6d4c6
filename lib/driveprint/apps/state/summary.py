"""What a trip's decisions come to, in numbers and in words."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from driveprint.apps.base import Decision
from driveprint.apps.state.decider import STANDING
from driveprint.apps.state.events import LIMITS
from driveprint.apps.state.model import STATES
from driveprint.words import clock, counted


def summarize(decisions: Sequence[Decision]) -> Decision:
    states = Counter(decision["state"] for decision in decisions)
    events = Counter(event for decision in decisions for event in decision["events"])
    reasons = Counter(decision["reason"] for decision in decisions if not decision["state"])
    return {
        "seconds": {state: states[state] for state in STATES},
        "unjudged_s": dict(reasons.most_common()),
        "alerts": alerts(decisions),
        "events": {event: events[event] for event in LIMITS},
        "unusual_s": sum(decision["unusual"] for decision in decisions),
    }


def alerts(decisions: Sequence[Decision]) -> list[Decision]:
    """Each alert once, although it falls silent while the car stands."""
    judged = (decision for decision in decisions if decision["state"])
    runs = ((alert, list(run)) for alert, run in groupby(judged, itemgetter("alert")) if alert)
    return [
        {"alert": alert, "start_s": run[0]["t"], "end_s": run[-1]["t"] + 1} for alert, run in runs
    ]


def describe(decision: Decision) -> str:
    """A state short of an alert may flicker, and is not told. Events are, where there is none."""
    if decision["alert"]:
        return f"alert: {decision['alert']} driving"
    if decision["state"]:
        is_fine = decision["state"] == "normal" and not decision["reason"]
        return "driving looks normal" if is_fine else ""
    if decision["events"]:
        return ", ".join(decision["events"]).replace("_", " ")
    return "unusual driving for this driver" if decision["unusual"] else ""


def describe_summary(summary: Decision) -> str:
    judged = sum(summary["seconds"].values())
    parts = [
        f"{state} {clock(seconds)}" for state, seconds in summary["seconds"].items() if seconds
    ]
    begun = Counter(alert["alert"] for alert in summary["alerts"])
    parts += [counted(count, f"{state} alert") for state, count in begun.items()]
    parts += [f"{name.replace('_', ' ')} × {n}" for name, n in summary["events"].items() if n]
    if summary["unusual_s"]:
        parts.append(f"unusual for this driver {clock(summary['unusual_s'])}")
    unjudged = {why: s for why, s in summary["unjudged_s"].items() if why != STANDING or not judged}
    if not judged:
        return f"{', '.join(parts) or 'not judged'} ({'; '.join(unjudged)})"
    parts += [f"{clock(s)} not judged ({why})" for why, s in unjudged.items() if s > judged / 10]
    return ", ".join(parts)
