"""The RTL accelerators through ZeroMQ: beside plain cocotbext-axi, two beside one, and idle."""

import time
from collections.abc import Iterator

import psutil
from bench_core import plain_cocotbext_axi_rate
from system import new_home, running, teach_every_app, virtual_hours, write_log
from timing import Comparison, Figure, seconds

from driveprint.learning.network import Network
from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_inputs, random_network
from driveprint_proto import control
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Infer, Question

IDLE_S = 10


def measure() -> Iterator[Comparison | Figure]:
    with new_home() as home:
        teach_every_app()
        (trip,) = virtual_hours(1)
        with Store(home) as store:
            identity = Training(store).prepare(trip.info)[1]["identity"].network
        options = (write_log(home / "minute", [trip], 60), "--backend", "rtl")
        plain_s = 1 / plain_cocotbext_axi_rate()
        with running(*options) as (_, bus):
            paper = random_network(SHIPPED, Topology(8, 32, 11))
            for rows in (1, 256, 20_000):
                work = f"8-32-11 on the RTL core through ZeroMQ, a row, in requests of {rows:,}"
                yield Comparison(work, _row_s(bus, paper, rows), "plain cocotbext-axi", plain_s)
            one_s = _row_s(bus, identity, 20_000)
            yield Figure("An idle RTL accelerator", _idle_share(), "% of a core")
        with running(*options, "--accelerators", 2) as (_, bus):
            two_s = _row_s(bus, identity, 20_000)
        yield Comparison("The identity network on two RTL cores, a row", two_s, "one core", one_s)


def _row_s(bus: Bus, network: Network, rows: int) -> float:
    inputs = random_inputs(SHIPPED, rows, len(network.hidden.weights))
    (answer,) = bus.call(Infer(questions=[Question(network.id, inputs, network)]), 120)
    assert (answer.outputs == network.evaluate(inputs)).all()
    by_name = Infer(questions=[Question(network.id, inputs)])
    return seconds(lambda: bus.call(by_name, 120), 2) / rows


def _idle_share() -> float:
    core = psutil.Process(next(i.pid for i in control.status() if i.name == "accelerator"))
    before = sum(core.cpu_times()[:2])
    time.sleep(IDLE_S)
    return 100 * (sum(core.cpu_times()[:2]) - before) / IDLE_S
