"""Starts the supervisor, restarts it if it dies, and prints what the system decides."""

import time
from pathlib import Path

from driveprint.errors import DriveprintError, OutputError
from driveprint.store.outbox import Outbox
from driveprint.store.store import Store
from driveprint_cli.narrator import Narrator
from driveprint_cli.output import say
from driveprint_ingest.sources.base import Source
from driveprint_proto.address import LocalAddress
from driveprint_proto.bus import Bus
from driveprint_proto.dashboard_link import read_link
from driveprint_proto.failures import lasting_failure
from driveprint_proto.messages import Heartbeat, Notice
from driveprint_proto.roster import HEARTBEAT_INTERVAL_S, Roster
from driveprint_proto.service import STOP_GRACE_S
from driveprint_supervisor.processes import Processes
from driveprint_supervisor.reconciler import Instance, Reconciler

_POLL_S = 0.2
_DELIVERY_PATIENCE_S = 30
_SOURCE_ENDED = "The source has ended. `driveprint replay` plays more"
_STORY_ENDED = "The story has ended. The car drives on, and the dashboard steers it"


class Launcher:
    def __init__(
        self, address: LocalAddress, home: Path, greeting: str, live: Source | None
    ) -> None:
        self._address = address
        self._home = home
        self._greeting = greeting
        self._unopened_source = live
        self._roster = Roster()
        self._has_ended = False
        self._link_is_due = True

    def run(self, supervisor: Instance, *, once: bool, has_sinks: bool) -> None:
        """Until Ctrl-C, or with `once` until the source ends."""
        processes = Processes(self._address)
        reconciler = Reconciler(processes)
        try:
            reconciler.reconcile([supervisor], {}, time.monotonic())
            with Bus(self._address, observer=True) as bus:
                bus.on(Heartbeat, self._roster.hear)
                # The greeting waits for the first trip, so that a bad file prints only its error.
                bus.on(Notice, lambda _: self._greet())
                narrator = Narrator(bus)
                narrator.listen()
                while not (once and self._has_ended):
                    bus.poll(_POLL_S)
                    narrator.tick()
                    alive = self._roster.alive()
                    reconciler.reconcile([supervisor], alive, time.monotonic())
                    if once and (cause := lasting_failure(self._address.folder)):
                        raise DriveprintError(cause)
                    if once and "apps" in alive and "log_error" in alive["apps"].details:
                        raise OutputError(alive["apps"].details["log_error"])
                    if "ingest" in alive:
                        self._follow_source(narrator, alive["ingest"], once=once)
                    if self._link_is_due and "dashboard" in alive:
                        print(f"Dashboard: {read_link(self._home)}", flush=True)
                        self._link_is_due = False
                if has_sinks:
                    self._await_deliveries(bus)
        finally:
            processes.stop_all(STOP_GRACE_S)

    def _await_deliveries(self, bus: Bus) -> None:
        """Until every sink has had the last events, or is failing."""
        started = time.monotonic()
        with Store(self._home) as store:
            while (waited_s := time.monotonic() - started) < _DELIVERY_PATIENCE_S:
                bus.poll(_POLL_S)
                details = [beat.details for beat in self._roster.alive().values()]
                # By then the apps' heartbeat tells of the last events.
                is_stored = waited_s > 2 * HEARTBEAT_INTERVAL_S and not any(
                    own.get("events_waiting") for own in details
                )
                failing = {said.split()[0] for own in details for said in own.get("failing", ())}
                if is_stored and failing.issuperset(Outbox(store).behind()):
                    break
            for name in Outbox(store).behind():
                say(f"{name} has not had every event. They are kept, and sent by the next `up`.")

    def _greet(self) -> None:
        if self._greeting:
            say(self._greeting)
            self._greeting = ""

    def _follow_source(self, narrator: Narrator, ingest: Heartbeat, *, once: bool) -> None:
        state = ingest.details.get("state")
        if state == "failed":
            raise DriveprintError(ingest.details.get("error"))
        if self._unopened_source and "source" in ingest.details:
            self._greet()
            print(self._unopened_source.instructions(), flush=True)
            self._unopened_source = None
        if state == "idle":
            self._greet()
        if state == "ended" and not self._has_ended:
            self._has_ended = True
            if not once:
                # The virtual car drives on, but its lines would push the link off the screen.
                narrator.stop()
                is_story = "drivers" in ingest.details
                ending = _STORY_ENDED if is_story else _SOURCE_ENDED
                say(f"\n{ending}; Ctrl-C stops.")
                self._link_is_due = True
