import inspect
import json
from importlib import import_module
from types import SimpleNamespace

import can
import pytest

from driveprint.errors import DriveprintError
from driveprint_ingest import can_interfaces
from driveprint_ingest.can_interfaces import Interface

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
        masks = {"mask": 1, "permission_mask": int(channel != "REFUSES")}
        return SimpleNamespace(m_objPCANBasic=driver, m_PcanHandle=0, shutdown=calls.pop, **masks)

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
        ("-h", None, "no interface's name"),
    ],
)
def test_a_mistyped_interface_is_named(opened, name, bitrate, cause):
    assert cause in refusal(name, bitrate)
