"""The simulated core in its harness, beside the same RTL driven word by word by cocotbext-axi."""

import os
import subprocess
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import Comparison, seconds

from driveprint.learning.network import Core
from driveprint_hdl import simulation, simulators, sources
from driveprint_hdl.parameters import SHIPPED
from driveprint_hdl.presets import Topology
from driveprint_hdl.stimuli import random_inputs, random_network

PAPER = Topology(8, 32, 11)
_PEER = "cocotbext-axi on Verilator"
_HERE = Path(__file__).resolve().parent


@cache
def plain_cocotbext_axi_rate(topology: Topology = PAPER, rows: int = 500) -> float:
    """Inferences a second on the shipped core, in one packet, with the weights already loaded."""
    simulator = simulators.verilator(sources.rtl(SHIPPED), sources.TOP, {})
    environment = simulator.environment("plain_axi")
    environment["PYTHONPATH"] += os.pathsep + os.pathsep.join(
        map(str, (_HERE, _HERE.parent / "tests/hdl/benches"))
    )
    environment |= {"TOPOLOGY": str(topology), "ROWS": str(rows)}
    with TemporaryDirectory() as folder:
        subprocess.run(
            simulator.command, env=environment, cwd=folder, stdout=subprocess.DEVNULL, check=True
        )
        return float(Path(folder, "rate").read_text())


def measure() -> Iterator[Comparison]:
    sys.path.append(str(_HERE))
    for name, rows in (("one row", 1), ("500 rows", 500)):
        ours = float(simulation.call("bench_core:_time_batch", [str(PAPER), str(rows)]))
        peer = rows / plain_cocotbext_axi_rate(PAPER, rows)
        yield Comparison(f"Simulated core, {PAPER}, {name}", ours, _PEER, peer)


def _time_batch(core: Core, argv: list[str]) -> None:
    topology = Topology.parse(argv[0])
    network = random_network(SHIPPED, topology)
    inputs = random_inputs(SHIPPED, int(argv[1]), topology.inputs)
    print(seconds(lambda: core.infer(network, inputs)))
