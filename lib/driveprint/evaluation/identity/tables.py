"""The evaluations' tables, which the terminal and the page share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from driveprint.evaluation.identity.experiment import length_name
from driveprint.evaluation.identity.history import HistoryEvaluation
from driveprint.evaluation.identity.impostors import ImpostorEvaluation
from driveprint.evaluation.identity.naming import NamingEvaluation
from driveprint.evaluation.identity.trials import WHOLE_TRIP, WINDOW_S
from driveprint.evaluation.intervals import Estimate

Table = tuple[Sequence[str], list[Sequence[object]]]
_SHOWN_S = (WINDOW_S, 600, WHOLE_TRIP)


def accuracy_table(found: NamingEvaluation, *, others_learned: bool = False) -> Table:
    rows = (row for row in found.accuracy if row.others_learned == others_learned)
    cells = {
        ((row.drivers, row.method), row.length_s): Estimate(row.value, row.low, row.high)
        for row in sorted(rows, key=lambda row: -row.drivers)
    }
    return _by_length(("drivers", "named rightly by"), cells)


def naming_table(found: NamingEvaluation) -> Table:
    header = ("drivers", "trips named", "of those, wrongly", "ever unknown", "median time")
    return header, [
        (
            size,
            own.named.text(),
            own.named_wrongly.text(),
            own.called_unknown.text(),
            _minutes(own.median_s_to_name),
        )
        for size, own in reversed(found.outcomes.items())
    ]


def likely_table(found: NamingEvaluation) -> Table:
    return ("drivers", "median motion until likely", "first likely name wrong"), [
        (size, _minutes(own.median_s_to_likely), own.first_likely_wrong.text())
        for size, own in reversed(found.outcomes.items())
    ]


def calibration_table(found: NamingEvaluation) -> Table:
    return ("stated confidence", "right", "decisions"), [
        (f"{row.confidence:.0%}", f"{row.right:.0%}", row.decisions) for row in found.calibration
    ]


def history_table(found: HistoryEvaluation) -> Table:
    promised = f"at most {found.promised.false_alarm_bound:.0%}"
    return ("later trips", ""), [
        ("with an alarm", found.alarms.text()),
        ("promised by drivers arm", promised),
        ("unwatched", found.unwatched.text()),
        ("named", found.named.text()),
    ]


def alarms_table(found: HistoryEvaluation) -> Table:
    """The trips with an alarm, and those that were unwatched."""
    return ("recording", "trip", "outcome"), [
        (own.recording, own.trip, "alarm" if own.alarm else f"unwatched: {own.reason}")
        for own in found.later_trips
        if own.alarm or own.strangeness is None
    ]


def error_rate_table(found: ImpostorEvaluation) -> Table:
    cells = {
        ((row.owners, _yes_no(row.reference), row.method), row.length_s): Estimate(
            row.equal_error_rate, row.low, row.high
        )
        for row in sorted(found.trade_offs, key=lambda row: (row.owners, not row.reference))
    }
    return _by_length(("owners", "reference", "equal error rate of"), cells)


def defaults_table(found: ImpostorEvaluation) -> Table:
    header = ("owners", "reference", "owners ever unknown", "impostors caught", "median time")
    return (*header, "impostors named"), [
        (
            row.owners,
            _yes_no(row.reference),
            row.owner_trips.called_unknown.text(),
            row.impostor_trips.caught.text(),
            _minutes(row.impostor_trips.median_s_to_catch),
            row.impostor_trips.named.text(),
        )
        for row in sorted(found.defaults, key=lambda row: (row.owners, not row.reference))
    ]


def _by_length(header: Iterable[str], cells: Mapping[tuple[Any, int], Estimate]) -> Table:
    def cell(key: object, length_s: int) -> str:
        return cells[key, length_s].percent() if (key, length_s) in cells else "trips too short"

    keys = dict.fromkeys(key for key, _ in cells)
    return (*header, *map(length_name, _SHOWN_S)), [
        (*key, *(cell(key, length_s) for length_s in _SHOWN_S)) for key in keys
    ]


def _minutes(seconds: float | None) -> str:
    return "never" if seconds is None else f"{seconds / 60:.1f} min"


def _yes_no(flag: bool) -> str:
    return "yes" if flag else "no"
