import pytest

from driveprint_hdl import report, simulation, simulators, synthesis
from driveprint_hdl.parameters import Parameters
from driveprint_hdl.presets import preset

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200), pytest.mark.usefixtures("tools")]

WIDE_WORDS = Parameters(inputs=10, neurons=8, outputs=2, lanes=2)


@pytest.mark.parametrize(
    ("name", "limits"), [("small", (1060, 21, 43, 32)), ("fast", (3500, 44, 21, 11))]
)
def test_a_preset_beats_the_papers_core(name, limits):
    (found,) = report.measure_all([report.Build(name, report.DRIVER_IDENTIFICATION)])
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


def test_a_small_core_is_routed():
    assert synthesis.routed_mhz(preset("small", report.Topology(1, 2, 1))) > 100
