import inspect
import json
import os
import select
import threading
import time
import tty
from importlib import import_module
from types import SimpleNamespace
from unittest import mock

import can
import pytest

from driveprint.errors import DriveprintError
from driveprint_ingest import can_interfaces
from driveprint_ingest.can_interfaces import Interface
from driveprint_ingest.can_receiver import Receiver

FIX = (
    "sudo ip link set can0 down && sudo ip link set can0 up type can bitrate 250000 listen-only on"
)


@pytest.fixture
def link(tmp_path, monkeypatch):
    """Stands in for iproute2, and answers as it does about one link."""

    def link(kind="can", modes=(), flags=("NOARP", "UP"), exists=True):
        settings = {"ctrlmode": list(modes), "bittiming": {"bitrate": 250_000}}
        shown = {"link_type": "can", "flags": flags}
        shown["linkinfo"] = {"info_kind": kind} | ({"info_data": settings} if kind == "can" else {})
        program = tmp_path / "ip"
        program.write_text(f"#!/bin/sh\necho '{json.dumps([shown])}'\nexit {int(not exists)}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))

    return link


@pytest.fixture
def opened(monkeypatch):
    """What python-can was asked to open. No adapter is touched."""
    calls = []

    def bus(channel, backend, **options):
        calls.append((backend, channel, options))
        driver = SimpleNamespace(GetValue=lambda *_: (0, calls[-1][1] != "REFUSES"))
        port = mock.Mock(**{"read_until.return_value": b"\r"})
        masks = {"mask": 1, "permission_mask": int(channel != "REFUSES")}
        return SimpleNamespace(
            m_objPCANBasic=driver, m_PcanHandle=0, shutdown=calls.pop, serialPortOrig=port, **masks
        )

    monkeypatch.setattr(can, "Bus", bus)
    return calls


def refusal(name, bitrate=None, allow_ack=False):
    with pytest.raises(DriveprintError) as caught:
        Interface(name, bitrate, allow_ack).open()
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_an_active_socketcan_link_is_refused_with_the_command_that_silences_it(link, opened):
    link(modes=["TRIPLE-SAMPLING"])
    assert FIX in refusal("can0")
    assert opened == []
    Interface("can0", None, allow_ack=True).open()
    assert opened == [("socketcan", "can0", {"fd": True})]


@pytest.mark.parametrize("state", [{"modes": ["LISTEN-ONLY"]}, {"kind": "vcan"}])
def test_a_silent_or_virtual_link_is_opened(link, opened, state):
    link(**state)
    Interface("socketcan:can0", 250_000, allow_ack=False).open()
    assert len(opened) == 1


@pytest.mark.parametrize(
    ("state", "bitrate", "cause"),
    [
        ({"flags": []}, None, f"it is down; run: {FIX}"),
        ({}, 500_000, "runs at 250000"),
        ({"exists": False}, None, "no such CAN interface"),
    ],
)
def test_a_link_that_cannot_serve_is_named(link, opened, state, bitrate, cause):
    link(modes=["LISTEN-ONLY"], **state)
    assert cause in refusal("can0", bitrate)


@pytest.mark.parametrize("backend", can_interfaces._SILENT)
def test_each_back_end_is_silenced_by_an_argument_that_its_source_reads(opened, backend):
    Interface(f"{backend}:0", 500_000, allow_ack=False).open()
    ((_, _, options),) = opened
    module, name = can.interfaces.BACKENDS[backend]
    source = inspect.getsource(getattr(import_module(module), name).__init__)
    assert options.pop("bitrate") == 500_000
    assert options
    assert all(f"{option}" in source for option in options)


@pytest.mark.parametrize("backend", ["pcan", "vector"])
def test_an_adapter_whose_driver_refuses_silence_is_closed(opened, backend):
    assert "did not go silent" in refusal(f"{backend}:REFUSES", 500_000)
    assert opened == []


def test_a_back_end_without_a_silent_mode_needs_consent(opened):
    assert "--allow-ack" in refusal("gs_usb:0", 500_000)
    assert opened == []
    Interface("gs_usb:0", 500_000, allow_ack=True).check()


@pytest.mark.parametrize(
    ("name", "bitrate", "cause"),
    [
        ("peak:0", 500_000, "no such back end"),
        ("pcan", 500_000, "channel is missing"),
        ("pcan:PCAN_USBBUS1", None, "--bitrate"),
        ("pcan:PCAN_USBBUS1", 500, "bits a second"),
        ("pcan:PCAN_USBBUS1", 83_333, "one of 5000, 10000"),
        ("-h", None, "no interface's name"),
    ],
)
def test_a_mistyped_interface_is_named(opened, name, bitrate, cause):
    assert cause in refusal(name, bitrate)


class Slcan:
    """An adapter on a pseudo-terminal. It sends one frame when it is opened."""

    def __init__(self, version, acknowledges, opens_with):
        self.mode, self.modes = None, set()
        self._version, self._acknowledges, self._opens_with = version, acknowledges, opens_with
        self._silent, self._stopped = False, False
        self._own, self._other = os.openpty()
        tty.setraw(self._other)
        self.name = f"slcan:{os.ttyname(self._other)}"
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def close(self):
        self._stopped = True
        self._thread.join(30)
        os.close(self._own)
        os.close(self._other)

    def _serve(self):
        waiting = b""
        while not self._stopped:
            if select.select([self._own], [], [], 0.02)[0]:
                *commands, waiting = (waiting + os.read(self._own, 99)).split(b"\r")
                os.write(self._own, b"".join(self._reply(x.decode()) for x in commands))

    def _reply(self, command):
        if command == "V":
            return self._version
        if command == "M1" and "normaldotcom" in self._version.decode():
            self._silent = True
        elif command == "C":
            self.mode = None
        elif command in self._opens_with:
            self.mode = "silent" if command == "L" or self._silent else "active"
            self.modes.add(self.mode)
            return b"\r" * self._acknowledges + b"t0AA10F\r"
        return (b"\a" if command == "L" else b"\r") * self._acknowledges


@pytest.fixture
def slcan(request, monkeypatch):
    monkeypatch.setitem(can_interfaces._SILENT["slcan"], "sleep_after_open", 0)
    adapter = Slcan(*request.param)
    yield adapter
    adapter.close()


LAWICEL = b"V1013\r", True, ("L", "O")
CANABLE = b"16e7497 github.com/normaldotcom/canable2.git\r", False, ("O",)
ACTIVE_ONLY = b"V0101\r", True, ("O",)
NO_ADAPTER = b"", False, ()


@pytest.mark.parametrize("slcan", [LAWICEL, CANABLE], indirect=True)
def test_each_slcan_firmware_is_opened_in_its_own_silent_mode(slcan):
    with Interface(slcan.name, 500_000, allow_ack=False).open() as bus:
        assert (bus.recv(30).arbitration_id, slcan.mode) == (0xAA, "silent")
    assert slcan.modes == {"silent"}


@pytest.mark.parametrize(
    ("slcan", "cause"),
    [(ACTIVE_ONLY, "--allow-ack"), (NO_ADAPTER, "nothing answers")],
    indirect=["slcan"],
)
def test_an_slcan_port_that_cannot_listen_is_refused_unopened(slcan, cause):
    assert cause in refusal(slcan.name, 500_000)
    assert not slcan.modes


def test_an_unplugged_seeed_adapter_is_noticed():
    own, other = os.openpty()
    receiver = Receiver(Interface(f"seeedstudio:{os.ttyname(other)}", 500_000, allow_ack=False))
    try:
        assert receiver.is_connected
        os.close(own)
        deadline = time.monotonic() + 30
        while receiver.is_connected and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not receiver.is_connected
    finally:
        receiver.close()
        os.close(other)
