"""What conftest.py promises of every test: it ends, and in CI it does not skip real data."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPPED = """
import pytest

def test_with_data(real_data):
    pytest.skip("no browser")

def test_without_data():
    pytest.skip("no browser")
"""
HANGS_AGAIN = """
import time

def test_it():
    try:
        time.sleep(600)
    finally:
        time.sleep(600)
"""
HANGS_IN_TEARDOWN = """
import time, pytest

@pytest.fixture
def server():
    yield
    time.sleep(600)

def test_it(server):
    assert server
"""


@pytest.fixture
def run_pytest(tmp_path):
    def run(source, *options):
        shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
        (tmp_path / "test_it.py").write_text(source)
        command = sys.executable, "-m", "pytest", *options
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    return run


@pytest.mark.slow
def test_a_skipped_test_fails_if_its_data_is_required(run_pytest, tmp_path, monkeypatch):
    monkeypatch.setenv("DRIVEPRINT_DATA", str(tmp_path))
    monkeypatch.delenv("DRIVEPRINT_DATA_REQUIRED", raising=False)
    assert " 2 skipped" in run_pytest(SKIPPED).stdout
    monkeypatch.setenv("DRIVEPRINT_DATA_REQUIRED", "1")
    shown = run_pytest(SKIPPED).stdout
    assert " 1 failed, 1 skipped" in shown
    assert "must run. Skipped: no browser" in shown


@pytest.mark.slow
@pytest.mark.parametrize("source", [HANGS_AGAIN, HANGS_IN_TEARDOWN], ids=["finally", "teardown"])
def test_a_test_that_hangs_while_cleaning_up_is_ended(run_pytest, source):
    done = run_pytest(source, "--timeout=2")
    assert done.returncode == 1
    assert "test_it.py" in done.stderr
