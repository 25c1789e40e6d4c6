"""The core's buses, reached through the mailbox of elm_harness.sv."""

from collections.abc import Callable
from typing import Any

import numpy as np
from cocotb.handle import Immediate
from cocotb.simtime import get_sim_time
from cocotb.triggers import Trigger
from numpy.typing import ArrayLike, NDArray

from driveprint.errors import CoreError

_WRITE, _READ, _STREAM = range(3)
_PAGE_BYTES = 128
_STEPS_PER_CYCLE = 2


class MailboxBus:
    """A `Bus` whose calls block in `wait` while simulated time passes."""

    def __init__(self, harness: Any, wait: Callable[[Trigger], object]) -> None:
        self._harness = harness
        self._wait = wait
        self._word_pages = list(harness.words)
        self._reply_pages = list(harness.replies)
        self._most_words = len(self._word_pages) * _PAGE_BYTES // 4
        self._most_replies = len(self._reply_pages) * _PAGE_BYTES // 8
        self._request = 0
        self.cycles = 0

    def read(self, address: int) -> int:
        self._transfer(_READ, address, np.zeros(1, np.int32))
        return int(self._replies(1)[0])

    def write(self, address: int, words: ArrayLike) -> None:
        flat = np.ravel(words)
        for start in range(0, len(flat), self._most_words):
            self._transfer(_WRITE, address, flat[start : start + self._most_words])

    def stream(self, inputs: NDArray[np.int16], outputs: int) -> NDArray[np.int64]:
        results = np.empty((len(inputs), outputs), np.int64)
        step = min(self._most_words // inputs.shape[1], self._most_replies // outputs)
        for start in range(0, len(inputs), step):
            packet = results[start : start + step]
            self._transfer(_STREAM, 0, inputs[start : start + step])
            packet.flat = self._replies(packet.size)
        return results

    def _transfer(self, operation: int, address: int, words: NDArray[np.integer]) -> None:
        data = words.astype("<i4").tobytes()
        for page, start in enumerate(range(0, len(data), _PAGE_BYTES)):
            bits = int.from_bytes(data[start : start + _PAGE_BYTES], "little")
            self._word_pages[page].set(Immediate(bits))
        self._request ^= 1
        command = self._request << 22 | operation << 20 | address << 12 | words.size
        self._harness.command.set(Immediate(command))
        self._wait(self._harness.done.value_change)
        self.cycles = int(get_sim_time()) // _STEPS_PER_CYCLE
        if operation != _STREAM and self._harness.refused.value:
            raise CoreError(f"The core refused an access to register {address:#04x}.")

    def _replies(self, count: int) -> NDArray[np.int64]:
        pages = self._reply_pages[: -(-count * 8 // _PAGE_BYTES)]
        data = b"".join(int(str(page.value), 2).to_bytes(_PAGE_BYTES, "little") for page in pages)
        return np.frombuffer(data, "<i8", count)
