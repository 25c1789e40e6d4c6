import os
import signal
import time

import pytest

import driveprint
from driveprint_ingest.live import LiveVehicle
from driveprint_proto.gaps import Gaps
from driveprint_proto.messages import Decisions, Heartbeat
from driveprint_proto.roster import Roster

pytestmark = pytest.mark.slow

PIPELINE = ("broker", "features", "trainer", "apps", "accelerator-1")
FAULTS = pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["kill", "freeze"])


def lines(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@FAULTS
@pytest.mark.parametrize("victim", [*PIPELINE, "ingest", "supervisor", "dashboard"])
def test_a_replay_ends_with_the_decisions_of_an_undisturbed_one(
    enrolled, up, drives, wait_for, tmp_path, decisions_in, victim, fault
):
    log, recordings = tmp_path / "log", (drives["next"], drives["second"])
    expected = [d for recording in recordings for d in driveprint.analyze(recording).decisions]
    page = ("--port", 0) if victim == "dashboard" else ()
    system = up(*recordings, "--speed", 150, "--decisions", log, "--once", *page)
    pid = system.healthy()[victim].pid
    wait_for(lambda: lines(log))
    os.kill(pid, fault)
    assert lines(log) < len(expected)
    assert system.launcher.wait(200) == 0
    assert decisions_in(log) == expected


@FAULTS
def test_a_live_trip_carries_on_after_each_fault_and_the_gaps_are_counted(
    enrolled, idle, drives, wait_for, fault
):
    (trip,) = driveprint.read_trips([drives["next"]])
    bus, roster, gaps, heard, missed = idle.bus(), Roster(), Gaps(), [], []
    vehicle, blocks = LiveVehicle(bus, roster, "default", "a test"), trip.blocks(0.1)
    bus.on(Heartbeat, roster.hear)
    bus.on(Decisions, lambda message: heard.extend(message.decisions))
    bus.on(Decisions, lambda message: missed.append(gaps.before(message)))
    bus.join()

    def drive():
        vehicle.push(next(blocks), trip.info.signals)
        until = time.monotonic() + 0.04
        while time.monotonic() < until:
            bus.poll(0.01)

    def is_decided_with_a_model():
        return any(decision["app"] == "identity" and decision["model"] for decision in heard)

    wait_for(is_decided_with_a_model, drive)
    for victim in PIPELINE:
        old = wait_for(lambda: roster.alive().get(victim), drive)  # noqa: B023
        os.kill(old.pid, fault)
        wait_for(lambda: roster.alive().get(victim, old).boot != old.boot, drive)  # noqa: B023
        heard.clear()
        wait_for(is_decided_with_a_model, drive)
    assert sum(missed) > 0
    assert idle.metric("supervisor", "driveprint_restarts_total") == len(PIPELINE)
    # Every other service ends with the supervisor.
    old = wait_for(lambda: roster.alive().get("apps"), drive)
    os.kill(idle.healthy()["supervisor"].pid, fault)
    wait_for(lambda: roster.alive().get("apps", old).boot != old.boot, drive)
    heard.clear()
    wait_for(is_decided_with_a_model, drive)


def test_a_live_source_enrols_nobody_after_a_restart(up, wait_for):
    system = up("--can", "virtual:bench", "--enroll", "Ada")
    first = system.healthy()["ingest"]
    assert first.details["enrols"]
    os.kill(first.pid, signal.SIGKILL)
    wait_for(lambda: system.healthy()["ingest"].pid != first.pid)
    assert not system.healthy()["ingest"].details["enrols"]
