"""A cocotb test that times the core as cocotbext-axi drives it, for bench_core.py."""

import os
from pathlib import Path

import cocotb
import numpy as np
from axi_masters import Masters
from timing import seconds

from driveprint_hdl.driver import Driver
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_inputs, random_network


@cocotb.test()
async def rate(top):
    topology, rows = Topology.parse(os.environ["TOPOLOGY"]), int(os.environ["ROWS"])
    bus = await Masters.start(top)
    driver = await bus.call(Driver, bus, bus.stream)
    network = random_network(driver.parameters, topology)
    inputs = random_inputs(driver.parameters, rows, topology.inputs)
    assert np.array_equal(await bus.call(driver.infer, network, inputs), network.evaluate(inputs))
    taken_s = await bus.call(seconds, lambda: driver.infer(network, inputs))
    Path("rate").write_text(str(rows / taken_s))
