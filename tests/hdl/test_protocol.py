"""The buses under cocotbext-axi: stalls, resets, errors and interrupts."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

from driveprint_hdl import simulators, sources
from driveprint_hdl.parameters import Parameters

CORE = Parameters(5, 24, 3, 2, 10, 10, 20, 10, 10, inputs_per_beat=2, outputs_per_beat=2)
DEEP = replace(CORE, deep_pipeline=True)


@pytest.mark.parametrize(
    ("core", "compiler"),
    [
        (CORE, simulators.icarus),
        pytest.param(CORE, simulators.verilator, marks=pytest.mark.slow),
        pytest.param(DEEP, simulators.icarus, marks=pytest.mark.slow),
    ],
    ids=["icarus", "verilator", "deep"],
)
def test_the_buses_keep_their_protocols(run_cocotb, core, compiler):
    bench = Path(__file__).with_name("benches") / "protocol.py"
    written = re.findall(r"@test\nasync def (\w+)", bench.read_text())
    assert run_cocotb(compiler(sources.rtl(core), sources.TOP, {}), "protocol") == written
