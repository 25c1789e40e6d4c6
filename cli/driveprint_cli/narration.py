"""Tells in the terminal what the apps decide, a line each time that it changes."""

from collections.abc import Sequence

from cachetools import LRUCache

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.recordings.trip import is_simulated
from driveprint.words import clock
from driveprint_proto.messages import Notice

_TRIPS_REMEMBERED = 4096


class Narrator:
    def __init__(self) -> None:
        self._apps = {app.name: app for app in load_apps()}
        self._new = NewDecisions()
        self._is_hushed = LRUCache[str, bool](_TRIPS_REMEMBERED)
        self._said = LRUCache[str, dict[str, str]](_TRIPS_REMEMBERED)

    def on_notice(self, notice: Notice) -> None:
        if notice.epoch:
            _tell(f"{'':9}{notice.text}")
        else:
            # The virtual car's lessons rush by, and their decisions would bury its story.
            self._is_hushed[notice.trip] = notice.teaches and is_simulated(notice.vehicle)
            print()
            _tell(notice.text + (" (simulated)" if is_simulated(notice.vehicle) else ""))

    def on_decisions(self, decisions: Sequence[Decision]) -> None:
        """Those of one block, and so of one trip."""
        if not decisions or self._is_hushed.get(decisions[0]["trip"]):
            return
        trip = f"{decisions[0]['vehicle']} {decisions[0]['trip']}"
        said = self._said.setdefault(trip, {})
        for decision in self._new.among(decisions):
            name = decision["app"]
            try:
                words = self._apps[name].describe(decision)
            except (LookupError, TypeError, ValueError, AttributeError):
                continue  # Anyone on the bus can publish one, for any app or none.
            if words and words != said.get(name):
                said[name] = words
                _tell(f"{clock(decision['t']):>7}  {name:<9} {words}")


def _tell(line: str) -> None:
    """A file's name may hold escape codes, which the terminal would obey."""
    print("".join(letter if letter.isprintable() else "?" for letter in line), flush=True)
