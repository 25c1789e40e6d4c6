"""A real broker on TCP, with a service inside and guests outside."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

import pytest
import zmq

from driveprint.apps.base import Label
from driveprint.codec import encode
from driveprint.errors import DriveprintError
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.training.plan import Plan
from driveprint_ingest.messages import signals_message
from driveprint_proto import messages as m
from driveprint_proto.address import TcpAddress
from driveprint_proto.bus import Bus
from driveprint_proto.keys import Grant, Keyring, KeysError
from driveprint_proto.topics import pack, unpack

MANUAL = Path(__file__).parents[3] / "docs/deployment.md"


class Broker:
    """`inside` is a service that hears all that is published, and plans trips."""

    def __init__(self, folder, port, closing, wait_for):
        self.keyring = Keyring()
        self.port, self.gate_port = port, port + 4
        self._folder, self._closing, self._wait_for = folder, closing, wait_for
        self._buses, self.heard = [], []
        places = ("--bus", f"tcp://127.0.0.1:{port}", "--listen", f"127.0.0.1:{self.gate_port}")
        command = [sys.executable, "-m", "driveprint_broker", "--lifeline", *places]
        closing.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE))
        wait_for(self.keyring.broker_file.exists)
        self.inside = self.bus(TcpAddress("127.0.0.1", port, self.keyring.service_file), "trainer")
        for kind in (m.Signals, m.Notice, m.Decisions, m.Forget, m.Heartbeat):
            self.inside.on(kind, self._hear)
        self.inside.answer(m.PlanTrip, lambda asked: Plan(models={"identity": asked.vehicle}))
        self.inside.join(60)

    def issue(self, name, role="reader", vehicle=None, **rights):
        path = self._folder / f"{name}.key"
        path.write_bytes(self.keyring.issue(Grant(name, role, vehicle, **rights)).to_json())
        return TcpAddress("127.0.0.1", self.gate_port, path)

    def bus(self, address, name=None):
        self._buses.append(self._closing.enter_context(Bus(address, name)))
        return self._buses[-1]

    def socket(self, kind, address, channel, *, with_key=True):
        socket = self._closing.enter_context(zmq.Context.instance().socket(kind))
        socket.linger = 0
        if with_key:
            address.set_curve_keys(socket)
        if kind == zmq.SUB:
            socket.subscribe(b"")
        socket.connect(address.endpoint(channel))
        return socket

    def until(self, condition, *sent):
        """Keep every bus turning, and publish `sent` from inside again and again."""

        def step():
            for message in sent:
                self.inside.publish(message)
            for bus in self._buses:
                bus.poll(0.01)

        return self._wait_for(condition, step)

    def read(self, socket, last, *sent):
        """What the socket gets, up to the message `last`."""
        got = []

        def has_last():
            while socket.poll(0):
                got.append(unpack(socket.recv()))
            return last in got

        self.until(has_last, *sent, last)
        return got

    def call(self, bus, request):
        answers = []
        bus.ask(request, answers.append, answers.append)
        return self.until(lambda: answers)[0]

    def _hear(self, message):
        if not (isinstance(message, m.Heartbeat) and message.service == "broker"):
            self.heard.append(message)


@pytest.fixture
def broker(tmp_path, free_ports, wait_for):
    with contextlib.ExitStack() as closing:
        yield Broker(tmp_path, free_ports(7), closing, wait_for)


def notice(vehicle, text="hello"):
    return m.Notice(vehicle=vehicle, text=text)


def trip(vehicle, driver=None):
    return TripInfo("trip", vehicle, {}, driver=driver)


def signals(vehicle, driver=None, labels=()):
    setup = m.Setup(trip(vehicle, driver), Plan(), labels=labels)
    return signals_message(setup, 1, 0, SignalBlock(0, 100_000, {}), False)


def heartbeat(**details):
    return m.Heartbeat(
        service="apps", instance="apps", boot="1", pid=1, metrics_url="", details=details
    )


def test_no_key_or_an_unknown_one_neither_reads_nor_publishes(broker):
    van, gone = broker.issue("van", "vehicle", "van"), broker.issue("gone", "vehicle", "van")
    broker.keyring.revoke("gone")
    at_services_door = [TcpAddress("127.0.0.1", broker.port, key.key_file) for key in (van, gone)]
    strangers = [(gone, True), (van, False), (at_services_door[0], False)]
    strangers += [(address, True) for address in at_services_door]
    readers = []
    for address, with_key in strangers:
        readers.append(broker.socket(zmq.SUB, address, "subscribe", with_key=with_key))
        with contextlib.suppress(zmq.Again):
            sender = broker.socket(zmq.PUSH, address, "publish", with_key=with_key)
            sender.send(pack(notice("van", "forged")), zmq.NOBLOCK)
        if with_key:
            with pytest.raises(KeysError, match="refuses"):
                address.check_admitted()

    broker.read(broker.socket(zmq.SUB, van, "subscribe"), notice("van"))
    broker.socket(zmq.PUSH, van, "publish").send(pack(notice("van", "real")))
    broker.until(lambda: notice("van", "real") in broker.heard)
    assert notice("van", "forged") not in broker.heard
    assert not any(reader.poll(50) for reader in readers)


def test_a_reader_reads_and_can_neither_publish_nor_ask(broker):
    reader, heard = broker.bus(broker.issue("screen")), []
    reader.on(m.Notice, heard.append)
    reader.join(60)
    for message in (notice("van", "forged"), signals("van"), m.Forget(), heartbeat()):
        reader.publish(message)
    for request in (m.AskStatus(), m.PlanTrip(vehicle="van", info=trip("van"))):
        assert "read-only" in str(broker.call(reader, request))
    broker.until(lambda: notice("van") in heard and broker.heard, notice("van"))
    assert all(message == notice("van") for message in broker.heard)


def test_a_vehicle_publishes_its_own_trips_and_nothing_else(broker):
    sender = broker.socket(zmq.PUSH, broker.issue("van", "vehicle", "van"), "publish")
    own, last = signals("van"), notice("van", "last")
    refused = [
        signals("van10"),
        signals("van", driver="Thief"),
        signals("van", labels=(Label("state", 0, 1, "normal"),)),
        notice("taxi"),
        m.Forget(vehicle="van"),
        m.Decisions(vehicle="van", decisions=[]),
        heartbeat(),
    ]
    disguised = [pack(signals("taxi"), "van"), pack(own, "taxi"), b"junk", b""]
    for frame in (*map(pack, refused), *disguised, pack(own), pack(last)):
        sender.send(frame)
    broker.until(lambda: last in broker.heard)
    assert [pack(message) for message in broker.heard] == [pack(own), pack(last)]


def test_a_vehicle_asks_for_its_own_plans_and_nothing_else(broker):
    # Under a service's name, which must not give it that service's requests.
    van = broker.bus(broker.issue("van", "vehicle", "van"), "trainer")
    teacher = broker.bus(broker.issue("teacher", "vehicle", "van", may_enroll=True), "trainer")
    plan, enrolment = Plan(models={"identity": "van"}), trip("van", "Ada")
    assert broker.call(van, m.PlanTrip(vehicle="van", info=trip("van"))) == plan
    assert broker.call(teacher, m.PlanTrip(vehicle="van", info=enrolment)) == plan
    for request, cause in (
        (m.PlanTrip(vehicle="van", info=enrolment), "--may-enroll"),
        (m.PlanTrip(vehicle="van", info=trip("taxi")), "--vehicle"),
        (m.ForgetDriver(vehicle="van", driver="Ada"), "can only send"),
        (m.FetchModel(vehicle="van", model="0"), "can only send"),
        (m.Scale(vehicle="van", accelerators=2), "can only send"),
    ):
        answer = broker.call(van, request)
        assert isinstance(answer, DriveprintError)
        assert cause in str(answer)


@pytest.mark.parametrize("role", ["vehicle", "reader"])
def test_a_key_for_one_vehicle_reads_nothing_of_another(broker, role):
    everything = broker.socket(zmq.SUB, broker.issue("all"), "subscribe")
    broker.read(everything, notice("van10"))
    limited = broker.socket(zmq.SUB, broker.issue("van", role, "van"), "subscribe")
    others = (notice("van10"), signals("taxi"), heartbeat(at_wheel="Ada"))
    got = broker.read(limited, notice("van"), *others)
    got += broker.read(limited, notice("van", "again"), *others)
    assert {message.vehicle for message in got} == {"van", ""}
    assert heartbeat() in got
    assert not any(message.details for message in got if isinstance(message, m.Heartbeat))


@pytest.mark.parametrize("subscription", [b"", b"hello/", b"hello/me\0"])
def test_a_hello_comes_back_on_any_subscription_that_covers_it(broker, subscription):
    van = broker.issue("van", "vehicle", "van")
    listener, sender = (
        broker.socket(zmq.XSUB, van, "subscribe"),
        broker.socket(zmq.PUSH, van, "publish"),
    )
    listener.send(b"\x01" + subscription)

    def is_echoed():
        sender.send(pack(m.Hello(vehicle="me")))
        return any(
            unpack(listener.recv()) == m.Hello(vehicle="me")
            for _ in iter(lambda: listener.poll(10), 0)
        )

    broker.until(is_echoed)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (pack(signals("taxi")), "is for the vehicle 'van'"),
        (b"signals/van\0\x80", "missing required field `setup`"),
    ],
    ids=["another vehicle", "malformed"],
)
def test_a_refused_guest_is_told_why(broker, frame, cause):
    van = broker.issue("van", "vehicle", "van")
    broker.read(listener := broker.socket(zmq.SUB, van, "subscribe"), notice("van"))
    broker.socket(zmq.PUSH, van, "publish").send(frame)
    while (told := received(broker, listener, m.Notice)) == notice("van"):
        pass
    assert cause in told.text

    asker = broker.socket(zmq.DEALER, van, "request")
    asker.send(b"plan/van\0" + encode({"sender": "me", "seq": 4}))
    reply = received(broker, asker, m.Reply)
    assert (reply.seq, "missing required field `info`" in reply.error) == (4, True)


def test_revoking_ends_open_connections_and_spares_other_guests(broker):
    van, screen = broker.issue("van", "vehicle", "van"), broker.issue("screen")
    revoked, spared = (broker.socket(zmq.SUB, key, "subscribe") for key in (van, screen))
    bus = broker.bus(van)
    for socket in (revoked, spared):
        broker.read(socket, notice("van", "before"))
    request = m.PlanTrip(vehicle="van", info=trip("van"))
    assert isinstance(broker.call(bus, request), Plan)

    with revoked.get_monitor_socket(zmq.Event.DISCONNECTED) as monitor:
        broker.keyring.revoke("van")
        bus.publish(notice("van", "too late"))
        assert "revoked" in str(broker.call(bus, request))
        broker.until(lambda: monitor.poll(0))
        revoked.disable_monitor()
    broker.read(spared, notice("van", "after"))
    while revoked.poll(50):
        assert unpack(revoked.recv()) != notice("van", "after")
    assert notice("van", "too late") not in broker.heard


def test_a_stray_message_from_a_subscriber_shuts_nobody_out(broker):
    screen = broker.socket(zmq.SUB, broker.issue("screen"), "subscribe")
    broker.read(screen, notice("van", "before"))
    rogue = broker.socket(zmq.XSUB, broker.issue("rogue", "vehicle", "taxi"), "subscribe")
    with screen.get_monitor_socket(zmq.Event.DISCONNECTED) as monitor:
        rogue.send(b"neither subscribes nor cancels")
        broker.until(lambda: monitor.poll(0))
        screen.disable_monitor()
    assert broker.read(screen, notice("van", "after"))


def test_a_vehicles_ingest_with_a_revoked_key_says_so_and_ends(broker, monkeypatch):
    monkeypatch.setenv("DRIVEPRINT_KEY", str((van := broker.issue("van", "vehicle")).key_file))
    broker.keyring.revoke("van")
    command = [sys.executable, "-m", "driveprint_ingest", "--bus", str(van)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "refuses" in done.stderr


def test_the_manuals_client_reads_decisions(broker):
    (client,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    assert len(client.splitlines()) <= 10
    program = client.replace(":5560", f":{broker.gate_port}")
    command = [sys.executable, "-c", program, broker.issue("screen").key_file]
    decided = m.Decisions(
        vehicle="van", decisions=[{"vehicle": "van", "trip": "", "app": "x", "t": 0.0}]
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            broker.until(lambda: zmq.select([process.stdout], [], [], 0)[0], decided)
            assert process.stdout.readline() == f"{decided.decisions}\n"
        finally:
            process.kill()


@pytest.mark.slow
def test_a_remote_vehicle_gets_the_offline_decisions(
    up, run, drives, enrolled, free_ports, tmp_path, monkeypatch
):
    offline, remote, key = (tmp_path / name for name in ("offline", "remote", "car.key"))
    run("analyze", drives["next"], "--decisions", offline)
    gate = f"127.0.0.1:{free_ports(3)}"
    up(drives["short"], "--speed", "max", "--vehicle", "warm-up", "--listen", gate).ended()
    key.write_text(run("keys", "issue", "default", "--role", "vehicle").stdout)

    monkeypatch.setenv("DRIVEPRINT_BUS", gate)
    monkeypatch.setenv("DRIVEPRINT_KEY", str(key))
    replay = ("replay", drives["next"], "--speed", "max")
    run(*replay, "--decisions", remote, home=tmp_path / "elsewhere")
    assert remote.read_bytes() == offline.read_bytes()
    assert "--vehicle" in run(*replay, "--vehicle", "taxi", status=2).stderr
    run("keys", "revoke", "default")
    assert "refuses" in run(*replay, status=2).stderr


def beat(**fields):
    usual = {"service": "trainer", "instance": "trainer", "boot": "1", "pid": 1, "metrics_url": "x"}
    return m.Heartbeat(**usual | fields)


def received(broker, socket, kind):
    """The next message of this kind."""

    def next_one():
        while socket.poll(0):
            if isinstance(message := unpack(socket.recv()), kind):
                return [message]
        return None

    return broker.until(next_one)[0]


def test_an_accelerators_key_joins_under_its_own_name_and_can_do_nothing_else(broker):
    address = broker.issue("zynq", "accelerator")
    listener = broker.socket(zmq.SUB, address, "subscribe")
    broker.socket(zmq.PUSH, address, "publish").send(pack(notice("van")))
    agent = broker.socket(zmq.DEALER, address, "request")
    agent.send(pack(beat(details={"state": "failed", "inferences": 3})))
    received(broker, agent, m.Forget)
    (heard,) = broker.until(lambda: broker.heard)
    assert (heard.service, heard.instance, heard.metrics_url) == ("accelerator", "remote-zynq", "")
    assert heard.details == {"backend": "remote", "inferences": 3, "cycles": 0, "busy_s": 0}

    for request in (m.PlanTrip(info=trip("van")), m.FetchModel(model="a"), m.AskDrivers()):
        agent.send(pack(request))
        assert "can only evaluate networks" in received(broker, agent, m.Reply).error
    broker.inside.publish(notice("van", "private"))
    broker.inside.publish(m.Forget())
    received(broker, agent, m.Forget)
    assert not listener.poll(200)
    assert notice("van") not in broker.heard


def test_no_other_key_joins_the_pool_and_a_newer_agent_replaces_the_older(broker):
    reader = broker.socket(zmq.DEALER, broker.issue("screen"), "request")
    reader.send(pack(beat()))
    assert "is not an accelerator's" in received(broker, reader, m.Reply).error
    assert not broker.heard

    address = broker.issue("zynq", "accelerator")
    older, newer = (broker.socket(zmq.DEALER, address, "request") for _ in range(2))
    for agent in (older, newer):
        agent.send(pack(beat()))
        received(broker, agent, m.Hello)
    older.send(pack(beat()))
    assert "another agent has joined" in received(broker, older, m.Reply).error
