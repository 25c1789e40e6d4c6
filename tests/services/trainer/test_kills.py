import os
import random
import signal
import sqlite3
import threading

import msgspec
import pytest

import driveprint
from driveprint.recordings.trip import Trip, digest
from driveprint_ingest.feeds import RecordedFeed
from driveprint_ingest.player import Player
from driveprint_proto.address import claim
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Heartbeat
from driveprint_supervisor.processes import Instance, Processes

KILLS = 100


def distinct_trips(recording):
    """Endless trips that differ in length, spread over vehicles so that each fit stays small."""
    (whole,) = driveprint.read_trips([recording])
    for number in range(10_000):
        signals = whole.signals.between(0, whole.signals.until_us - number * 200_000)
        info = msgspec.structs.replace(whole.info, id=digest(signals.samples), vehicle=f"v{number}")
        yield Trip(info, signals)


@pytest.mark.slow
def test_every_acknowledged_enrolment_survives_kills_and_counts_once(drives, home):
    chance, kills, acknowledged, timers = random.Random(0), [], [], {}
    longest_life_s = 0.5
    with claim(home) as address, Bus(address) as bus:
        processes, trainer = Processes(address), Instance("trainer", "trainer")

        def kill(pid):
            # However fast the machine is, about every other life sees an enrolment through.
            nonlocal longest_life_s
            longest_life_s *= 0.8 if kills and kills[-1] < len(acknowledged) else 1.25
            kills.append(len(acknowledged))
            os.kill(pid, signal.SIGKILL)

        def on_beat(beat):
            """The supervisor would back off from so many deaths, so this test stands in for it."""
            if processes.pid("trainer") is None:
                processes.start(trainer)
            elif beat.service == "trainer" and beat.pid not in timers and len(timers) < KILLS:
                timers[beat.pid] = threading.Timer(
                    chance.uniform(0, longest_life_s), kill, [beat.pid]
                )
                timers[beat.pid].start()

        try:
            for service in ("broker", "features", "apps"):
                processes.start(Instance(service, service))
            processes.start(Instance("accelerator", "accelerator", ("--backend", "model")))
            player = Player(bus, float("inf"))
            bus.on(Heartbeat, on_beat)
            bus.join(120)
            for trip in distinct_trips(drives["first"]):
                player.play(RecordedFeed(trip, "Ada"))
                acknowledged.append(trip.info.vehicle)
                if len(kills) == KILLS:
                    break
        finally:
            for timer in timers.values():
                timer.cancel()
            processes.stop_all(0)

    assert len(acknowledged) > KILLS / 5
    enrolled = {driver.vehicle: driver.trips for driver in driveprint.drivers()}
    assert enrolled == dict.fromkeys(acknowledged, 1)
    with sqlite3.connect(home / "profiles.sqlite") as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
