"""Live vehicles on the model back end: the delay of a cruise decision, and the size of a fleet."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import psutil
import zmq
from live_fleet import Fleet, each_enrolled, in_one_group
from system import new_home, running, teach_every_app, virtual_hours, write_log
from timing import Comparison, Figure

from driveprint.recordings.trip import VIRTUAL_VEHICLE
from driveprint.store.store import Store

GROUP_SIZES = (30, *range(150, 1250, 50))
# Fitting each vehicle's models takes most of this benchmark's time, so these stop sooner.
ENROLLED_SIZES = (30, *range(150, 350, 50))
FLEET_STEPS = 100
MOST_DELAY_S = 0.25


class Load(NamedTuple):
    """What a fleet of one size took of the system and the source together."""

    starting_s: float
    """CPU time to begin every trip, with its plan and its run-up."""
    driving_s: float
    megabytes: float
    is_carried: bool


def measure() -> Iterator[Comparison | Figure]:
    with new_home() as home:
        teach_every_app()
        (trip,) = virtual_hours(1)
        options = (write_log(home / "minute", [trip], 60), "--backend", "model")
        with running(*options) as (_, bus):
            fleet = Fleet(bus, trip, [VIRTUAL_VEHICLE])
            fleet.grow_to(1)
            fleet.drive(1000, step_s=0.01)
            assert fleet.await_decisions(1)
            assert fleet.personal > len(fleet.delays_s) / 2
        yield Comparison(
            "Signal to cruise decision, four apps, median",
            statistics.median(fleet.delays_s),
            "bare proxy round trip",
            _bare_round_trip_s(home),
        )
        for kind, prepare, sizes in (
            ("in one group", in_one_group, GROUP_SIZES),
            ("with enrolments of their own", each_enrolled, ENROLLED_SIZES),
        ):
            with Store(home) as store:
                names = prepare(store, sizes[-1])
            with running(*options) as (launcher, bus):
                loads = dict(_loads(Fleet(bus, trip, names), sizes, launcher))
            yield from _figures(kind, sizes, loads)


def _loads(
    fleet: Fleet, sizes: Sequence[int], launcher: psutil.Process
) -> Iterator[tuple[int, Load]]:
    """The fleet grows until it is not carried, but at least to ten times its first size."""
    system, starting_s = [launcher, *launcher.children(recursive=True)], 0.0

    def cpu_s() -> float:
        return time.process_time() + sum(sum(process.cpu_times()[:2]) for process in system)

    for size in sizes:
        before_s = cpu_s()
        fleet.grow_to(size)
        starting_s += (started_s := cpu_s()) - before_s
        fleet.drive(FLEET_STEPS)
        is_whole = fleet.await_decisions(20)
        has_cores = not fleet.late and fleet.personal > len(fleet.delays_s) / 2
        is_carried = is_whole and has_cores and max(fleet.delays_s) <= MOST_DELAY_S
        megabytes = sum(process.memory_info().rss for process in system) / 1e6
        if is_whole:
            yield size, Load(starting_s, cpu_s() - started_s, megabytes, is_carried)
        if not is_whole or (not is_carried and size >= 10 * sizes[0]):
            return


def _figures(kind: str, sizes: Sequence[int], loads: dict[int, Load]) -> Iterator[Figure]:
    carried = max(takewhile(lambda size: loads[size].is_carried, loads), default=0)
    work = f"Live at 10 Hz {kind}, every block decided within {MOST_DELAY_S} s"
    yield Figure(work + (" (the most tried)" if carried == sizes[-1] else ""), carried, "vehicles")
    if carried:
        blocks = carried * FLEET_STEPS
        yield Figure("CPU time for each of their blocks", loads[carried].driving_s / blocks, "s")
    few = sizes[0]
    if many := loads.get(10 * few):
        ratios = {
            f"CPU time to drive {10 * few} of them, over that for {few}": "driving_s",
            "The same to begin their trips": "starting_s",
            "The same for the system's memory": "megabytes",
        }
        for work, cost in ratios.items():
            yield Figure(work, getattr(many, cost) / getattr(loads[few], cost), "times")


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
