from dataclasses import astuple

import pytest

from driveprint_hdl import ecp5, report, simulation, simulators, synthesis
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import preset

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200), pytest.mark.usefixtures("tools")]

WIDE_WORDS = Parameters(inputs=10, neurons=8, outputs=2, lanes=2)


@pytest.mark.parametrize(
    ("name", "limits"), [("small", (1060, 21, 43, 32)), ("fast", (3500, 44, 21, 11))]
)
def test_a_preset_beats_the_papers_core(name, limits):
    (found,) = report.measure_all([report.preset_build(name, report.DRIVER_IDENTIFICATION)])
    figures = [found[key] for key in ("luts", "dsps", "latency_cycles", "interval_cycles")]
    assert all(0 < figure <= limit for figure, limit in zip(figures, limits, strict=True)), figures
    assert found["fits_zynq_7020"]


@pytest.mark.parametrize(
    "core",
    [*(preset(name, report.DRIVER_IDENTIFICATION) for name in ("small", "fast")), WIDE_WORDS],
    ids=["small", "fast", "the shipped word lengths"],
)
def test_the_netlist_is_exact(core):
    simulator = simulation.ensure_built(core, simulators.icarus, synthesis.netlist(core))
    assert simulation.call("exactness:briefly", [], simulator) == "exact\n"


def test_the_four_apps_core_takes_at_most_a_quarter_of_a_zynq_7020():
    used = synthesis.resources(report.apps_build().core)
    quarter = synthesis.Resources(*(amount / 4 for amount in astuple(synthesis.ZYNQ_7020)))
    assert used.dsps > 0
    assert used.fits(quarter), used
    assert used.fits(synthesis.ZYNQ_7010), used


def test_the_four_apps_core_routes_at_100_mhz_and_its_netlist_is_exact():
    core = report.apps_build().core
    routed = ecp5.route(core)
    assert routed.mhz >= 100
    assert routed.bitstream.startswith(b"\xff\x00Part: LFE5U-45F")
    assert ecp5.largest_fanout(core) < 300
    simulator = simulation.ensure_built(core, simulators.icarus, ecp5.netlist(core))
    assert simulation.call("exactness:in_every_part_of_the_memories", [], simulator) == "exact\n"
