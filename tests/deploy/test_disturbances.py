import contextlib
import math
import time
from ipaddress import ip_address

import pytest
import zmq

from driveprint_ingest.feeds import Playback
from driveprint_ingest.player import Player
from driveprint_proto.address import TcpAddress
from driveprint_proto.bus import Bus
from driveprint_proto.keys import Key, KeysError
from driveprint_proto.messages import Heartbeat, Notice
from driveprint_proto.roster import SHARDED, Roster
from driveprint_proto.topics import pack, unpack

from .stack import docker, inspect, wait_for

pytestmark = pytest.mark.docker
# Longer than a connection survives without an answer.
CUT_S = 8


def test_scaling_accelerators_up_and_down_changes_no_decision(stack, van):
    assert van.replay(lambda: stack.scale(accelerator=3)) == van.expected
    wait_for(lambda: stack.values('up{service="accelerator"}') == [1, 1, 1])
    wait_for(lambda: len(stack.values("driveprint_core_cycles_total > 0")) > 1)
    assert van.replay(lambda: stack.scale(accelerator=1)) == van.expected
    wait_for(lambda: stack.values('up{service="accelerator"}') == [1])
    assert "--scale accelerator=2" in stack.cli("scale", 2, status=2)


def hear_four_replicas(bus):
    roster = Roster(clock=lambda: 0)
    bus.on(Heartbeat, roster.hear)
    wait_for(lambda: bus.poll(0) or len(roster.alive(*SHARDED)) == 4)
    return roster


def test_vehicles_are_spread_over_replicas_and_outlive_them(stack, van, drives):
    def replicas_at_work():
        sent = (
            'driveprint_messages_sent_total{service=~"features|apps",topic=~"features|decisions"}'
        )
        return len(stack.values(f"{sent} > 0"))

    try:
        assert van.replay(lambda: stack.scale(features=2, apps=2)) == van.expected
        with Bus(van.address) as bus:
            roster = hear_four_replicas(bus)
        names = (f"car{n}" for n in range(99))
        fleet = {tuple(sorted(roster.replicas_for(name).values())): name for name in names}
        # These two have no replica in common.
        for vehicle in (fleet[min(fleet)], fleet[max(fleet)]):
            (feed,) = Playback([str(drives["short"])], vehicle).recorded_feeds()
            with Bus(stack.issue(vehicle, "--role", "vehicle")) as bus:
                player = Player(bus, math.inf, patience_s=60)
                hear_four_replicas(bus)
                player.play(feed)
        wait_for(lambda: replicas_at_work() == 4, 60)
        assert van.replay(lambda: stack.scale(features=1, apps=1)) == van.expected
    finally:
        stack.scale(features=1, apps=1)


def test_containers_cut_off_the_network_heal_when_they_join_it_again(stack, van):
    network = f"{stack.project}_bus"
    containers = {
        service: stack.containers(service)[0]
        for service in ("accelerator", "apps", "trainer", "broker")
    }

    addresses = {
        service: ip_address(inspect(container)["NetworkSettings"]["Networks"][network]["IPAddress"])
        for service, container in containers.items()
    }

    def starts():
        return [inspect(container)["State"]["StartedAt"] for container in containers.values()]

    def cut(*services):
        for service in services:
            docker("network", "disconnect", network, containers[service])
        try:
            time.sleep(CUT_S)
            wait_for(lambda: not any(map(stack.healthy, services)))
        finally:
            # Docker gives out the lowest free address, so this order swaps theirs.
            for service in sorted(services, key=addresses.get, reverse=True):
                docker("network", "connect", "--alias", service, network, containers[service])
        wait_for(lambda: all(map(stack.healthy, containers)))

    def disturb():
        cut("accelerator", "apps")
        cut("trainer", "broker")

    before = starts()
    assert van.replay(disturb) == van.expected
    assert starts() == before


def test_a_client_with_no_key_or_a_wrong_one_can_neither_read_nor_publish(stack, van):
    forged = TcpAddress("127.0.0.1", stack.gate_port, stack.folder / "forged.key")
    pair = (key.decode() for key in zmq.curve_keypair())
    forged.key_file.write_bytes(Key("vehicle", van.address.key.broker, *pair).to_json())
    reader = stack.issue("screen")

    with contextlib.ExitStack() as closing:

        def connect(kind, channel, address):
            socket = closing.enter_context(zmq.Context.instance().socket(kind))
            socket.linger = 0
            if address:
                address.set_curve_keys(socket)
            if kind == zmq.SUB:
                socket.subscribe("")
            socket.connect(forged.endpoint(channel))
            return socket

        def say(text, address):
            with contextlib.suppress(zmq.Again):
                frame = pack(Notice(vehicle=van.name, text=text))
                connect(zmq.PUSH, "publish", address).send(frame, zmq.NOBLOCK)

        strangers = [connect(zmq.SUB, "subscribe", address) for address in (None, forged)]
        listener, texts = connect(zmq.SUB, "subscribe", reader), []
        assert listener.poll(60_000)
        for address in (None, forged, reader):
            say("forged", address)
        time.sleep(1)
        say("real", van.address)
        while "real" not in texts:
            assert listener.poll(60_000)
            texts.append(getattr(unpack(listener.recv()), "text", None))
        assert "forged" not in texts
        assert not any(stranger.poll(0) for stranger in strangers)

    stack.cli("keys", "revoke", "screen")
    for address in (forged, reader):
        with pytest.raises(KeysError, match="refuses"):
            address.check_admitted()
