import contextlib
import os
import random
import socket
from pathlib import Path

import numpy as np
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


@pytest.fixture
def made_up_log(tmp_path):
    """Writes a CSV trip. Each `habit` from 0 up presses the pedal harder and more restlessly."""

    def write(name, habit=0, trip=0, seconds=400, rate_hz=1, columns=3):
        noise = np.random.default_rng([habit, trip]).normal(size=(3, seconds * rate_hz))
        time_s = np.arange(seconds * rate_hz) / rate_hz
        speed = 50 + 20 * np.sin(time_s / 15 + trip) + noise[0]
        pedal = (15 + 12 * habit + (2 + 2 * habit) * noise[1]).clip(0, 100)
        table = np.column_stack((time_s, speed, pedal, 900 + 25 * speed + 30 * noise[2]))
        header = ["Time (s)", "Speed (km/h)", "Accelerator pedal (%)", "Engine speed (rpm)"]
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        kept = slice(columns + 1)
        np.savetxt(path, table[:, kept], "%.2f", ",", header=",".join(header[kept]), comments="")
        return path

    return write
