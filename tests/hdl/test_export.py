"""An exported folder, used as its README says and with nothing of Driveprint."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from driveprint import OSELMClassifier
from driveprint.errors import DriveprintError
from driveprint_hdl import lint, toolchain
from driveprint_hdl.board.self_test import load_network
from driveprint_hdl.export import export_core, exported_rtl
from driveprint_hdl.presets import Topology, preset
from driveprint_hdl.stimuli import random_network

SMALL = preset("small", Topology(8, 32, 11))


@pytest.fixture(scope="module")
def folder(tmp_path_factory, mixed_networks):
    export_core(path := tmp_path_factory.mktemp("export"), mixed_networks)
    return path


@pytest.fixture
def spoilt(folder, tmp_path):
    """A copy in which one output of each kind of vector is wrong."""
    copy = shutil.copytree(folder, tmp_path / "copy")
    saved = json.loads((copy / "networks.json").read_text())
    right = saved["ternary"]["test_outputs"][1][0]
    for name, old, new in (
        ("networks.json", str(right), str(right + 1)),
        ("c/networks.h", str(right), str(right + 1)),
        ("testbench/vectors.txt", f" {right % 2**64:x}\n", f" {(right + 1) % 2**64:x}\n"),
    ):
        text = (copy / name).read_text()
        assert old in text
        (copy / name).write_text(text.replace(old, new))
    return copy


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)
    return done.returncode, (done.stdout + done.stderr).strip()


def run_testbench(folder):
    files = [*(f"rtl/{name}" for name in exported_rtl(folder)), "testbench/driveprint_elm_tb.sv"]
    toolchain.check(toolchain.run(["iverilog", "-g2012", "-o", "tb", *files], folder), "Compiling")
    return toolchain.run(["vvp", "tb", "+vectors=testbench/vectors.txt"], folder)


@pytest.mark.usefixtures("tools")
def test_the_testbench_passes_and_can_fail(folder, spoilt):
    assert "PASSED" in run_testbench(folder).stdout
    failed = run_testbench(spoilt)
    assert (failed.returncode, "FAILED" in failed.stdout) == (1, True)


@pytest.mark.usefixtures("tools")
def test_a_presets_testbench_passes(tmp_path):
    export_core(tmp_path, {"random": random_network(SMALL, Topology(8, 32, 13))}, core=SMALL)
    assert "PASSED" in run_testbench(tmp_path).stdout


@pytest.mark.slow
@pytest.mark.usefixtures("tools")
def test_fusesoc_runs_the_testbench(folder, tmp_path):
    command = "-m", "fusesoc.main", "--cores-root", folder, "run", "--target", "sim"
    path = f"{toolchain.program('')}:/usr/bin:/bin"
    environment = {"PATH": path, "HOME": str(tmp_path)}
    status, told = run(sys.executable, *command, "driveprint_elm", cwd=tmp_path, env=environment)
    assert (status, "PASSED" in told) == (0, True), told


@pytest.mark.slow
def test_the_python_driver_passes_on_the_simulated_board(folder, spoilt, board, board_python):
    command = *board_python, "-m", "driveprint_elm.self_test", board(folder)
    assert run(*command, cwd=folder) == (0, "16 vectors passed.")
    assert run(*command, cwd=spoilt) == (
        1,
        "The outputs of ternary differ from those in networks.json.",
    )


@pytest.mark.slow
def test_the_c_driver_passes_on_the_simulated_board(folder, spoilt, board):
    strict = "gcc", "-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O1"
    for each in (folder, spoilt):
        built = toolchain.run([*strict, "-I.", "c/elm_driver.c", "c/self_test.c", "-o", "t"], each)
        assert (built.returncode, built.stdout) == (0, "")
    device = board(folder)
    assert run("./t", device, cwd=folder) == (0, "24 vectors passed.")
    assert run("./t", device, cwd=spoilt) == (1, "Failed with elm_status 4.")
    (spoilt / "blank").write_bytes(bytes(4096))
    assert run("./t", "blank", cwd=spoilt) == (1, "Failed with elm_status 1.")


def test_a_second_front_end_accepts_the_rtl_and_can_object(folder):
    design = exported_rtl(folder)
    assert lint.slang_warnings(design) == ""
    design["elm_core.sv"] = design["elm_core.sv"].replace("wire busy =", "wire idle =")
    assert "undeclared identifier 'busy'" in lint.slang_warnings(design)


def test_the_rtl_is_the_same_for_every_tool_and_has_no_real_numbers(folder):
    text = "".join(exported_rtl(folder).values())
    assert not [word for word in ("$exp", "$rtoi", "VERILATOR") if word in text]


@pytest.mark.skipif(not shutil.which("tclsh"), reason="needs tclsh")
def test_the_vivado_script_is_tcl_and_says_that_it_was_not_run(folder):
    assert (folder / "vivado.tcl").read_text().startswith("# NOT RUN")
    # Every command of Vivado's is unknown here. Each gives a value with which the script goes on.
    stubs = (
        'proc unknown args {if {"PROGRESS" in $args} {return 100%}; return 1}\n'
        "rename glob {}; rename file {}; source vivado.tcl; puts done"
    )
    assert run("tclsh", cwd=folder, input=stubs) == (0, "done")


def test_an_estimator_can_be_run_from_its_export(tmp_path):
    rows = np.random.default_rng(0).normal(3, 2, (300, 4))
    model = OSELMClassifier(hidden_neurons=40).fit(rows, np.where(rows[:, 0] > 3, "high", "low"))
    assert export_core(tmp_path, {"level": model}).core.multiplied_inputs == 4
    saved, fixed = (
        json.loads((tmp_path / "networks.json").read_text())["level"],
        model.to_fixed_point(),
    )
    outputs = load_network(saved).evaluate(fixed.encode(rows))
    scores = outputs / 2 ** saved["output_fraction_bits"] + saved["intercepts"]
    assert np.array_equal(scores, fixed.decode(fixed.network.evaluate(fixed.encode(rows))))
    assert saved["classes"] == ["high", "low"]


def test_a_model_that_a_preset_cannot_hold_is_named(mixed_networks, tmp_path):
    with pytest.raises(
        DriveprintError, match="ternary: The network has 14 inputs, the core holds 8"
    ):
        export_core(tmp_path / "core", mixed_networks, core=SMALL)
    with pytest.raises(DriveprintError, match="text: it holds no network"):
        export_core(tmp_path / "core", {"text": "Ada"})
    assert not (tmp_path / "core").exists()
