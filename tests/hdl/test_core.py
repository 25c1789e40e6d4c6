"""The RTL against the bit-exact model."""

from dataclasses import replace
from pathlib import Path

import pytest

from driveprint.errors import CoreError
from driveprint_hdl import cycles, simulation, simulators, sources
from driveprint_hdl.parameters import SHIPPED, Parameters
from driveprint_hdl.presets import Topology, preset

pytestmark = pytest.mark.usefixtures("tools")

SMALL, FAST = (preset(name, Topology(8, 32, 11)) for name in ("small", "fast"))
AWKWARD = Parameters(
    inputs=19,
    neurons=12,
    outputs=5,
    lanes=4,
    input_bits=7,
    hidden_weight_bits=5,
    bias_bits=9,
    activation_bits=6,
    output_weight_bits=25,
    inputs_per_beat=8,
    outputs_per_beat=2,
)
SHALLOW = replace(SHIPPED, neurons=8)
LEAST = Parameters(1, 2, 1, 1, 4, 2, 4, 4, 2, False, 1, 1)
DEEP = replace(
    AWKWARD,
    inputs=13,
    lanes=2,
    ternary=True,
    wide_inputs=2,
    ternary_per_word=4,
    deep_pipeline=True,
    readback=True,
)
ON_ICARUS = {"small": SMALL, "fast": FAST, "awkward": AWKWARD, "least": LEAST, "deep": DEEP}


def passes(bench, *argv, core=SHIPPED, compiler=simulators.verilator):
    printed = simulation.call(f"exactness:{bench}", argv, simulation.ensure_built(core, compiler))
    return printed.split()


def test_the_shipped_core_is_exact_on_random_topologies_extremes_and_every_step_of_the_table():
    assert passes("everything", "25") == ["exact"]


@pytest.mark.parametrize("core", ON_ICARUS.values(), ids=ON_ICARUS)
@pytest.mark.slow
def test_other_builds_are_exact_on_icarus(core):
    assert passes("everything", "5", core=core, compiler=simulators.icarus) == ["exact"]


@pytest.mark.slow
def test_the_shipped_word_lengths_and_widths_are_exact_on_icarus():
    assert passes("everything", "3", core=SHALLOW, compiler=simulators.icarus) == ["exact"]


@pytest.mark.parametrize("core", [SMALL, FAST], ids=["small", "fast"])
@pytest.mark.slow
def test_the_presets_are_exact_on_verilator(core):
    assert passes("everything", "100", core=core) == ["exact"]


@pytest.mark.slow
def test_a_wrong_table_is_noticed():
    design = sources.rtl(LEAST)
    table = design["elm_sigmoid_table.sv"]
    design["elm_sigmoid_table.sv"] = table.replace(
        "3'd1: magnitude_o = 3'd5", "3'd1: magnitude_o = 3'd4"
    )
    simulator = simulation.ensure_built(LEAST, simulators.icarus, design)
    with pytest.raises(CoreError, match="The simulation failed") as caught:
        simulation.call("exactness:everything", ["1"], simulator)
    log = Path(str(caught.value).partition("see ")[2].removesuffix("."))
    assert "Arrays are not equal" in log.read_text()


def test_batches_of_any_length_and_tied_scores_are_exact():
    assert passes("batches_and_ties") == ["exact"]


def test_the_four_apps_largest_models_stay_resident_together():
    shapes = "32-1024-16", "64-512-3", "8-64-2", "8-64-1"
    loading, switching = map(int, passes("residents", *shapes))
    rows = (1024 + 512 + 64 + 64) // SHIPPED.lanes
    assert rows < switching < rows + 400 < loading


def test_a_retrained_model_reloads_only_its_output_weights():
    full, retrained, different = map(int, passes("retrained"))
    assert retrained < min(full, different) / 5


def test_clearing_erases_every_weight():
    assert passes("erasure") == ["erased"]


def test_a_changed_word_is_found_in_any_column():
    assert passes("readback", core=DEEP, compiler=simulators.icarus) == ["verified"]


def test_a_driver_takes_over_from_one_that_died_during_a_switch():
    assert passes("interrupted") == ["exact"]


def test_the_core_carries_on_after_a_refusal():
    assert passes("refusals") == ["exact"]


@pytest.mark.parametrize(
    ("core", "topology"),
    [
        (SHIPPED, Topology(64, 6, 2)),
        (AWKWARD, Topology(3, 4, 5)),
        (AWKWARD, Topology(9, 12, 1)),
        (replace(DEEP, neurons=64), Topology(13, 64, 2)),
    ],
)
@pytest.mark.slow
def test_the_formula_gives_the_measured_cycles(core, topology):
    assert cycles.measured(core, topology)[0] == cycles.expected(core, topology)
