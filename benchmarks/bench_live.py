"""The delay from one live vehicle's signal to its cruise decision, on the model back end."""

import multiprocessing
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import zmq
from live_fleet import Fleet
from system import idle_system, new_home, teach_every_app, virtual_hours
from timing import Comparison

from driveprint.recordings.trip import VIRTUAL_VEHICLE


def measure() -> Iterator[Comparison]:
    with new_home() as home:
        teach_every_app()
        (trip,) = virtual_hours(1)
        with idle_system(home, trip) as (_, bus):
            fleet = Fleet(bus, trip, [VIRTUAL_VEHICLE], rate_hz=10)
            fleet.grow_to(1)
            fleet.drive(100, speed=10)
            assert fleet.await_decisions(1)
            assert fleet.personal > len(fleet.delays_s) / 2
        round_trip_s = _bare_round_trip_s(home)
    # Most ticks find the driver's style among the core's earlier answers. The slowest wait for it.
    delays_s = {
        "median": statistics.median(fleet.delays_s),
        "mean": statistics.fmean(fleet.delays_s),
        "95th percentile": statistics.quantiles(fleet.delays_s, n=20)[-1],
    }
    for name, delay_s in delays_s.items():
        work = f"Signal to cruise decision, four apps, {name}"
        yield Comparison(work, delay_s, "bare proxy round trip", round_trip_s)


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
