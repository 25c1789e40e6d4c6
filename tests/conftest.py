import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public driving data, which may not be redistributed."""
    folder = os.environ.get("DRIVEPRINT_DATA")
    if not folder:
        pytest.skip("DRIVEPRINT_DATA does not name a folder of real driving data")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the profiles of whoever runs it."""
    monkeypatch.setenv("DRIVEPRINT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
