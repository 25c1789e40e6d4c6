"""Live vehicles for a running system to carry, and their enrolments."""

import gc
import math
import time
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from driveprint.apps.current_driver import CORE_IS_LATE
from driveprint.journal import Journal
from driveprint.parallel import in_parallel, workers
from driveprint.recordings.recording import MICROSECONDS, Origin, Samples
from driveprint.recordings.trip import VIRTUAL_VEHICLE, SignalBlock, Trip, digest
from driveprint.store import journal
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint_ingest.live import LiveVehicle
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Decisions, Heartbeat
from driveprint_proto.roster import Roster

# Long enough for the driver to be recognised, so that cruise control asks the core.
_RUN_UP_S, _SPREAD_S, _LONGEST_S = 200, 200, 900
_SAVE_INTERVAL_S = 120
_FIRST_BLOCK_S, _ENROLMENT_S = 3, 200
_STARTING_AT_ONCE = 20
_SENDING_INTERVAL_S = 0.005


def through_a_dongle(trip: Trip) -> Trip:
    """Five OBD-II signals at 1 Hz, polled one after another. Two are made up from the pedal."""
    own = trip.signals.samples
    values = {name: own[name].values[::10] for name in ("speed", "engine_speed", "pedal")}
    values["throttle"] = 0.1 + 0.8 * values["pedal"]
    values["engine_load"] = np.sqrt(values["pedal"])
    samples = {
        name: Samples(np.arange(len(each)) * MICROSECONDS + turn * 150_000, each)
        for turn, (name, each) in enumerate(values.items())
    }
    info = replace(trip.info, signals={name: Origin(name, 1.0) for name in samples})
    return Trip(info, SignalBlock(0, len(values["speed"]) * MICROSECONDS, samples))


def each_enrolled(home: Path, drives: Sequence[Trip], count: int) -> list[str]:
    """Each vehicle has a driver for each drive, enrolled with a piece of it that no other has.

    The models are fitted, as in a fleet that has run for a while. All trips get one result in the
    journal, since the trainer would otherwise spend minutes on them.
    """
    names = [f"{VIRTUAL_VEHICLE}-own-{number}" for number in range(count)]
    with Store(home) as store, store.transaction():
        for number, name in enumerate(names):
            for place, drive in enumerate(drives):
                start_us = 10 * MICROSECONDS + number * 600_001 % (_SPREAD_S * MICROSECONDS)
                stored = store.put(_piece(drive, start_us, name))
                store.set_person(stored, f"Driver {place} of {number}")
        first, *others = store.trips()
        Journal(store, Training(store)).record([first])
        result = journal.result_of(store, first)
        for stored in others:
            journal.save_result(store, stored, result, [], "")
    with workers():
        shares = [names[first : first + 250] for first in range(0, count, 250)]
        list(in_parallel(partial(_fit_models, home), shares))
    return names


def _piece(drive: Trip, start_us: int, vehicle: str) -> Trip:
    part = drive.signals.between(start_us, start_us + _ENROLMENT_S * MICROSECONDS)
    samples = {signal: own.shifted(-start_us) for signal, own in part.samples.items()}
    info = replace(drive.info, id=digest(samples), vehicle=vehicle)
    return Trip(info, SignalBlock(0, _ENROLMENT_S * MICROSECONDS, samples))


def _fit_models(home: Path, vehicles: Sequence[str]) -> None:
    with Store(home) as store:
        training = Training(store)
        for vehicle in vehicles:
            training.plan(store.trips(vehicle)[0].info)


class Fleet:
    """Each vehicle is at another point of the same drive, and of its second."""

    def __init__(self, bus: Bus, trip: Trip, names: list[str], rate_hz: int) -> None:
        self.roster = Roster()
        self.delays_s: list[float] = []
        self.personal = 0
        """How many of those blocks had advice in the driver's own style, which takes the core."""
        self.late = 0
        """How many decisions had to do without the core."""
        self._bus, self._trip, self._names, self._rate_hz = bus, trip, names, rate_hz
        self._steps = list(islice(trip.blocks(1 / rate_hz), _LONGEST_S * rate_hz))
        self._vehicles: dict[str, LiveVehicle] = {}
        self._places: dict[str, int] = {}
        self._due: dict[str, deque[float]] = {}
        self._undecided = 0
        bus.on(Heartbeat, self.roster.hear)
        bus.on(Decisions, self._hear)
        bus.join()
        while not self.roster.has_heard_all:
            bus.poll(0.1)

    def grow_to(self, size: int) -> None:
        self._bus.gather_s = 0
        for first in range(len(self._vehicles), size, _STARTING_AT_ONCE):
            numbers = range(first, min(first + _STARTING_AT_ONCE, size))
            vehicles = [self._start(self._names[number]) for number in numbers]
            # Until then they would join the blocks that they are given.
            while any(vehicle.is_planning for vehicle in vehicles):
                self._bus.poll(0.01)
            for number in numbers:
                self._run_up(number)
            self.await_decisions(60)
        gc.freeze()  # A search through all of these objects would hold up the vehicles.

    def drive(self, seconds: float, speed: float = 1) -> None:
        """A block's delay counts from when it was due, in case this process falls behind."""
        self.delays_s, self.personal, self.late = [], 0, 0
        is_alone = len(self._places) == 1
        self._bus.gather_s = interval_s = 0 if is_alone else _SENDING_INTERVAL_S
        due = sent_at = time.perf_counter()
        for _ in range(math.ceil(seconds * self._rate_hz)):
            for name, place in self._places.items():
                due += 1 / (speed * self._rate_hz * len(self._places))
                if due > sent_at:
                    self._bus.poll(0)
                    sent_at = due + interval_s
                    while (left_s := sent_at - time.perf_counter()) > 0:
                        self._bus.poll(left_s)
                self._send(name, self._steps[place], None if is_alone else due)
                self._places[name] += 1

    def await_decisions(self, patience_s: float) -> bool:
        deadline = time.perf_counter() + patience_s
        while self._undecided and time.perf_counter() < deadline:
            self._bus.poll(0.01)
        return not self._undecided

    def _start(self, name: str) -> LiveVehicle:
        vehicle = self._vehicles[name] = LiveVehicle(self._bus, self.roster, name, "benchmark")
        self._due[name] = deque()
        first = self._trip.signals.between(0, _FIRST_BLOCK_S * MICROSECONDS)
        vehicle.push(first, self._trip.info.signals)
        return vehicle

    def _run_up(self, number: int) -> None:
        """The trainer saves the long first block, and so each trip's next save at another time."""
        name, rate_hz = self._names[number], self._rate_hz
        place = self._places[name] = _RUN_UP_S * rate_hz + 731 * number % (_SPREAD_S * rate_hz)
        unsaved = 2 + 389 * number % (_SAVE_INTERVAL_S * rate_hz)
        # The last step comes alone, since the services hold on to their latest block.
        places = _FIRST_BLOCK_S * rate_hz, max(place - unsaved, 125 * rate_hz), place - 1, place
        for span in pairwise(self._steps[each].start_us for each in places):
            self._send(name, self._trip.signals.between(*span))

    def _send(self, name: str, block: SignalBlock, due: float | None = None) -> None:
        self._due[name].append(due or time.perf_counter())
        self._undecided += 1
        self._vehicles[name].push(block, self._trip.info.signals)

    def _hear(self, message: Decisions) -> None:
        self.delays_s.append(time.perf_counter() - self._due[message.vehicle].popleft())
        self._undecided -= 1
        for decision in message.decisions:
            self.personal += decision.get("status") == "personal"
            self.late += decision.get("reason") == CORE_IS_LATE
