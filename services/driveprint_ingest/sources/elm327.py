"""The serial link to an ELM327 or STN dongle. All that is sent passes through `_exchange`."""

import re
import time
from typing import NamedTuple

import serial

ALLOWED = re.compile(r"AT(Z|I|E0|L0|S0|H1|AT1|RV|DPN|PC|SP0|TP[1-9])|01([0-9A-F]{2}){1,2}[1-9]?")
"""Commands for the dongle itself, and OBD-II service 01, "show current data"."""

# The factory settings of common dongles. Bluetooth and Wi-Fi ignore the rate.
BAUD_RATES = (38400, 115200, 9600, 230400, 500000)
COMMAND_TIMEOUT_S, SEARCH_TIMEOUT_S = 3.0, 30.0
_SETUP = ("ATE0", "ATL0", "ATS0", "ATH1", "ATAT1")
_READ_TIMEOUT_S = 0.05
_LONGEST_ANSWER_BYTES = 4096
_CURRENT_DATA = 0x41


class LinkError(Exception):
    """The dongle is gone, or cannot be trusted to have understood."""


class Reply(NamedTuple):
    unit: int
    """The control unit's address."""
    data: bytes
    """From the service's number, 0x41, on."""


def replies_in(answer: str) -> list[Reply]:
    """The replies of one frame each, on any protocol. Echoes and damaged lines are left out."""
    replies = []
    for line in answer.replace(" ", "").splitlines():
        if not re.fullmatch(r"[0-9A-F]{9,}", line):
            continue
        if len(line) % 2:  # An 11-bit CAN id, then the length.
            unit, frame = int(line[:3], 16), bytes.fromhex(line[3:])
        elif line.startswith("18DAF1"):  # A 29-bit one.
            unit, frame = int(line[6:8], 16), bytes.fromhex(line[8:])
        else:  # Before CAN: three bytes of header, and a checksum that the dongle has checked.
            unit, body = int(line[4:6], 16), bytes.fromhex(line[6:-2])
            frame = bytes([min(len(body), 255)]) + body
        if 2 <= frame[0] < min(len(frame), 8) and frame[1] == _CURRENT_DATA:
            replies.append(Reply(unit, frame[1 : 1 + frame[0]]))
    return replies


class Elm327:
    """Raises `LinkError`, after which it must be closed."""

    def __init__(self, port: str, baud_rates: tuple[int, ...] = BAUD_RATES) -> None:
        self._serial = serial.serial_for_url(
            port, baud_rates[0], timeout=_READ_TIMEOUT_S, exclusive=True, do_not_open=True
        )
        self._baud_rates = baud_rates[:1] if "://" in port else baud_rates

    def open(self) -> None:
        """Reset the dongle and set it up. Nothing goes to the car."""
        self._serial.open()
        for baud_rate in self._baud_rates:
            self._serial.baudrate = baud_rate
            # The first command may only interrupt what an earlier program left running.
            if self._answers("ATI") or self._answers("ATI"):
                break
        else:
            raise LinkError("no ELM327 answers; check that it has power, and no other app uses it")
        for command in ("ATZ", *_SETUP):
            self.command(command)  # Clones refuse some, and their replies are read all the same.

    def close(self) -> None:
        self._serial.close()

    def command(self, text: str, timeout_s: float | None = None) -> str:
        answer = self._exchange(text, timeout_s or COMMAND_TIMEOUT_S)
        if text not in ("ATZ", "ATI") and re.search("ELM327|LV RESET", answer):
            raise LinkError("the dongle has reset itself")
        return answer

    def request(self, text: str, timeout_s: float | None = None) -> list[Reply]:
        return replies_in(self.command(text, timeout_s))

    def volts(self) -> float | None:
        """At the OBD-II socket. The dongle measures this without touching the car's bus."""
        found = re.search(r"^ *(\d+\.\d+) *V?", self.command("ATRV"), re.MULTILINE)
        return volts if found and (volts := float(found[1])) > 6 else None

    def is_on_can(self) -> bool:
        return bool(re.search(r"^A?[6-9] *$", self.command("ATDPN"), re.MULTILINE))

    def _answers(self, text: str) -> bool:
        try:
            return self._exchange(text, COMMAND_TIMEOUT_S / 2).isascii()
        except LinkError:
            return False

    def _exchange(self, text: str, timeout_s: float) -> str:
        """A request is sent only at a prompt, since a busy dongle would drop its first digit."""
        if not ALLOWED.fullmatch(text):
            raise ValueError(f"{text!r} is not a read request")
        self._serial.reset_input_buffer()
        self._serial.write(f"{text}\r".encode())
        answer, deadline = b"", time.monotonic() + timeout_s
        while not answer.endswith(b">"):
            if time.monotonic() > deadline or len(answer) > _LONGEST_ANSWER_BYTES:
                raise LinkError("the dongle has stopped answering")
            answer += self._serial.read_until(b">", _LONGEST_ANSWER_BYTES)
        return answer[:-1].replace(b"\0", b"").replace(b"\r", b"\n").decode("latin-1").upper()
