"""A vehicle enrolled alike in the stack and on the host, where `analyze` says what to expect."""

import math
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property

from driveprint.decision_log import DECISIONS, DecisionLog
from driveprint.outputs import Output
from driveprint_ingest.feeds import Playback
from driveprint_ingest.player import Player
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Heartbeat

from .stack import output

PATIENCE_S = 480


class Vehicle:
    def __init__(self, stack, name, enrolments, recording):
        self._stack, self.name, self.recording = stack, name, recording
        self.folder = stack.folder / name
        self.folder.mkdir()
        self.folder.chmod(0o777)
        for driver, path in enrolments.items():
            mount = ("--volume", f"{path}:/data/{path.name}:ro")
            stack.cli("enroll", driver, path.name, "--vehicle", name, options=mount)
            self._on_host("enroll", driver, path)
        # Some models learn from every vehicle, so what the others expected no longer holds.
        for path in stack.folder.glob("*/offline.jsonl"):
            path.unlink()

    @property
    def expected(self):
        if not (path := self.folder / "offline.jsonl").exists():
            self._on_host("analyze", self.recording, "--decisions", path)
            assert '"status":"known"' in path.read_text()
        return path.read_text().splitlines()

    @cached_property
    def address(self):
        return self._stack.issue(self.name, "--role", "vehicle")

    def replay(self, meanwhile=lambda: None):
        """The decisions of a trip that lasts until `meanwhile` is done, and ends at full speed."""
        (feed,) = Playback([str(self.recording)], self.name).recorded_feeds()
        path, disturbances = self.folder / "replayed.jsonl", []
        with (
            Bus(self.address) as bus,
            closing(DecisionLog(Output(path, DECISIONS))) as log,
            ThreadPoolExecutor() as pool,
        ):

            def on_decisions(decisions):
                log.write(decisions)
                if not disturbances:
                    disturbances.append(pool.submit(meanwhile))

            def on_heartbeat(_):
                assert time.monotonic() < deadline, "the trip never ended"
                if disturbances and disturbances[0].done():
                    disturbances[0].result()
                    player.speed = math.inf

            deadline = time.monotonic() + PATIENCE_S
            bus.on(Heartbeat, on_heartbeat)
            player = Player(bus, 1, on_decisions, patience_s=180)
            bus.join(60)
            player.play(feed)
            assert player.speed == math.inf, "the trip ended before the disturbance did"
        return path.read_text().splitlines()

    def _on_host(self, *arguments):
        settings = {
            "DRIVEPRINT_HOME": str(self._stack.folder / "home"),
            "OPENBLAS_NUM_THREADS": "1",
        }
        command = (sys.executable, "-m", "driveprint_cli", *arguments, "--vehicle", self.name)
        output(*command, environment=os.environ | settings)
