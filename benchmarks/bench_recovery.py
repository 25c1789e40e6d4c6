"""How soon a live vehicle is served again after each service is killed, or frozen."""

import os
import signal
import time
from collections.abc import Callable, Iterator

from system import new_home, running, teach_every_app, virtual_hours, write_log
from timing import Figure

from driveprint.recordings.trip import VIRTUAL_VEHICLE, Trip
from driveprint_ingest.live import LiveVehicle
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Heartbeat
from driveprint_proto.roster import Roster
from driveprint_supervisor.reconciler import STABLE_AFTER_S

INSTANCES = ("broker", "trainer", "ingest", "features", "apps", "accelerator-1", "supervisor")
FAULTS = {"killed": signal.SIGKILL, "frozen": signal.SIGSTOP}
STEP_S, PATIENCE_S = 0.1, 60


class Vehicle:
    """Its driver is named, so that cruise control asks the core from the first second."""

    def __init__(self, bus: Bus, trip: Trip) -> None:
        self.roster = Roster()
        self._bus, self._origins, self._blocks = bus, trip.info.signals, trip.blocks(STEP_S)
        self._vehicle = LiveVehicle(bus, self.roster, VIRTUAL_VEHICLE, "benchmark", "Ada")
        self._sent_s = self._served_s = 0.0
        bus.on(Heartbeat, self.roster.hear)
        bus.on(Decisions, self._hear)
        bus.join()

    def drive_until(self, condition: Callable[[], object]) -> None:
        due = began = time.monotonic()
        while not condition():
            assert due - began < PATIENCE_S, "the system did not come back"
            self._vehicle.push(block := next(self._blocks), self._origins)
            self._sent_s, due = block.until_us / 1e6, due + STEP_S
            while (left_s := due - time.monotonic()) > 0:
                self._bus.poll(left_s)

    def drive_until_served(self) -> None:
        """Until a block that is yet to be sent gets advice in the driver's own style."""
        since_s = self._sent_s
        self.drive_until(lambda: self._served_s > since_s)

    def _hear(self, message: Decisions) -> None:
        for decision in message.decisions:
            if decision.get("status") == "personal":
                self._served_s = decision["t"]


def measure() -> Iterator[Figure]:
    with new_home() as home:
        teach_every_app()
        (trip,) = virtual_hours(1)
        with running(write_log(home / "minute", [trip], 60), "--backend", "rtl") as (_, bus):
            vehicle = Vehicle(bus, trip)
            for fault, number in FAULTS.items():
                # Otherwise the supervisor would take it for a crash loop, and back off.
                calm_at = time.monotonic() + STABLE_AFTER_S
                vehicle.drive_until(lambda: time.monotonic() > calm_at)  # noqa: B023
                for instance in INSTANCES:
                    taken_s = _recovery_s(vehicle, instance, number)
                    yield Figure(f"Live again after `{instance}` is {fault}", taken_s, "s")


def _recovery_s(vehicle: Vehicle, instance: str, fault: int) -> float:
    """Until it has a successor, every instance beats, and the vehicle is served."""
    vehicle.drive_until_served()
    before = vehicle.roster.alive()
    # The other services end with their supervisor.
    lost = INSTANCES if instance == "supervisor" else [instance]

    def is_replaced() -> bool:
        alive = vehicle.roster.alive()
        return all(name in alive and alive[name].boot != before[name].boot for name in lost)

    began = time.monotonic()
    os.kill(before[instance].pid, fault)
    vehicle.drive_until(is_replaced)
    vehicle.drive_until_served()
    return time.monotonic() - began
