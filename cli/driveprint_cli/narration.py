"""Tells in the terminal what the apps decide, a line each time that it changes."""

from collections.abc import Iterable

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.recent import Recent
from driveprint.recordings.trip import is_simulated
from driveprint_cli.output import clock
from driveprint_proto.messages import Notice

_LINES_REMEMBERED = 4096


class Narrator:
    def __init__(self) -> None:
        self._apps = {app.name: app for app in load_apps()}
        self.tells_simulated = True
        self._new = NewDecisions()
        self._said = Recent[str](_LINES_REMEMBERED)

    def on_notice(self, notice: Notice) -> None:
        if not self._tells(notice.vehicle):
            return
        if notice.epoch:
            print(f"{'':9}{notice.text}", flush=True)
        else:
            simulated = " (simulated)" if is_simulated(notice.vehicle) else ""
            print(f"\n{notice.text}{simulated}", flush=True)

    def on_decisions(self, decisions: Iterable[Decision]) -> None:
        for decision in self._new.among(decisions):
            if (app := self._apps.get(decision["app"])) is None or not self._tells(
                decision["vehicle"]
            ):
                continue
            key, words = f"{decision['trip']} {app.name}", app.describe(decision)
            if words and words != self._said.get(key):
                self._said.put(key, words)
                print(f"{clock(decision['t']):>7}  {app.name:<9} {words}", flush=True)

    def _tells(self, vehicle: str) -> bool:
        return self.tells_simulated or not is_simulated(vehicle)
