"""Live vehicles on the model back end: the delay of a cruise decision, and the size of a fleet."""

import multiprocessing
import statistics
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import zmq
from system import new_home, running, teach_every_app, virtual_hours, write_log
from timing import Comparison, Figure

from driveprint.profiles.groups import group_vehicles
from driveprint.profiles.store import Store
from driveprint.recordings.trip import VIRTUAL_VEHICLE, SignalBlock, Trip
from driveprint_ingest.live import LiveVehicle
from driveprint_proto.bus import Bus
from driveprint_proto.messages import AskDrivers, Decisions, Heartbeat
from driveprint_proto.roster import Roster

STEP_S, STEPS_IN_A_SECOND = 0.1, 10
# Long enough for the driver to be recognised, so that cruise control asks the core.
RUN_UP_STEPS = 3000
FLEETS = (100, 150, 175, 200, 225, 250, 300, 400, 500, 700, 1000)
FLEET_STEPS = 100
MOST_DELAY_S = 0.25


class Fleet:
    """Like vehicles of one group on the same drive, whose seconds begin at different moments."""

    def __init__(self, bus: Bus, home: Path, trip: Trip, size: int) -> None:
        self.delays_s: list[float] = []
        self.personal = 0
        self._bus, self._origins, roster = bus, trip.info.signals, Roster()
        self._steps = list(islice(trip.blocks(STEP_S), 2 * RUN_UP_STEPS))
        names = [f"{VIRTUAL_VEHICLE}-{number}" for number in range(size)]
        self._vehicles = {name: LiveVehicle(bus, roster, name, "benchmark") for name in names}
        self._places = {name: RUN_UP_STEPS + n % STEPS_IN_A_SECOND for n, name in enumerate(names)}
        self._sent_at = {name: deque[float]() for name in names}
        with Store(home) as store:
            group_vehicles(store, [VIRTUAL_VEHICLE, *names])
        bus.on(Heartbeat, roster.hear)
        bus.on(Decisions, self._hear)
        bus.join()
        for name, place in self._places.items():
            self._vehicles[name].push(trip.signals.between(0, 3_000_000), self._origins)
            bus.call(AskDrivers(vehicle="none"))  # Answered after the trip's plan.
            self._send(name, trip.signals.between(3_000_000, self._steps[place].start_us))
            self.await_decisions(60)
        self.delays_s.clear()

    def drive(self, steps: int, step_s: float = STEP_S) -> None:
        """A block's delay counts from when it was due, in case this process falls behind."""
        due = time.perf_counter()
        for _ in range(steps):
            for name, place in self._places.items():
                due += step_s / len(self._places)
                while (left_s := due - time.perf_counter()) > 0:
                    self._bus.poll(left_s)
                self._send(name, self._steps[place], due if len(self._places) > 1 else None)
                self._places[name] += 1
            self._bus.poll(0)

    def await_decisions(self, patience_s: float) -> bool:
        deadline = time.perf_counter() + patience_s
        while any(self._sent_at.values()) and time.perf_counter() < deadline:
            self._bus.poll(0.01)
        return not any(self._sent_at.values())

    def _send(self, name: str, block: SignalBlock, due: float | None = None) -> None:
        self._sent_at[name].append(due or time.perf_counter())
        self._vehicles[name].push(block, self._origins)

    def _hear(self, message: Decisions) -> None:
        self.delays_s.append(time.perf_counter() - self._sent_at[message.vehicle].popleft())
        self.personal += any(decision.get("status") == "personal" for decision in message.decisions)


def measure() -> Iterator[Comparison | Figure]:
    with new_home() as home:
        teach_every_app()
        (trip,) = virtual_hours(1)
        options = (write_log(home / "minute", [trip], 60), "--backend", "model")
        with running(*options) as (_, bus):
            fleet = Fleet(bus, home, trip, 1)
            fleet.drive(1000, step_s=0.01)
            assert fleet.await_decisions(1)
            assert fleet.personal > len(fleet.delays_s) / 2
        yield Comparison(
            "Signal to cruise decision, four apps, median",
            statistics.median(fleet.delays_s),
            "bare proxy round trip",
            _bare_round_trip_s(home),
        )
        carried = 0
        for size in FLEETS:
            with running(*options) as (_, bus):
                fleet = Fleet(bus, home, trip, size)
                fleet.drive(FLEET_STEPS)
                if not fleet.await_decisions(1) or max(fleet.delays_s) > MOST_DELAY_S:
                    break
            carried = size
        yield Figure("Live at 10 Hz, every block decided within 0.25 s", carried, "vehicles")


def _bare_round_trip_s(folder: Path) -> float:
    """Client, proxy and echo in three processes, back to back."""
    front, back = f"ipc://{folder}/front", f"ipc://{folder}/back"
    spawn = multiprocessing.get_context("spawn").Process
    peers = [spawn(target=_proxy, args=(front, back)), spawn(target=_echo, args=(back,))]
    for peer in peers:
        peer.start()
    with zmq.Context.instance().socket(zmq.DEALER) as client:
        client.connect(front)
        times_s = []
        for _ in range(5000):
            start = time.perf_counter()
            client.send(bytes(256))
            client.recv()
            times_s.append(time.perf_counter() - start)
    for peer in peers:
        peer.kill()
    return statistics.median(times_s)


def _proxy(*endpoints: str) -> None:
    sockets = [zmq.Context.instance().socket(zmq.DEALER) for _ in endpoints]
    for socket, endpoint in zip(sockets, endpoints, strict=True):
        socket.bind(endpoint)
    zmq.proxy(*sockets)


def _echo(endpoint: str) -> None:
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.connect(endpoint)
    while True:
        socket.send(socket.recv())
