import ast
import json

import numpy as np
import pytest

from driveprint.apps.identity import paper_model
from driveprint.apps.identity.paper_inputs import FEATURES
from driveprint.errors import CoreError
from driveprint.outputs import Output, OutputKind
from driveprint_hdl import simulation, toolchain
from driveprint_hdl.export import export
from driveprint_hdl.exported_model import virtual_model
from driveprint_hdl.registers import Register, Status

FOLDER = OutputKind("a core", is_folder=True)


@pytest.fixture(scope="module")
def paper():
    random = np.random.default_rng(0)
    people = enumerate(("Ada", "Ben", None))
    windows = {name: random.normal(place, 1, (200, 8)) * np.arange(8) for place, name in people}
    return paper_model.fit(windows, FEATURES[:8], neurons=32, seed=0)


@pytest.fixture
def folder(paper, tmp_path):
    export(paper, "made up", Output(tmp_path / "core", FOLDER))
    return tmp_path / "core"


def self_test(folder):
    """How many vectors pass through the registers, and how many through the streams."""
    files = [*sorted(folder.glob("rtl/*.sv")), *folder.glob("rtl/*.v")]
    design = {"elm_map.sv": ""} | {file.name: file.read_text() for file in files}
    simulator = simulation.ensure_built(design=design)
    return list(map(int, simulation.call("exported:self_test", [str(folder)], simulator).split()))


@pytest.mark.usefixtures("tools")
def test_the_virtual_cars_folder_runs_alone_through_its_own_driver(tmp_path):
    export(virtual_model(), "simulated", Output(tmp_path / "core", FOLDER))
    assert min(self_test(tmp_path / "core")) >= 30
    assert json.loads((tmp_path / "core/model.json").read_text())["drivers"][:2] == ["Ada", "Ben"]


@pytest.mark.usefixtures("tools")
def test_the_papers_preset_runs_too_and_a_changed_weight_is_noticed(folder):
    assert self_test(folder) == [32, 32]
    model = json.loads((folder / "model.json").read_text())
    model["network"]["output_weights"][5][1] += 1
    (folder / "model.json").write_text(json.dumps(model))
    with pytest.raises(CoreError):
        self_test(folder)


def test_the_driver_keeps_to_python_3_10(folder):
    files = list(folder.glob("driveprint_elm/*.py"))
    assert len(files) > 5
    for file in files:
        tree = ast.parse(file.read_text(), feature_version=(3, 10))
        names = {node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        assert not names & {"Self", "StrEnum", "tomllib", "UTC", "msgspec", "scipy"}


@pytest.mark.usefixtures("tools")
def test_the_header_is_c_and_agrees_with_the_map(folder):
    (folder / "check.c").write_text(
        '#include "driveprint_elm.h"\n'
        f'_Static_assert(ELM_REG_WEIGHT == {Register.WEIGHT:d}, "");\n'
        f'_Static_assert(ELM_STATUS_RESULT == {Status.RESULT.mask} && ELM_LANES == 2, "");\n'
    )
    command = ["gcc", "-std=c11", "-Wall", "-Werror", "-pedantic", "-fsyntax-only", "check.c"]
    result = toolchain.run(command, folder)
    assert (result.returncode, result.stdout) == (0, "")


def test_an_empty_folder_is_filled_where_it_stands(paper, tmp_path):
    before = tmp_path.stat().st_ino
    export(paper, "made up", Output(tmp_path, FOLDER))
    assert tmp_path.stat().st_ino == before
    assert (tmp_path / "vivado.tcl").read_text().startswith("# NOT RUN")
