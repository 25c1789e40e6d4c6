"""The buses under cocotbext-axi: stalls, resets, errors and interrupts."""

import re
from pathlib import Path

import pytest

from driveprint_hdl import simulators, sources
from driveprint_hdl.parameters import Parameters

CORE = Parameters(5, 24, 3, 2, 10, 10, 20, 10, 10, inputs_per_beat=2, outputs_per_beat=2)


@pytest.mark.parametrize(
    "compiler", [simulators.icarus, pytest.param(simulators.verilator, marks=pytest.mark.slow)]
)
def test_the_buses_keep_their_protocols(run_cocotb, compiler):
    bench = Path(__file__).with_name("benches") / "protocol.py"
    written = re.findall(r"@test\nasync def (\w+)", bench.read_text())
    assert run_cocotb(compiler(sources.rtl(CORE), sources.TOP, {}), "protocol") == written
