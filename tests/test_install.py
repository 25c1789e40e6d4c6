"""Driveprint as users get it: installed outside the checkout, with only what it declares."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
UV = shutil.which("uv", path=f"{ROOT / '.tools/bin'}{os.pathsep}{os.environ['PATH']}")


def run(*words, **options):
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    environment |= options.pop("env", {})
    done = subprocess.run(words, capture_output=True, text=True, env=environment, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.timeout(1200)
@pytest.mark.skipif(UV is None, reason="needs uv, which `make setup` installs")
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_virtual_car_runs_at_once_and_on_rtl_after_setup(origin, tmp_path):
    requirement = f"git+file://{ROOT}"
    if origin == "wheel":
        run(UV, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    run(UV, "venv", "--python", sys.executable, tmp_path / "venv")
    run(UV, "pip", "install", "--python", tmp_path / "venv", requirement)
    driveprint, up = tmp_path / "venv/bin/driveprint", ("up", "--once", "--speed", "max")

    told = run(driveprint, *up, cwd=tmp_path, env={"XDG_CACHE_HOME": str(tmp_path / "empty")})
    assert "model back end" in told
    assert "driveprint hdl setup" in told
    assert "is driving" in told

    run(driveprint, "hdl", "setup", cwd=tmp_path)
    (short,) = (tmp_path / "venv").glob("lib/*/site-packages/driveprint/virtual_car/short.toml")
    told = run(driveprint, *up, "--scenario", short, cwd=tmp_path, env={"DRIVEPRINT_HOME": "rtl"})
    assert "RTL back end" in told
    assert "is driving" in told


@pytest.mark.slow
@pytest.mark.skipif(UV is None, reason="needs uv, which `make setup` installs")
@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("platform", ["aarch64-manylinux_2_28", "aarch64-apple-darwin"])
def test_a_plain_install_needs_no_compiler(platform, python):
    target = "--python-platform", platform, "--python-version", python
    resolved = run(UV, "pip", "compile", ROOT / "pyproject.toml", "--only-binary", ":all:", *target)
    assert "numpy==" in resolved
    assert "cocotb==" not in resolved
