import contextlib
import faulthandler
import os
import random
import socket
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo, digest

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

LONGEST_CLEAN_UP_S = 300
STDERR, CLEAN_UP_S = pytest.StashKey[int](), pytest.StashKey[float]()


def pytest_configure(config):
    config.stash[STDERR] = os.dup(2)  # Before it is captured.


def exit_after(seconds, item):
    """Ends the process with a traceback of each thread. Under xdist, only that test fails."""
    faulthandler.dump_traceback_later(seconds, exit=True, file=item.config.stash[STDERR])


def pytest_timeout_set_timer(item, settings):
    """pytest-timeout interrupts a test only once, and its `with` blocks may then wait for ever."""
    item.stash[CLEAN_UP_S] = min(settings.timeout, LONGEST_CLEAN_UP_S)
    exit_after(settings.timeout + item.stash[CLEAN_UP_S], item)


@pytest.hookimpl(trylast=True)
def pytest_exception_interact(node):
    """Any failure cancels both timers, which would leave the fixtures' teardown without a limit."""
    if CLEAN_UP_S in node.stash:
        exit_after(node.stash[CLEAN_UP_S], node)


def pytest_runtest_logfinish():
    faulthandler.cancel_dump_traceback_later()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """With DRIVEPRINT_DATA_REQUIRED, a test on real data fails where it would be skipped."""
    report = yield
    is_required = os.environ.get("DRIVEPRINT_DATA_REQUIRED") and "real_data" in item.fixturenames
    if is_required and report.skipped:
        report.outcome = "failed"
        report.longrepr = f"This test on real data must run. {report.longrepr[-1]}"
    return report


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


# Weave in m, surge in m/s², time gap in s, speed in m/s.
MOODS = {
    "normal": (0.08, 0.1, 2.0, 25),
    "drowsy": (0.5, 0.1, 2.0, 25),
    "aggressive": (0.08, 0.9, 0.5, 30),
}


def moody_signals(stretches, seed=0):
    """Made-up signals at 10 Hz, for (mood, seconds) one after the other."""
    random = np.random.default_rng(seed)
    weave, surge, time_gap, pace = np.concatenate(
        [np.tile(MOODS[mood], (10 * seconds, 1)) for mood, seconds in stretches]
    ).T
    t = np.arange(len(pace)) / 10
    wobble = 1 + 0.3 * np.sin(t / 9 + random.uniform(0, 6))
    sway, push = 1.2 * t + random.uniform(0, 6), 0.9 * t + random.uniform(0, 6)
    speed = pace + np.sin(t / 20 + random.uniform(0, 6)) - surge / 0.9 * np.cos(push)
    sideways = -1.44 * weave * wobble * np.sin(sway)
    noise = random.normal(size=(5, len(t)))
    return {
        "speed": speed,
        "acceleration_x": surge * np.sin(push) + 0.1 * noise[0],
        "acceleration_y": sideways + 0.1 * noise[1],
        "yaw_rate": sideways / speed + 0.003 * noise[2],
        "lane_offset": weave * wobble * np.sin(sway) + 0.02 * noise[3],
        "gap": time_gap * speed + noise[4],
    }


def trip_of(signals, *, driver=None, vehicle="default", rates_hz=()):
    """`signals` are at 10 Hz; those in `rates_hz` are logged less often."""
    rates = {**dict.fromkeys(signals, 10), **dict(rates_hz)}
    times_us = np.arange(len(next(iter(signals.values())))) * 100_000
    steps = {name: round(10 / rates[name]) for name in signals}
    samples = {
        name: Samples(times_us[:: steps[name]], values[:: steps[name]].astype(np.float32))
        for name, values in signals.items()
    }
    origins = {name: Origin(name, rates[name]) for name in signals}
    info = TripInfo(digest(samples), vehicle, origins, driver=driver)
    return Trip(info, SignalBlock(0, int(times_us[-1]) + 1, samples))


def write_table(path, signals):
    units = {"speed": "m/s", "yaw_rate": "rad/s", "lane_offset": "m", "gap": "m"}
    header = ",".join(["time (s)", *(f"{name} ({units.get(name, 'm/s2')})" for name in signals)])
    t = np.arange(len(signals["speed"])) / 10
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(
        path, np.column_stack((t, *signals.values())), "%.4f", ",", header=header, comments=""
    )
    return path


def write_uah(folder, signals):
    """In UAH-DriveSet's layout, axes and units."""
    t, zero = np.arange(len(signals["speed"])) / 10, np.zeros(len(signals["speed"]))
    forces = (zero, -signals["acceleration_y"] / 9.81, signals["acceleration_x"] / 9.81)
    angles = (np.sin(t) / 100, np.cos(t) / 100, signals["yaw_rate"].cumsum() / 10)
    files = {
        "RAW_GPS": np.column_stack((t, signals["speed"] * 3.6, zero + 40, zero - 3))[::10],
        "RAW_ACCELEROMETERS": np.column_stack((t, zero + 1, *forces, *forces, *angles)),
        "PROC_LANE_DETECTION": np.column_stack(
            (t, -signals["lane_offset"], zero, zero + 3.5, zero + 2)
        ),
        "PROC_VEHICLE_DETECTION": np.column_stack((t, signals["gap"], zero))[::2],
    }
    files["RAW_ACCELEROMETERS"][:, [2, 5]] = np.sin(7 * t)[:, None] / 50
    folder.mkdir(parents=True)
    for name, rows in files.items():
        np.savetxt(folder / f"{name}.txt", rows, "%.4f")
    return folder


@pytest.fixture(scope="session")
def moody():
    """Makes up normal, drowsy and aggressive driving, as signals, trips and files."""
    return SimpleNamespace(signals=moody_signals, trip=trip_of, table=write_table, uah=write_uah)


@pytest.fixture(scope="session")
def small_uah(tmp_path_factory):
    """Two made-up drivers in each state on each road, laid out like UAH-DriveSet."""
    root, seed = tmp_path_factory.mktemp("uah"), 0
    for driver in ("D1", "D2"):
        for mood in MOODS:
            for road in ("MOTORWAY", "SECONDARY"):
                name = f"201511{(seed := seed + 1):02}120000-5km-{driver}-{mood.upper()}-{road}"
                write_uah(root / driver / name, moody_signals([(mood, 200)], seed))
    return root
