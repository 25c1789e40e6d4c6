"""How many live vehicles the whole system carries on the model back end, and at what cost."""

import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import product, takewhile
from pathlib import Path
from typing import NamedTuple

import psutil
from live_fleet import Fleet, each_enrolled, through_a_dongle
from system import idle_system, new_home, virtual_hours
from timing import Figure, seconds

from driveprint.recordings.trip import Trip
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Heartbeat
from driveprint_proto.roster import SHARDED, Roster
from driveprint_proto.service import schedule_as_batch

# Enrolling the largest fleet takes most of this benchmark's time.
SIZES = {10: (70, 400, 500, 600, 700, 800, 900, 1000), 1: (500, 5000, 7000)}
REPLICAS, VEHICLES_ON_REPLICAS = (1, 2, 4), 400
DRIVING_S = 20
MOST_DELAY_S = 0.25


class Load(NamedTuple):
    """What a fleet of one size took of the system and the source together."""

    starting_s: float
    """CPU time to begin every trip, with its plan and its run-up."""
    block_s: dict[str, float]
    """CPU time for each block, by instance."""
    megabytes: float
    longest_delay_s: float
    """Infinite if a block was lost, or was decided without the core."""

    @property
    def is_carried(self) -> bool:
        return self.longest_delay_s <= MOST_DELAY_S


def measure() -> Iterator[Figure]:
    schedule_as_batch()  # As `ingest` does, for which this process stands in.
    drives = virtual_hours(2)
    for rate_hz, own in ((10, drives), (1, [through_a_dongle(drive) for drive in drives])):
        sizes = SIZES[rate_hz]
        with new_home() as enrolled:
            names = each_enrolled(enrolled, own, sizes[-1])
            yield _first_plan(enrolled)
            fleet = partial(Fleet, trip=own[0], names=names, rate_hz=rate_hz)
            with _system(enrolled, own[0]) as bus:
                yield from _figures(rate_hz, sizes, dict(grown(fleet(bus), sizes)))
            for replicas in REPLICAS if rate_hz == 10 else ():
                with _system(enrolled, own[0], replicas) as bus:
                    ((_, load),) = grown(fleet(bus), [VEHICLES_ON_REPLICAS])
                yield from _replica_figures(replicas, load)


def _first_plan(home: Path) -> Figure:
    """After any confirmation, the trainer's next plan reads the list of all confirmed trips."""
    with Store(home) as store:
        trips = store.confirmed()

    def plan() -> None:
        with Store(home) as store:
            Training(store).last_plan(trips[0].info)

    return Figure(f"The first plan after a change, with {len(trips):,} trips", seconds(plan), "s")


@contextmanager
def _system(enrolled: Path, trip: Trip, replicas: int = 1) -> Iterator[Bus]:
    """On a copy of the home, with so many instances of `features` and of `apps`."""
    with new_home() as home, ExitStack() as stack:
        shutil.copytree(enrolled, home, dirs_exist_ok=True)
        _, bus = stack.enter_context(idle_system(home, trip))
        for service, number in product(SHARDED, range(1, replicas)):
            command = [sys.executable, "-m", f"driveprint_{service}", "--bus", str(bus.address)]
            command += "--instance", f"{service}-{number}", "--lifeline"
            stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        bus.on(Heartbeat, (roster := Roster()).hear)
        while len(roster.alive(*SHARDED)) < replicas * len(SHARDED):
            bus.poll(0.1)
        yield bus


def grown(fleet: Fleet, sizes: Sequence[int]) -> Iterator[tuple[int, Load]]:
    """The fleet grows until it is not carried, but at least to ten times its first size."""
    system = {name: psutil.Process(beat.pid) for name, beat in fleet.roster.alive().items()}
    starting_s = 0.0

    def cpu_s() -> Counter[str]:
        used = {name: sum(process.cpu_times()[:2]) for name, process in system.items()}
        return Counter({"source": time.process_time(), **used})

    for size in sizes:
        before = cpu_s()
        fleet.grow_to(size)
        starting_s += ((started := cpu_s()) - before).total()
        fleet.drive(DRIVING_S)
        is_whole = fleet.await_decisions(20)
        block_s = {name: s / len(fleet.delays_s) for name, s in (cpu_s() - started).items()}
        megabytes = sum(process.memory_full_info().pss for process in system.values()) / 1e6
        delay_s = max(fleet.delays_s) if is_whole and not fleet.late else float("inf")
        yield size, (load := Load(starting_s, block_s, megabytes, delay_s))
        if not is_whole or (not load.is_carried and size >= 10 * sizes[0]):
            return


def _figures(rate_hz: int, sizes: Sequence[int], loads: dict[int, Load]) -> Iterator[Figure]:
    carried = max(takewhile(lambda size: loads[size].is_carried, loads), default=0)
    work = f"Live at {rate_hz} Hz, each with its own enrolments, all within {MOST_DELAY_S} s"
    yield Figure(work + (" (the most tried)" if carried == sizes[-1] else ""), carried, "vehicles")
    for size, load in loads.items():
        yield Figure(f"The longest delay with {size} vehicles", load.longest_delay_s, "s")
    if load := loads.get(carried):
        yield Figure(f"Memory with {carried} vehicles", load.megabytes, "MB")
        yield Figure("CPU time for each of their blocks", sum(load.block_s.values()), "s")
        for name, cpu_s in Counter(load.block_s).most_common():
            yield Figure(f"Of that, in `{name}`", cpu_s, "s")
    few = loads[sizes[0]]
    if many := loads.get(10 * sizes[0]):
        work = f"CPU time to drive {10 * sizes[0]} vehicles, over that for {sizes[0]}"
        yield Figure(work, 10 * sum(many.block_s.values()) / sum(few.block_s.values()), "times")
        yield Figure("The same to begin their trips", many.starting_s / few.starting_s, "times")
        yield Figure("The same for the system's memory", many.megabytes / few.megabytes, "times")


def _replica_figures(replicas: int, load: Load) -> Iterator[Figure]:
    """With a core for each instance, the busiest one would limit the fleet."""
    for service in (*SHARDED, "broker", "trainer"):
        cpu_s = max(s for name, s in load.block_s.items() if name.startswith(service))
        work = f"CPU time for each block of the fleet in the busiest `{service}`"
        yield Figure(f"{work}, with {replicas} of each replicated service", cpu_s, "s")
