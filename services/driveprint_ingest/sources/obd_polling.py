"""Finds the car's protocol and readings, and the quickest way to ask for them."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from driveprint.apps.registry import load_apps
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.can.obd import PARAMETERS, ObdDecoder
from driveprint_ingest.sources import elm327
from driveprint_ingest.sources.elm327 import Elm327, Reply

_PROTOCOLS = "687954312"
"""As the ELM327 numbers them, the commonest first."""
_FIRST_UNIT, _MOST_UNITS = 0x7E8, 8
_TRIES = 3


class Poller:
    """One stretch of the car being on. `now_us` is the source's clock."""

    def __init__(self, dongle: Elm327, now_us: Callable[[], int]) -> None:
        self.requests: list[str] = []
        self._wanted = {signal for app in load_apps() for signal in app.signals}
        self.decoder = ObdDecoder(self._wanted)
        self._dongle = dongle
        self._now_us = now_us
        self._units: list[int] = []

    def start(self, *, try_every_protocol: bool) -> bool:
        """Whether the car answers. Some clones cannot search, and must be told each protocol."""
        choices = ["ATSP0", *(f"ATTP{number}" for number in _PROTOCOLS if try_every_protocol)]
        for choice in choices:
            self._dongle.command(choice)
            if replies := self._dongle.request("0100", elm327.SEARCH_TIMEOUT_S):
                self._choose_requests(self._supported(replies))
                return True
        return False

    def read(self, request: str) -> dict[str, float]:
        """In SI units. Empty after "NO DATA", a damaged line or any other message."""
        replies = sorted(self._dongle.request(request))
        self._units += sorted({reply.unit for reply in replies}.difference(self._units))
        places = np.array([self._units.index(reply.unit) for reply in replies], np.int64)
        # As single CAN frames, whatever the protocol was, so that a log's decoder reads them.
        keys, times_us = _FIRST_UNIT + places % _MOST_UNITS, np.full(len(replies), self._now_us())
        data = b"".join((bytes([len(r.data)]) + r.data).ljust(8, b"\0") for r in replies)
        rows, lengths = np.frombuffer(data, np.uint8).reshape(-1, 8), np.full(len(replies), 8)
        frames = CanFrames(times_us, keys, rows, lengths, np.zeros(len(replies), bool))
        decoded = self.decoder.decode(frames, keys, times_us)
        return {name: own.values.item(-1) for name, own in decoded.items() if len(own.values)}

    def _supported(self, replies: Sequence[Reply]) -> dict[int, set[int]]:
        """The control units that offer each parameter. Every 32nd lists the next 32."""
        units = defaultdict[int, set[int]](set)
        for first in (0x00, 0x20, 0x40):
            for _ in range(_TRIES if units.get(first) else 0):
                if replies := self._dongle.request(f"01{first:02X}"):
                    break
            for unit, data in replies:
                if len(data) == 6 and data[1] == first:
                    bits = f"{int.from_bytes(data[2:]):032b}"
                    for pid in (first + n for n, bit in enumerate(bits, 1) if bit == "1"):
                        units[pid].add(unit)
        return units

    def _choose_requests(self, units: dict[int, set[int]]) -> None:
        """The fastest form of request that this dongle and this car turn out to understand.

        On CAN two parameters fit one reply. A last digit says how many replies to expect, which
        saves the dongle waiting for more.
        """
        chosen: dict[str, int] = {}
        for pid, (signal, *_) in PARAMETERS.items():
            is_needed = signal in self._wanted and signal not in chosen and units.get(pid)
            if is_needed and self._answers([f"01{pid:02X}"], 1):
                chosen[signal] = pid
        pids = list(chosen.values())
        singles, pairs = [[pid] for pid in pids], [pids[n : n + 2] for n in range(0, len(pids), 2)]
        for groups in (pairs, singles) if self._dongle.is_on_can() else (singles,):
            plain = ["01" + bytes(group).hex().upper() for group in groups]
            counts = [len(set().union(*(units[pid] for pid in group))) for group in groups]
            counted = [
                f"{text}{min(n, _MOST_UNITS)}" for text, n in zip(plain, counts, strict=True)
            ]
            for self.requests in (counted, plain):
                if self._answers(self.requests, len(pids)):
                    return

    def _answers(self, requests: Sequence[str], signals: int) -> bool:
        heard: set[str] = set()
        for _ in range(_TRIES):
            heard.update(name for request in requests for name in self.read(request))
            if len(heard) >= signals:
                return True
        return False
