"""Prints what the apps decide, a line each time that it changes."""

from collections.abc import Sequence

from cachetools import LRUCache

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.recordings.trip import is_simulated
from driveprint.words import clock
from driveprint_proto.messages import Notice

_TRIPS_REMEMBERED = 4096


class DecisionPrinter:
    def __init__(self) -> None:
        self._apps = {app.name: app for app in load_apps()}
        self._new = NewDecisions()
        self._is_muted = LRUCache[str, bool](_TRIPS_REMEMBERED)
        self._last_lines = LRUCache[str, dict[str, str]](_TRIPS_REMEMBERED)

    def on_notice(self, notice: Notice) -> None:
        if notice.epoch:
            _print_safely(f"{'':9}{notice.text}")
        else:
            # The virtual car's enrolment drives play fast, and would flood the terminal.
            self._is_muted[notice.trip] = notice.teaches and is_simulated(notice.vehicle)
            print()
            _print_safely(notice.text + (" (simulated)" if is_simulated(notice.vehicle) else ""))

    def on_decisions(self, decisions: Sequence[Decision]) -> None:
        """Those of one block, and so of one trip."""
        if not decisions or self._is_muted.get(decisions[0]["trip"]):
            return
        trip = f"{decisions[0]['vehicle']} {decisions[0]['trip']}"
        last_lines = self._last_lines.setdefault(trip, {})
        for decision in self._new.among(decisions):
            name = decision["app"]
            try:
                words = self._apps[name].describe(decision)
            except (LookupError, TypeError, ValueError, AttributeError):
                continue  # Anyone on the bus can publish one, for any app or none.
            if words and words != last_lines.get(name):
                last_lines[name] = words
                _print_safely(f"{clock(decision['t']):>7}  {name:<9} {words}")


def _print_safely(line: str) -> None:
    """A file's name may hold escape codes, which the terminal would obey."""
    print("".join(letter if letter.isprintable() else "?" for letter in line), flush=True)
