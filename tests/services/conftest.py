"""A real system, started as a user starts it, and recordings to feed it."""

import contextlib
import getpass
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import numpy as np
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

import driveprint
from driveprint.errors import DriveprintError
from driveprint.recordings.resampling import Resampler
from driveprint.virtual_car.scenario import load_scenario
from driveprint_proto import control
from driveprint_proto.address import find_system
from driveprint_proto.bus import Bus

COMMAND = (sys.executable, "-m", "driveprint_cli")
COLUMNS = {
    "speed": "speed (m/s)",
    "pedal": "pedal (%)",
    "acceleration_x": "acceleration_x (m/s2)",
    "gap": "gap (m)",
}
PATIENCE_S = 120
SCENARIO = """
drivers.Ada = { acceleration = 1.0, time_gap_s = 2.4, pedal_lag_s = 1.2, pedal_pumping = 0.03 }
drivers.Ben = { acceleration = 2.6, time_gap_s = 1.0, pedal_lag_s = 0.2, pedal_pumping = 0.5 }
drives = [
    { driver = "Ada", duration_s = 400, enroll = true, traffic = "heavy" },
    { driver = "Ben", duration_s = 400, enroll = true, traffic = "heavy" },
    { driver = "Ada", duration_s = 400, enroll = true, traffic = "heavy" },
]
"""


def wait_for(condition, step=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        step()
    return result


class System:
    def __init__(self, home, arguments, command="up"):
        self.home = home
        self.output = home.with_name(f"up-{time.time_ns()}.txt")
        with self.output.open("w") as output:
            self.launcher = psutil.Popen(
                [*COMMAND, command, *map(str, arguments)], stdout=output, stderr=output
            )
        self._buses = []

    def instances(self):
        try:
            return {instance.instance: instance for instance in control.status(home=self.home)}
        except DriveprintError:
            assert self.launcher.poll() is None, self.output.read_text()
            return {}

    def healthy(self):
        """Every instance, once all are healthy."""

        def all_healthy():
            instances = self.instances()
            return all(instance.healthy for instance in instances.values()) and instances

        return wait_for(all_healthy)

    def ended(self):
        wait_for(lambda: self.healthy()["ingest"].details["state"] == "ended")
        return self

    def metric(self, instance, name, **labels):
        with urllib.request.urlopen(self.healthy()[instance].metrics_url) as page:
            families = text_string_to_metric_families(page.read().decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(
            s.value for s in samples if s.name == name and labels.items() <= s.labels.items()
        )

    def bus(self):
        self.healthy()
        self._buses.append(Bus(find_system(self.home)))
        return self._buses[-1]

    def stop(self):
        for bus in self._buses:
            bus.__exit__()
        with contextlib.suppress(psutil.NoSuchProcess):
            for process in self.launcher.children(recursive=True):
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.resume()
            self.launcher.send_signal(signal.SIGINT)
        self.launcher.wait(PATIENCE_S)


@pytest.fixture(name="wait_for")
def wait_for_fixture():
    return wait_for


@pytest.fixture
def up(home):
    """Starts `driveprint up` with these arguments, on the model back end unless they differ."""
    systems = []

    def start(*arguments, command="up"):
        page = () if "--once" in arguments else ("--port", 0)
        backend = ("--backend", "model") if command == "up" else ()
        systems.append(System(home, (*backend, *page, *arguments), command))
        return systems[-1]

    yield start
    for system in systems:
        system.stop()
        print(system.output.read_text()[-3000:])


@pytest.fixture
def idle(up, drives):
    """A system whose source has ended."""
    return up(drives["short"], "--speed", "max", "--vehicle", "warm-up").ended()


@pytest.fixture
def run():
    def command(*arguments, status=0, home=None):
        environment = os.environ | ({"DRIVEPRINT_HOME": str(home)} if home else {})
        words = [*COMMAND, *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, text=True, env=environment)
        assert done.returncode == status, done.stderr
        return done

    return command


class Mosquitto:
    """Debian's MQTT broker on loopback. It keeps sessions and retained messages over a restart."""

    def __init__(self, folder, port, settings):
        self.port, self.url, self._config = port, f"mqtt://127.0.0.1:{port}", folder / "broker.conf"
        self._config.write_text(
            f"user {getpass.getuser()}\npersistence true\npersistence_location {folder}/\n"
            f"autosave_interval 1\nautosave_on_changes true\n"
            f"listener {port} 127.0.0.1\n{settings}\n"
        )
        self.start()

    def start(self):
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            pytest.skip("Mosquitto is not installed")
        self._process = subprocess.Popen([program, "-c", self._config], stderr=subprocess.DEVNULL)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_for(listens)

    def stop(self):
        self._process.kill()
        self._process.wait(PATIENCE_S)


@pytest.fixture
def start_mosquitto(tmp_path_factory, free_ports):
    with contextlib.ExitStack() as running:

        def start(settings="allow_anonymous true"):
            broker = Mosquitto(tmp_path_factory.mktemp("mosquitto"), free_ports(1), settings)
            running.callback(broker.stop)
            return broker

        yield start


@pytest.fixture
def mosquitto(start_mosquitto):
    return start_mosquitto()


@pytest.fixture
def decisions_in():
    return lambda path: [json.loads(line) for line in Path(path).read_text().splitlines()]


@pytest.fixture(scope="session")
def drives(tmp_path_factory):
    """CSV files of 400 s: Ada's "first" and "next", and Ben's "second". "short" has 30 s."""
    folder = tmp_path_factory.mktemp("drives")
    (folder / "drives.toml").write_text(SCENARIO)
    driven = map(_table, load_scenario(folder / "drives.toml").drives())
    tables = dict(zip(("first", "second", "next"), driven, strict=True))
    tables["short"] = tables["next"][:150]
    for name, table in tables.items():
        lines = (",".join("" if np.isnan(cell) else f"{cell:.3f}" for cell in row) for row in table)
        header = ",".join(("time (s)", *COLUMNS.values()))
        (folder / f"{name}.csv").write_text("\n".join((header, *lines)))
    return {name: folder / f"{name}.csv" for name in tables}


@pytest.fixture
def enrolled(drives, home):
    driveprint.enroll("Ada", drives["first"], home=home)
    driveprint.enroll("Ben", drives["second"], home=home)


def _table(drive, rate_hz=5):
    rows = Resampler(tuple(COLUMNS), rate_hz).push(drive.advance(drive.duration_s)) * [1, 100, 1, 1]
    return np.column_stack((np.arange(len(rows)) / rate_hz, rows))
