"""Prints what the apps decide: in a terminal for `up` and `replay`, or as a container's service."""

import time
from collections.abc import Callable, Sequence

from cachetools import LRUCache

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import NewDecisions
from driveprint.recordings.trip import is_simulated
from driveprint.words import clock
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Events, Heartbeat, Notice
from driveprint_proto.service import Service, service_options

MOST_VEHICLES = 10
SILENT_AFTER_S = 30
_TRIPS_REMEMBERED = 4096
_FLEET = (
    f"More than {MOST_VEHICLES} vehicles are driving. Of the others, only urgent events are shown "
    "here; `driveprint tail` shows everything."
)


class DecisionPrinter:
    """Prints a line each time that an app's decision changes."""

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


class Narrator:
    """Prints what crosses the bus. Of a fleet it receives only a few vehicles' decisions."""

    def __init__(self, bus: Bus, clock: Callable[[], float] = time.monotonic) -> None:
        self.is_listening = False
        self._bus = bus
        self._clock = clock
        self._printer = DecisionPrinter()
        self._heard_at: dict[str, float] = {}
        """For each vehicle whose trip is being printed."""
        self._chosen: list[str] = []
        """In a fleet, the only vehicles whose decisions are subscribed to."""

    def listen(self) -> None:
        self.is_listening = True
        self._bus.on(Notice, self._on_notice)
        self._bus.on(Decisions, self._on_decisions)

    def stop(self) -> None:
        self._leave_fleet()
        self._bus.off(Notice)
        self._bus.off(Decisions)
        self.is_listening, self._heard_at = False, {}

    def tick(self) -> None:
        """Listen to every vehicle again once those that were followed have stopped."""
        since = self._clock() - SILENT_AFTER_S
        self._heard_at = {vehicle: at for vehicle, at in self._heard_at.items() if at > since}
        if not self._heard_at:
            self._leave_fleet()

    def _on_notice(self, notice: Notice) -> None:
        is_beginning = notice.trip and not notice.epoch
        if not (is_beginning and self._chosen) or notice.vehicle in self._chosen:
            self._printer.on_notice(notice)

    def _on_decisions(self, message: Decisions) -> None:
        vehicle = message.vehicle
        if not self._chosen and len(self._heard_at.keys() - {vehicle}) >= MOST_VEHICLES:
            self._enter_fleet()
        if not self._chosen or vehicle in self._chosen:
            self._printer.on_decisions(message.decisions)
            self._heard_at[vehicle] = self._clock()
            if message.last:
                del self._heard_at[vehicle]

    def _on_events(self, message: Events) -> None:
        for event in message.events:
            if event.urgent and event.vehicle not in self._chosen:
                _print_safely(f"{event.vehicle}: {event.text}")

    def _enter_fleet(self) -> None:
        self._chosen = list(self._heard_at)
        print(f"\n{_FLEET}", flush=True)
        self._bus.off(Decisions)
        self._bus.on(Events, self._on_events)
        for vehicle in self._chosen:
            self._bus.on(Decisions, self._on_decisions, vehicle)

    def _leave_fleet(self) -> None:
        if self._chosen:
            self._bus.on(Decisions, self._on_decisions)
            self._bus.off(Events)
        while self._chosen:
            self._bus.off(Decisions, self._chosen.pop())


def _print_safely(line: str) -> None:
    """A file's name may hold escape codes, which the terminal would obey."""
    print("".join(letter if letter.isprintable() else "?" for letter in line), flush=True)


def main() -> None:
    def on_heartbeat(beat: Heartbeat) -> None:
        is_playing = beat.details.get("state") == "playing"
        if beat.service != "ingest" or narrator.is_listening == is_playing:
            return
        if is_playing:
            narrator.listen()
        else:
            # The virtual car drives on after its story, but its lines would flood the log.
            narrator.stop()
            print(f"\n{beat.details.get('error', 'The story has ended.')}", flush=True)

    with Service(service_options("narrator").parse_args(), observer=True) as service:
        narrator = Narrator(service)
        narrator.listen()
        service.on(Heartbeat, on_heartbeat)
        service.run(narrator.tick)


if __name__ == "__main__":
    main()
