import contextlib
import os
import random
import socket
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
    for name in ("BUS", "KEY", "KEYS", "METRICS"):
        monkeypatch.delenv(f"DRIVEPRINT_{name}", raising=False)
    monkeypatch.setenv("DRIVEPRINT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def free_ports():
    """Gives the first of so many free ports in a row, below those that the kernel hands out."""

    def find(count):
        while True:
            first = random.SystemRandom().randrange(20_000, 32_000)
            with contextlib.suppress(OSError):
                for port in range(first, first + count):
                    socket.create_server(("127.0.0.1", port)).close()
                return first

    return find
