"""Whatever arrives on the bus, the services live, and the next trip is decided as ever."""

import itertools
import random

import msgpack
import msgspec
import numpy as np
import psutil
import pytest
import zmq

import driveprint
from driveprint.apps.registry import load_apps
from driveprint.codec import encode
from driveprint.extraction import TripExtractor
from driveprint.training.plan import Plan
from driveprint_ingest.messages import setup_for, signals_message
from driveprint_proto import messages as m
from driveprint_proto.address import find_system
from driveprint_proto.roster import Roster
from driveprint_proto.sockets import connected
from driveprint_proto.topics import BY_MESSAGE, MAX_FRAME_BYTES, TOPICS, pack, prefix

ODD_VALUES = (None, -1, 2**63, 1e308, float("nan"), "", "\0", b"\xff" * 7, [], [[]], {}, {"a": 1})
MISSED = "driveprint_blocks_missed_total"
DROPPED = "driveprint_messages_dropped_total"


@pytest.fixture
def trip(drives):
    return driveprint.read_trips([drives["next"]], vehicle="other")[0]


def sound_messages(trip):
    setup = setup_for(trip.info, Plan(), Roster(), live=False)
    block = next(trip.blocks(2))
    signals = signals_message(setup, 1, 0, block, last=False)
    features = TripExtractor(trip.info, load_apps()).push(block)
    yield signals
    for kind in (m.Features,):
        yield kind(**signals.header(), packed_setup=setup.packed, block=features)
    stamp = {"vehicle": "other", "trip": trip.info.id, "t": 0.0}
    yield m.Decisions(**signals.header(), decisions=[stamp | {"app": a.name} for a in load_apps()])
    yield m.Resend(**signals.header(), service="apps")
    yield m.Heartbeat(service="x", instance="x", boot="x", pid=0, metrics_url="")
    yield m.PlanTrip(sender="fuzz", info=trip.info)
    yield m.FetchModel(sender="fuzz", model="none")
    yield m.Infer(sender="fuzz", questions=[m.Question("none", np.zeros((2, 3), np.int16))])
    yield m.Confirm(sender="fuzz", vehicle="other", trip="none", driver="Eve")
    yield m.PlayRecording(sender="fuzz", name="a.csv", data=b"a,b\n1,2")
    yield m.AskStatus(sender="fuzz")
    yield m.Reply(seq=1)


def spoiled(message, chance):
    """The message with one value replaced, or with its bytes cut or changed."""
    payload = encode(message)
    tree = msgpack.unpackb(payload)
    match chance.randrange(5):
        case 0:
            payload = payload[: chance.randrange(len(payload))]
        case 1:
            place = chance.randrange(len(payload))
            payload = payload[:place] + chance.randbytes(3) + payload[place + 3 :]
        case _:
            branch = tree
            while isinstance(branch[key := chance.choice(list(branch))], dict) and branch[key]:
                branch = branch[key]
            branch[key] = chance.choice(ODD_VALUES)
            payload = msgpack.packb(tree)
    return prefix(type(message), message.vehicle) + payload


def test_spoiled_messages_kill_no_service_and_poison_no_model(
    enrolled, idle, trip, drives, run, tmp_path, decisions_in, wait_for
):
    expected, chance = driveprint.analyze(drives["next"]).decisions, random.Random(0)
    pids, address = {i.pid for i in idle.healthy().values()}, find_system(idle.home)
    with (
        connected(zmq.PUSH, address, "publish") as publisher,
        connected(zmq.DEALER, address, "request", "fuzz") as asker,
    ):
        for message in sound_messages(trip):
            socket = publisher if BY_MESSAGE[type(message)].is_published else asker
            for _ in range(120):
                socket.send(spoiled(message, chance))
        for topic in TOPICS:
            for payload in (b"", b"\xc1", msgpack.packb({"version": 2}), b"\x91" * 5000):
                publisher.send(prefix(topic.message, "") + payload)
                asker.send(prefix(topic.message, "") + payload)
        publisher.send_multipart([b"signals/", b"", b"no zero byte"])
        publisher.send(prefix(m.Signals, "") + bytes(MAX_FRAME_BYTES))
        for instance in idle.healthy():
            wait_for(lambda: idle.metric(instance, DROPPED, reason="malformed"))  # noqa: B023
    run("replay", drives["next"], "--speed", "max", "--decisions", tmp_path / "log")
    assert decisions_in(tmp_path / "log") == expected
    assert {instance.pid for instance in idle.healthy().values()} == pids
    assert {driver.name for driver in driveprint.drivers()} == {"Ada", "Ben"}


def test_blocks_out_of_order_are_counted_and_enrol_nobody(idle, drives, wait_for):
    (trip,) = driveprint.read_trips([drives["first"]])
    info = msgspec.structs.replace(trip.info, driver="Eve")
    setup, bus, asked = setup_for(info, Plan(), Roster(), live=False), idle.bus(), []
    bus.on(m.Resend, asked.append)
    bus.join()
    blocks = list(trip.blocks(100))
    for seq in (0, 0, 2, len(blocks) - 1):
        bus.publish(signals_message(setup, 1, seq, blocks[seq], seq == len(blocks) - 1))
    wait_for(lambda: {r.service for r in asked} == {"features", "trainer"}, lambda: bus.poll(0.1))
    wait_for(lambda: idle.metric("trainer", DROPPED, reason="out_of_order") == 3)
    assert not driveprint.drivers()


@pytest.mark.slow
def test_a_flood_is_dropped_and_counted_in_bounded_memory(idle, trip, wait_for):
    setup = setup_for(trip.info, Plan(), Roster(), live=True)
    processes = [psutil.Process(instance.pid) for instance in idle.healthy().values()]
    signals = signals_message(setup, 1, 0, next(trip.blocks(10)), last=False)
    numbers = itertools.count()

    def flood(blocks):
        """Far faster than the services can take it. Returns the bytes sent, and those in memory."""
        for seq in itertools.islice(numbers, blocks):
            block, shift_us = signals.block, seq * signals.block.until_us
            times = {"start_us": shift_us, "until_us": shift_us + block.until_us}
            moved = msgspec.structs.replace(block, **times, times_us=block.times_us + shift_us)
            publisher.send(frame := pack(msgspec.structs.replace(signals, seq=seq, block=moved)))
        return blocks * len(frame), sum(process.memory_info().rss for process in processes)

    with connected(zmq.PUSH, find_system(idle.home), "publish") as publisher:
        _, with_full_queues = flood(40_000)
        sent, later = flood(80_000)
        assert later - with_full_queues < sent / 3
        wait_for(lambda: idle.metric("features", MISSED), lambda: flood(100))
