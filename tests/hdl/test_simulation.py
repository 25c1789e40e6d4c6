import subprocess
import sys

import pytest

from driveprint.errors import CoreError
from driveprint_hdl import simulation, toolchain


def run(*call):
    code = f"import sys, {simulation.__name__} as s; sys.path[:] = {sys.path}; s.run{call}"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.usefixtures("tools")
def test_a_function_gets_its_arguments_and_sets_the_exit_status():
    result = run("exactness:leave", ["3", "two words"])
    assert (result.returncode, result.stdout) == (3, "3 two words\n")


@pytest.mark.usefixtures("tools")
def test_a_core_that_takes_nothing_fails_instead_of_hanging():
    result = run("exactness:stopped_core", [])
    assert result.returncode == 1
    assert "The simulated core stopped answering" in result.stderr


def test_without_the_tools_the_message_says_how_to_get_them(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert not toolchain.is_ready()
    with pytest.raises(CoreError, match="run `driveprint hdl setup`"):
        simulation.ensure_built()


def test_a_cache_that_cannot_be_written_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    with pytest.raises(CoreError, match="set XDG_CACHE_HOME to another folder"):
        simulation.setup()


def test_a_product_is_made_once_and_a_failure_leaves_none(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made = []

    def make(folder):
        made.append(folder)
        (folder / "product").write_text("half" if len(made) == 1 else "whole")
        if len(made) == 1:
            raise KeyboardInterrupt
        return folder / "product"

    with pytest.raises(KeyboardInterrupt):
        toolchain.cached("thing", 1, make)
    assert [toolchain.cached("thing", 1, make).read_text() for _ in range(2)] == ["whole"] * 2
    assert len(made) == 2


@pytest.mark.parametrize(
    ("platform", "message"), [("linux", r"driveprint\[simulator\]"), ("darwin", "Linux only")]
)
def test_without_cocotb_setup_says_what_is_needed(platform, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "cocotb", None)
    monkeypatch.setattr(sys, "platform", platform)
    assert not toolchain.is_ready()
    for step in (simulation.setup, simulation.ensure_built):
        with pytest.raises(CoreError, match=message):
            step()
