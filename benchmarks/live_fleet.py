"""Live vehicles for a running system to carry."""

import gc
import time
from collections import deque
from itertools import islice, pairwise

from msgspec.structs import replace

from driveprint.apps.current_driver import CORE_IS_LATE
from driveprint.recordings.trip import VIRTUAL_VEHICLE, SignalBlock, Trip, digest
from driveprint.store.groups import group_vehicles
from driveprint.store.store import Store
from driveprint_ingest.live import LiveVehicle
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Heartbeat
from driveprint_proto.roster import Roster

STEP_S, _STEP_US = 0.1, 100_000
# Long enough for the driver to be recognised, so that cruise control asks the core.
RUN_UP_STEPS = 3000
_MOST_STEPS = 9000
_FIRST_BLOCK_US = 3_000_000


def in_one_group(store: Store, count: int) -> list[str]:
    """Vehicles that share the models of the virtual car's story."""
    names = [f"{VIRTUAL_VEHICLE}-like-{number}" for number in range(count)]
    group_vehicles(store, [VIRTUAL_VEHICLE, *names])
    return names


def each_enrolled(store: Store, count: int) -> list[str]:
    """Each has two trips of two of the story's drivers, begun later so that its models differ."""
    story = store.confirmed_in_group(VIRTUAL_VEHICLE)
    owns = ([trip for trip in story if trip.info.driver == name] for name in ("Ada", "Ben"))
    lessons = [store.load(trip) for own in owns for trip in own[:2]]
    names = [f"{VIRTUAL_VEHICLE}-own-{number}" for number in range(count)]
    for number, name in enumerate(names, 1):
        for trip in lessons:
            rest = trip.signals.between(number * _STEP_US, trip.signals.until_us)
            samples = {signal: s.shifted(-rest.start_us) for signal, s in rest.samples.items()}
            info = replace(trip.info, id=digest(samples), vehicle=name)
            stored = store.put(Trip(info, SignalBlock(0, rest.until_us - rest.start_us, samples)))
            store.set_person(stored, info.driver)
    return names


class Fleet:
    """Each vehicle is at another point of the same drive, and of its second."""

    def __init__(self, bus: Bus, trip: Trip, names: list[str]) -> None:
        self.roster = Roster()
        self.delays_s: list[float] = []
        self.personal = 0
        """How many of those blocks had advice in the driver's own style, which takes the core."""
        self.late = 0
        """How many decisions had to do without the core."""
        self._bus, self._trip, self._names = bus, trip, names
        self._steps = list(islice(trip.blocks(STEP_S), _MOST_STEPS))
        gc.freeze()  # A search through all those blocks would hold up the vehicles.
        self._vehicles: dict[str, LiveVehicle] = {}
        self._places: dict[str, int] = {}
        self._due: dict[str, deque[float]] = {}
        bus.on(Heartbeat, self.roster.hear)
        bus.on(Decisions, self._hear)
        bus.join()

    def grow_to(self, size: int) -> None:
        signals = self._trip.signals
        for number, name in islice(enumerate(self._names), len(self._vehicles), size):
            place = self._places[name] = RUN_UP_STEPS + 731 * number % 2000
            vehicle = self._vehicles[name] = LiveVehicle(self._bus, self.roster, name, "benchmark")
            self._due[name] = deque()
            vehicle.push(signals.between(0, _FIRST_BLOCK_US), self._trip.info.signals)
            while vehicle.is_planning:  # Until then it would join the blocks that it is given.
                self._bus.poll(0.01)
            # The last second comes alone, since the apps hold on to their latest block.
            edges_us = _FIRST_BLOCK_US, *(self._steps[place - n].start_us for n in (10, 0))
            for span in pairwise(edges_us):
                self._send(name, signals.between(*span))
            self.await_decisions(60)

    def drive(self, steps: int, step_s: float = STEP_S) -> None:
        """A block's delay counts from when it was due, in case this process falls behind."""
        self.delays_s, self.personal, self.late = [], 0, 0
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
        while any(self._due.values()) and time.perf_counter() < deadline:
            self._bus.poll(0.01)
        return not any(self._due.values())

    def _send(self, name: str, block: SignalBlock, due: float | None = None) -> None:
        self._due[name].append(due or time.perf_counter())
        self._vehicles[name].push(block, self._trip.info.signals)

    def _hear(self, message: Decisions) -> None:
        self.delays_s.append(time.perf_counter() - self._due[message.vehicle].popleft())
        for decision in message.decisions:
            self.personal += decision.get("status") == "personal"
            self.late += decision.get("reason") == CORE_IS_LATE
