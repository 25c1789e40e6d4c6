"""A user's own source: through the Python class, or with pyzmq alone."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import zmq

import driveprint
from driveprint.codec import encode
from driveprint.errors import DriveprintError
from driveprint.store.store import Store
from driveprint_ingest.publisher import Publisher
from driveprint_proto import messages as m
from driveprint_proto.sockets import connected
from driveprint_proto.topics import unpack

EXAMPLE = Path(__file__).parents[3] / "examples/zmq_source.py"


def test_published_samples_are_decided_as_their_file_is_and_enrol_their_driver(
    idle, made_up_log, home
):
    units = {"speed": "km/h", "pedal": "%", "engine_speed": "rpm"}
    log = made_up_log("trip.csv")
    with Publisher("van", units=units, enroll="Zoë") as van:
        for time_s, *values in np.loadtxt(log, delimiter=",", skiprows=1).tolist():
            van.publish(1000 + time_s, **dict(zip(units, values, strict=True)))
        for arguments, cause in (({"sped": 1}, "no signal"), ({"speed": 1}, "the one before")):
            with pytest.raises(DriveprintError, match=cause):
                van.publish(1399 if cause == "no signal" else 5, **arguments)
    assert (van.decisions["identity"]["t"], van.decisions["identity"]["driver"]) == (399, "Zoë")
    with Store(home) as store:
        (stored,) = store.trips("van")
    assert (stored.person, stored.digest) == ("Zoë", driveprint.read_trips([log])[0].info.id)


def test_the_example_needs_only_pyzmq_and_is_told_of_a_wrong_vehicle(
    up, run, drives, free_ports, tmp_path
):
    port, key = free_ports(3), tmp_path / "van.key"
    up(drives["short"], "--speed", "max", "--listen", f"127.0.0.1:{port}").ended()
    key.write_text(run("keys", "issue", "van", "--role", "vehicle").stdout)
    assert "driveprint" not in EXAMPLE.read_text()

    def example(vehicle):
        command = [sys.executable, EXAMPLE, key, vehicle, "tcp://127.0.0.1", str(port)]
        return subprocess.run(command, capture_output=True, text=True, timeout=120)

    decisions = list(map(json.loads, example("van").stdout.splitlines()))
    assert [d["t"] for d in decisions if d["app"] == "identity"] == list(range(20))
    assert [round(trip.duration_s) for trip in driveprint.trips(vehicle="van")] == [20]
    assert "is for the vehicle 'van'" in example("taxi").stderr


def test_a_local_peer_is_told_what_is_malformed(idle, wait_for):
    bus, told = idle.bus(), []
    bus.on(m.Notice, told.append, "van")
    bus.join()
    with (
        connected(zmq.PUSH, bus.address, "publish") as publisher,
        connected(zmq.DEALER, bus.address, "request", "me") as asker,
    ):
        publisher.send(b"signals/van\0" + encode({"vehicle": "van"}))
        asker.send(b"plan/van\0" + encode({"sender": "me"}))
        assert asker.poll(60_000)
        assert "missing required field `info`" in unpack(asker.recv()).error
        wait_for(lambda: told, lambda: bus.poll(0.1))
    assert "missing required field `setup`" in told[0].text
