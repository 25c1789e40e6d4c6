from dataclasses import replace

import pytest

from driveprint_hdl import proofs, sources

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.mark.parametrize("deep", [False, True], ids=["short pipeline", "deep pipeline"])
def test_the_bus_rules_and_the_atomic_update_hold_for_all_time(deep):
    assert proofs.proof_failure(sources.rtl(replace(proofs.PROVED_BUILD, deep_pipeline=deep))) == ""


@pytest.mark.parametrize(
    ("file", "right", "wrong"),
    [
        ("elm_register_writes.sv", "if (bready_i) bvalid_o", "bvalid_o"),
        ("elm_register_writes.sv", "!row_is_active && ", ""),
        ("elm_register_writes.sv", "switching_o && !busy_i", "switching_o"),
        ("elm_register_reads.sv", "answering_q || rvalid_o", "answering_q"),
        ("elm_results.sv", "if (capture || classified)", "if (valid_i || classified)"),
    ],
)
def test_a_broken_core_is_not_proved(file, right, wrong):
    design = sources.rtl(proofs.PROVED_BUILD)
    assert right in design[file]
    design[file] = design[file].replace(right, wrong)
    assert "proof did fail" in proofs.proof_failure(design)
