import contextlib
import math
import random
import re
import socket
import threading

import numpy as np
import pytest

import driveprint
from driveprint.errors import DriveprintError
from driveprint.recordings.trip import SignalBlock
from driveprint_ingest.publisher import Publisher
from driveprint_ingest.sources import elm327
from driveprint_ingest.sources.obd import ObdSource
from driveprint_proto import control
from driveprint_proto.messages import Signals

READ_ONLY = re.compile(r"AT(Z|I|E0|L0|S0|H1|AT1|RV|DPN|PC|SP0|TP\d)|01(\w\w){1,2}\d?")
STEADY = {"speed": 20.0, "engine_speed": 200.0, "pedal": 0.2, "throttle": 0.4}
ENCODINGS = {
    0x0C: ("engine_speed", 120 / math.pi, 2),
    0x0D: ("speed", 3.6, 1),
    0x11: ("throttle", 255, 1),
    0x49: ("pedal", 255, 1),
}


class Dongle:
    """An ELM327 on loopback, in a car. Its delays pass on `now_s`, which is the source's clock.

    A `clone` echoes, ignores ATS0, cannot search, takes one parameter at a time, and has faults.
    """

    def __init__(self, protocol="6", *, clone=False, drive=lambda _: STEADY, volts=14.1):
        self.now_s, self.heard, self.asked_at = 0.0, [], []
        self.volts, self.answers, self.drive = volts, True, drive
        self._protocol, self._clone, self._chance = protocol, clone, random.Random(1)
        self._chosen = "0"
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"socket://127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        with contextlib.suppress(OSError):
            while True:
                link, _ = self._listener.accept()
                with link, contextlib.suppress(OSError), link.makefile(newline="\r") as lines:
                    for line in lines:
                        self.heard.append(command := line.strip())
                        if (answer := self._answer(command)) is None:
                            break
                        link.sendall(f"{line * self._clone}{answer}\r\r>".encode())

    def _answer(self, command):
        if command.startswith(("ATSP", "ATTP")):
            self._chosen = command[-1]
        if command.startswith("AT"):
            known = {"ATRV": f"{self.volts}V" if self.volts else "?", "ATDPN": f"A{self._protocol}"}
            return "ELM327 v2.1" if command in ("ATZ", "ATI") else known.get(command, "OK")
        self.asked_at.append(self.now_s)
        self.now_s += self._chance.uniform(0.08, 0.3) if self._clone else 0.05
        if self._chosen not in (self._protocol, "" if self._clone else "0"):
            return "SEARCHING...\rUNABLE TO CONNECT"
        if len(command) > 4 and (self._clone or self._protocol == "3"):
            return "?"
        pids = bytes.fromhex(command[2 : len(command) // 2 * 2])
        lines = [self._line(unit, pids) for unit in (1, 0)] if self.answers else []
        answer = "\r".join(filter(None, lines)) or "NO DATA"
        if self._clone and (fault := self._chance.randrange(1000)) < 60 and pids != b"\0":
            faults = ["NO DATA", "CAN ERROR", "STOPPED", answer[:-4], f"\0{answer}", "BUS BUSY"]
            return (None, "LV RESET")[fault] if fault < 2 else faults[fault % 6]
        return answer

    def _line(self, unit, pids):
        """The gearbox, unit 1, answers first, and has a speed of its own."""
        driving, data = self.drive(self.now_s), b""
        known = [pid for pid, (signal, *_) in ENCODINGS.items() if signal in driving]
        offered = [0x0D] if unit else [*known, 0x20, 0x40]
        for pid in pids:
            if pid % 32 == 0:
                bits = sum(1 << (pid + 32 - own) for own in offered if pid < own <= pid + 32)
                data += bytes([pid]) + bits.to_bytes(4) if bits else b""
            elif pid in offered:
                signal, factor, size = ENCODINGS[pid]
                value = round(driving[signal] * factor * (1 + unit / 20))
                data += bytes([pid]) + min(value, 256**size - 1).to_bytes(size)
        if not data:
            return None
        body = (b"\x41" + data).hex(" ").upper()
        line = {
            "6": f"7E{8 + unit} {len(data) + 1:02X} {body}",
            "7": f"18 DA F1 {0x10 + unit:02X} {len(data) + 1:02X} {body}",
            "3": f"48 6B {0x10 + unit:02X} {body} 5A",
        }[self._protocol]
        return line if self._clone else line.replace(" ", "")


@pytest.fixture
def bench(options, wait_for):
    """Runs the source against a dongle, on the dongle's clock, and holds it to read requests."""

    class Bench(ObdSource):
        def __init__(self, dongle):
            super().__init__(options(ObdSource, obd=dongle.url))
            self.dongle, self.blocks = dongle, []
            self._stop_at_s, self._is_held, self._go = 0, False, threading.Event()

        def now_s(self):
            return self.dongle.now_s

        def pause(self, seconds):
            self.dongle.now_s += max(seconds, 0)
            if self.dongle.now_s >= self._stop_at_s:
                self._go.clear()
                self._is_held = True
                self._go.wait()

        def run(self, seconds):
            """Returns the requests that reached the car meanwhile."""
            wait_for(lambda: self._is_held)
            asked = len(self.dongle.asked_at)
            self._stop_at_s, self._is_held = self.dongle.now_s + seconds, False
            self._go.set()
            wait_for(lambda: self._is_held)
            self.blocks += self.read()
            return len(self.dongle.asked_at) - asked

    with contextlib.ExitStack() as stack:

        def start(*arguments, **kind):
            dongle = stack.enter_context(contextlib.closing(Dongle(*arguments, **kind)))
            stack.callback(lambda: assert_only_read(dongle.heard))
            source = Bench(dongle)
            stack.enter_context(source)
            stack.callback(lambda: (source._closing.set(), source._go.set()))
            return source

        yield start


def assert_only_read(commands):
    assert commands
    assert [command for command in commands if not READ_ONLY.fullmatch(command)] == []


@pytest.mark.parametrize(
    ("protocol", "clone", "requests"),
    [
        ("6", False, {"010D0C2", "0111491"}),
        ("7", False, {"010D0C2", "0111491"}),
        ("3", False, {"010D", "010C", "0149", "0111"}),
        ("7", True, {"010D", "010C", "0149", "0111"}),
    ],
)
def test_it_finds_the_protocol_and_the_quickest_requests_and_follows_one_unit(
    bench, joined, protocol, clone, requests
):
    source = bench(protocol, clone=clone)
    source.run(30)
    assert set(source.dongle.heard[-8:]) == requests
    samples = joined(source.blocks)
    assert samples.keys() == STEADY.keys()
    for name, own in samples.items():
        assert len(own.values) > 20
        np.testing.assert_allclose(own.values, STEADY[name], rtol=0.01)


@pytest.mark.parametrize("still_answers", [False, True])
def test_a_car_that_is_off_is_left_alone_until_its_voltage_shows_a_start(bench, still_answers):
    source = bench()
    dongle = source.dongle
    dongle.drive = lambda _: dict.fromkeys(STEADY, 0)
    source.run(3)
    dongle.volts, dongle.answers = 12.8, still_answers
    source.run(100)
    assert "ATPC" in dongle.heard
    for dongle.volts in (12.7, 12.6, 12.5, 12.1):
        assert source.run(200) == 0
    assert source.status()["car"] == "off"
    # A car that saves fuel may charge at no more than this.
    dongle.volts, dongle.answers, dongle.drive = 12.9, True, lambda _: STEADY
    assert source.run(5) > 10
    assert source.status()["car"] == "on"


@pytest.mark.parametrize("volts", [None, 12.5])
def test_a_dongle_without_a_true_voltage_says_so_and_asks_a_parked_car_seldom(bench, volts):
    source = bench(drive=lambda _: STEADY | {"speed": 0}, volts=volts)
    source.run(40)
    source.dongle.answers = False
    source.run(20)
    assert 1 <= source.run(700) <= 3
    assert "no voltage" in source.status()["problem"]
    source.dongle.answers = True
    source.run(301)
    assert source.status()["car"] == "on"


@pytest.mark.parametrize("text", ["04", "0300", "10 03", "ATSH7E0", "", "010C\r04", "ATMA"])
def test_nothing_but_a_read_request_can_be_sent(text):
    with pytest.raises(ValueError, match="not a read request"):
        elm327.Elm327("loop://").command(text)


@pytest.mark.parametrize(
    ("port", "cause"), [("/nowhere/tty", "no such serial port"), ("socket://host", "write a Wi-Fi")]
)
def test_a_port_that_cannot_work_is_refused_at_once(options, port, cause):
    with pytest.raises(DriveprintError, match=cause):
        ObdSource(options(ObdSource, obd=port))


def test_up_reads_the_elm327_emulator(up, tmp_path, monkeypatch, caplog):
    # The emulator writes a log in the current folder, and changes the root logger's level.
    monkeypatch.chdir(tmp_path)
    caplog.set_level("WARNING")
    from elm import Elm

    with Elm(batch_mode=True) as emulator:
        emulator.set_sorted_obd_msg("car")
        system = up("--obd", emulator.get_pty())
        system.healthy()
        first = next(control.listen(Signals))
        assert first.setup.info.signals.keys() >= {"speed", "engine_speed", "throttle"}
        assert system.healthy()["ingest"].details["car"] == "on"
        system.stop()


@pytest.mark.slow
@pytest.mark.parametrize(("driver", "allowed"), [("C", {"C"}), ("A", {"A", None})])
def test_a_kia_trip_through_a_faulty_clone_names_its_driver_and_no_other(
    real_data, bench, joined, idle, driver, allowed
):
    """A's trip is undecided from its file too, with the signals that a dongle gives."""
    for name in "ABC":
        driveprint.enroll(name, *(real_data / f"kia/{name}/trip{n}.csv" for n in (1, 2)))
    (trip,) = driveprint.read_trips([real_data / f"kia/{driver}/trip3.csv"])
    recorded = {name: own for name, own in trip.signals.samples.items() if name in STEADY}

    def drive(now_s):
        at = np.array([round(now_s * 1e6)])
        return {name: np.nan_to_num(own.held_at(at, 60)).item() for name, own in recorded.items()}

    source = bench("6", clone=True, drive=drive)
    source.run(trip.duration_s)
    assert source.dongle.heard.count("ATZ") > 2, "the link was lost and found again"
    whole = SignalBlock(0, source.blocks[-1].signals.until_us, joined(source.blocks))
    with Publisher() as car:
        readings = (
            (time_us, name, value)
            for name, own in whole.samples.items()
            for time_us, value in zip(own.times_us.tolist(), own.values.tolist(), strict=True)
        )
        for time_us, name, value in sorted(readings):
            car.publish(time_us / 1e6, **{name: value})
    assert car.decisions["identity"]["driver"] in allowed
