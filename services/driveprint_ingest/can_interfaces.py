"""Opening a CAN adapter so that it stays silent.

A node that never sends still acknowledges frames, and at a wrong bit rate answers them with error
frames. python-can opens adapters that way unless each back end is told otherwise, in its own words.
"""

import json
import re
import shutil
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import can

from driveprint.errors import DriveprintError

_SILENT: dict[str, dict[str, Any]] = {
    "cantact": {"monitor": True},
    # With two handles, the reading one goes on the bus without being made silent.
    "kvaser": {"driver_mode": False, "single_handle": True},
    "nixnet": {"listen_only": True},
    "pcan": {"state": can.BusState.PASSIVE},
    "seeedstudio": {"operation_mode": "silent"},
    "slcan": {"listen_only": True},
    "systec": {"state": can.BusState.PASSIVE},
    "vector": {"listen_only": True},
}
_WITHOUT_WIRES = ("virtual", "udp_multicast")
_VIRTUAL_LINKS = ("vcan", "vxcan")
_BITRATES = range(5_000, 1_000_001)
_SLCAN_REPLY_S = 0.5
_OR_ALLOW = "or give --allow-ack if it may acknowledge frames"


@dataclass(frozen=True)
class Interface:
    name: str
    """As the user wrote it: `can0`, or `BACKEND:CHANNEL`."""
    bitrate: int | None
    allow_ack: bool

    @property
    def backend(self) -> str:
        return self.name.partition(":")[0].lower() if ":" in self.name else "socketcan"

    @property
    def channel(self) -> str:
        return self.name.partition(":")[2] if ":" in self.name else self.name

    def check(self) -> None:
        """Refuse what would not work or not be silent, without opening anything."""
        if self.backend not in can.VALID_INTERFACES:
            raise self._refusal(
                f"no such back end; use one of {', '.join(sorted(can.VALID_INTERFACES))}"
            )
        if not self.channel or self.name in can.VALID_INTERFACES:
            raise self._refusal("the channel is missing; write can0, or BACKEND:CHANNEL")
        if self.bitrate is not None and self.bitrate not in _BITRATES:
            raise self._refusal(
                f"{self.bitrate} is no CAN bit rate; give bits a second, as in 500000"
            )
        if self.backend == "socketcan":
            self._check_link()
        elif self.backend not in _WITHOUT_WIRES:
            if self.backend not in _SILENT and not self.allow_ack:
                raise self._refusal(
                    f"python-can cannot make a {self.backend} adapter silent; use it through "
                    f"SocketCAN ({self._link_command('can0')}), {_OR_ALLOW}"
                )
            if self.bitrate is None and self.backend not in ("serial", "socketcand"):
                raise self._refusal("the bit rate is missing; give it, as in --bitrate 500000")
            if (offered := _offered_bitrates(self.backend)) and self.bitrate not in offered:
                listed = ", ".join(map(str, offered))
                raise self._refusal(
                    f"it cannot be set to {self.bitrate} bit/s; give one of {listed}"
                )

    def open(self) -> can.BusABC:
        self.check()
        options = dict(_SILENT.get(self.backend, {}))
        if self.backend == "socketcan":
            options["fd"] = True
        elif self.bitrate and self.backend not in _WITHOUT_WIRES:
            options["bitrate"] = self.bitrate
        is_number = self.channel.isdecimal() and self.backend != "virtual"
        channel = int(self.channel) if is_number else self.channel
        try:
            bus = can.Bus(channel, self.backend, **options)
        except Exception as error:  # Back ends raise what their vendors' libraries do.
            cause = " ".join(str(error).split()) or type(error).__name__
            raise self._refusal(f"{cause}; check the adapter and its driver") from None
        try:
            self._confirm_silence(bus)
        except (DriveprintError, OSError) as error:
            with suppress(can.CanError, OSError):
                bus.shutdown()
            if isinstance(error, OSError):
                raise self._refusal(f"{error}; check the adapter and its cable") from None
            raise
        return bus

    def check_attached(self, bus: Any) -> None:
        """Raises `OSError` once a Seeed adapter is unplugged, which python-can takes for quiet."""
        if self.backend == "seeedstudio":
            _ = bus.ser.in_waiting

    def _confirm_silence(self, bus: Any) -> None:
        if self.backend == "slcan":
            self._start_slcan(bus.serialPortOrig)
        elif not self.allow_ack and not _has_gone_silent(self.backend, bus):
            raise self._refusal(
                f"it did not go silent; close other programs that use it, {_OR_ALLOW}"
            )

    def _start_slcan(self, port: Any) -> None:
        """python-can sends `L` and reads no answer. The CANable's own firmware lacks that command.

        It answers nothing but `V`, and listens after `M1` and `O`. To other firmware `M` sets a
        filter, so that `O` would open the adapter in active mode.
        """
        _slcan_reply(port, b"C", until=b"\0")  # Waits out the answers to python-can's commands.
        reply = _slcan_reply(port, b"L")
        if reply.endswith(b"\r") and b"\a" not in reply:
            return
        version = _slcan_reply(port, b"V").lower()
        if b"normaldotcom/can" in version:
            port.write(b"M1\rO\r")
        elif self.allow_ack:
            port.write(b"O\r")
        elif not reply and not version:
            raise self._refusal("nothing answers; check that this port is an slcan adapter's")
        else:
            raise self._refusal(f"its firmware did not confirm silent mode; update it, {_OR_ALLOW}")

    def _check_link(self) -> None:
        """SocketCAN's mode and bit rate belong to the link. python-can ignores both arguments."""
        if not re.fullmatch(r"\w[-\w.]{0,14}", self.channel):
            raise self._refusal("this is no interface's name; write can0, or BACKEND:CHANNEL")
        try:
            link = _link(self.channel)
        except (OSError, ValueError, subprocess.TimeoutExpired):
            if self.allow_ack:
                return
            raise self._refusal(f"its mode cannot be read; install iproute2, {_OR_ALLOW}") from None
        if link is None or link.get("link_type") != "can":
            raise self._refusal("there is no such CAN interface; see ip link show type can")
        details = link.get("linkinfo", {})
        settings, is_up = details.get("info_data", {}), "UP" in link.get("flags", ())
        if details.get("info_kind") in _VIRTUAL_LINKS:
            if not is_up:
                raise self._refusal(f"it is down; run: sudo ip link set {self.channel} up")
            return
        bitrate = settings.get("bittiming", {}).get("bitrate")
        command = self._link_command(self.channel, bitrate)
        if "LISTEN-ONLY" not in settings.get("ctrlmode", ()) and not self.allow_ack:
            raise self._refusal(f"it is not in listen-only mode; run: {command}, {_OR_ALLOW}")
        if bitrate and self.bitrate and abs(bitrate - self.bitrate) > self.bitrate / 100:
            raise self._refusal(f"it runs at {bitrate} bit/s; run: {command}")
        if not is_up:
            raise self._refusal(f"it is down; run: {command}")

    def _link_command(self, link: str, bitrate: int | None = None) -> str:
        return (
            f"sudo ip link set {link} down && sudo ip link set {link} up type can "
            f"bitrate {self.bitrate or bitrate or 500000} listen-only on"
        )

    def _refusal(self, cause: str) -> DriveprintError:
        return DriveprintError(f"{self.name}: {cause}")


def _offered_bitrates(backend: str) -> list[int]:
    """Where python-can does not refuse the others itself. PCAN would run at 500 kbit/s instead."""
    if backend == "pcan":
        from can.interfaces.pcan.basic import PCAN_BITRATES

        return sorted(PCAN_BITRATES)
    if backend == "seeedstudio":
        from can.interfaces.seeedstudio import SeeedBus

        return sorted(SeeedBus.BITRATE)
    return []


def _slcan_reply(port: Any, command: bytes, until: bytes = b"\r") -> bytes:
    usual_s, port.timeout = port.timeout, _SLCAN_REPLY_S
    port.reset_input_buffer()
    port.write(command + b"\r")
    reply: bytes = port.read_until(until)
    port.timeout = usual_s
    return reply


def _link(name: str) -> dict[str, Any] | None:
    # An ordinary user's PATH may lack the folders where Debian keeps ip.
    program = shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin") or "ip"
    command = [program, "-details", "-json", "link", "show", "dev", name]
    shown = subprocess.run(command, capture_output=True, timeout=10, check=False)
    return None if shown.returncode else next(iter(json.loads(shown.stdout)), None)


def _has_gone_silent(backend: str, bus: Any) -> bool:
    """These two carry on in active mode if their driver refuses."""
    if backend == "vector":
        return bool(bus.permission_mask == bus.mask)
    if backend == "pcan":
        from can.interfaces.pcan.basic import PCAN_LISTEN_ONLY

        failure, is_on = bus.m_objPCANBasic.GetValue(bus.m_PcanHandle, PCAN_LISTEN_ONLY)
        return not failure and bool(is_on)
    return True
