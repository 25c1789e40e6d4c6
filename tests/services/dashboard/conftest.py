import os
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import numpy as np
import pytest

from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.training.plan import Plan
from driveprint_proto.address import claim
from driveprint_proto.bus import Bus
from driveprint_proto.dashboard_link import read_link
from driveprint_proto.messages import Decisions, Heartbeat, PackedBlock, Setup, Signals
from driveprint_proto.roster import Roster


class Stage:
    """A real broker, on which the test plays the vehicles."""

    def __init__(self, home, address):
        self.home, self.address = home, address
        self.processes = []
        self.roster = Roster()
        self.seconds = {}
        self.start("broker")
        self.bus = Bus(address)
        self.bus.on(Heartbeat, self.roster.hear)
        self.bus.join(120)

    def start(self, service, *arguments):
        command = [sys.executable, "-m", f"driveprint_{service}", "--bus", str(self.address)]
        process = subprocess.Popen(
            [*command, "--lifeline", *arguments],
            stdin=subprocess.PIPE,
            env=os.environ | {"DRIVEPRINT_HOME": str(self.home)},
        )
        self.processes.append(process)
        return process

    def start_dashboard(self):
        self.dashboard = self.start("dashboard", "--port", "0")
        self.until(lambda: self.dashboard.pid in [b.pid for b in self.roster.alive().values()])
        self.link = urlsplit(read_link(self.home))

    def close(self):
        self.bus.__exit__()
        for process in self.processes:
            process.kill()
            process.communicate()

    def until(self, condition, *chores):
        deadline = time.monotonic() + 120
        while not (found := condition()):
            assert time.monotonic() < deadline
            for chore in chores:
                chore()
            self.bus.poll(0.02)
        return found

    def drive(self, vehicle, signals=None, *, trip="t1", last=False, **decisions):
        """One more second of a trip, and what each named app decides on it."""
        signals = signals or {"speed": 20.0}
        second = self.seconds[vehicle, trip] = self.seconds.get((vehicle, trip), -1) + 1
        at_us = np.array([second * 10**6])
        samples = {name: Samples(at_us, np.float32([value])) for name, value in signals.items()}
        block = SignalBlock(second * 10**6, (second + 1) * 10**6, samples)
        info = TripInfo(trip, vehicle, {name: Origin(name, 1.0) for name in signals}, "a drive")
        header = {"vehicle": vehicle, "trip": trip, "epoch": 1, "seq": second, "last": last}
        self.bus.publish(
            Signals(**header, packed_setup=Setup(info, Plan()).packed, block=PackedBlock.of(block))
        )
        stamp = {"vehicle": vehicle, "trip": trip, "t": float(second), "model": None}
        made = [{**stamp, "app": app, **decision} for app, decision in decisions.items()]
        self.bus.publish(Decisions(**header, decisions=made))

    def request(self, path, *, method="GET", body=None, headers=None, token=True, **query):
        connection = HTTPConnection(self.link.netloc, timeout=120)
        parts = [self.link.query] * token + [urlencode(query)]
        connection.request(method, f"{path}?{'&'.join(parts)}", body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def view(self, **place):
        response = self.request("/view", **place)
        assert response.status == 200, response.text
        return response.text


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with claim(home) as address:
        stage = Stage(home, address)
        yield stage
        stage.close()


@pytest.fixture(scope="module")
def site(stage):
    stage.start_dashboard()
    return stage


@pytest.fixture(scope="session")
def recognised():
    def decision(driver, **changes):
        return {
            "status": "known",
            "driver": driver,
            "best_match": driver,
            "confidence": 0.97,
            "alarm": False,
            "evidence": {driver: 0.8, "Someone": 0.1},
            "reason": None,
        } | changes

    return decision
