"""Shares inference between the accelerators. It has no sockets, and is told the time."""

import itertools
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.codec import decode, encode
from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_proto.messages import Infer, Inference, Message, Reply
from driveprint_proto.networks import Networks

POOL = "pool"
# In rows times neurons, which is about cycles: small enough that one long request spreads over the
# cores, and that a live one never waits long behind it.
BATCH_WORK = 1 << 16
# One at work and one waiting, so that a core never idles for a round trip.
BATCHES_IN_FLIGHT = 2
BATCH_TIMEOUT_S = 10.0
MAX_WAITING_REQUESTS = 8192


@dataclass
class _Job:
    """A request, and the outputs of its pieces so far."""

    request: Infer
    outputs: list[NDArray[np.int64] | None]


@dataclass(frozen=True)
class _Piece:
    job: _Job
    index: int
    inputs: NDArray[np.int16]


@dataclass
class _Batch:
    network: Network
    pieces: list[_Piece]
    sent_at: float = 0.0


@dataclass
class _Core:
    boot: str
    batches: dict[int, _Batch] = field(default_factory=dict)

    def work(self) -> int:
        return sum(
            len(piece.inputs) * len(batch.network.output_weights)
            for batch in self.batches.values()
            for piece in batch.pieces
        )


def _rows_in_a_batch(network: Network) -> int:
    return max(1, BATCH_WORK // len(network.output_weights))


class Pool:
    """Answers each request exactly once, whichever cores come and go meanwhile.

    `send(instance, message)` says whether the instance could be reached.
    """

    def __init__(self, send: Callable[[str, Message], bool], first_number: int = 0) -> None:
        self._send = send
        self._networks = Networks()
        self._cores: dict[str, _Core] = {}
        self._jobs: dict[tuple[str, int], _Job] = {}
        self._waiting: dict[str, tuple[Network, deque[_Piece]]] = {}
        self._numbers = itertools.count(first_number)

    @property
    def depth(self) -> int:
        """Requests not yet answered."""
        return len(self._jobs)

    def submit(self, request: Infer) -> bool:
        """Queue a request. False if it is dropped for overload, and must be sent again."""
        if (request.sender, request.seq) in self._jobs:
            return True
        if self.depth >= MAX_WAITING_REQUESTS:
            return False
        try:
            network = self._networks.of(request)
        except CoreError as error:
            self._send(request.sender, Reply(seq=request.seq, error=str(error)))
            return True
        if network is None:
            self._answer(request, None)
            return True
        step = _rows_in_a_batch(network)
        starts = range(0, len(request.inputs) or 1, step)
        job = self._jobs[request.sender, request.seq] = _Job(request, [None] * len(starts))
        self._queue(network).extend(
            _Piece(job, index, request.inputs[start : start + step])
            for index, start in enumerate(starts)
        )
        return True

    def on_reply(self, instance: str, reply: Reply, now: float) -> None:
        core = self._cores.get(instance)
        if core is None or reply.seq not in core.batches:
            return
        if reply.error is not None:
            for piece in core.batches.pop(reply.seq).pieces:
                if self._close(piece.job):
                    request = piece.job.request
                    self._send(request.sender, Reply(seq=request.seq, error=reply.error))
            return
        outputs = decode(memoryview(reply.result), Inference).outputs
        batch = core.batches.pop(reply.seq)
        if outputs is None:
            self._hand_over(instance, batch, now, with_weights=True)
            return
        for piece in batch.pieces:
            job, rows = piece.job, len(piece.inputs)
            job.outputs[piece.index], outputs = outputs[:rows], outputs[rows:]
            parts = [part for part in job.outputs if part is not None]
            if len(parts) == len(job.outputs) and self._close(job):
                self._answer(job.request, np.concatenate(parts))

    def set_cores(self, boots: Mapping[str, str], now: float) -> None:
        """Take the living instances, and redo the work of those that died or lost it."""
        for instance, core in list(self._cores.items()):
            overdue = any(now - batch.sent_at > BATCH_TIMEOUT_S for batch in core.batches.values())
            if boots.get(instance) != core.boot or overdue:
                self._remove(instance)
        for instance, boot in boots.items():
            self._cores.setdefault(instance, _Core(boot))

    def dispatch(self, now: float) -> None:
        """Give the least busy core the next network's rows, from however many vehicles."""
        while self._waiting:
            free = [name for name, c in self._cores.items() if len(c.batches) < BATCHES_IN_FLIGHT]
            if not free:
                return
            network, queue = self._waiting.pop(next(iter(self._waiting)))
            batch, room = _Batch(network, []), _rows_in_a_batch(network)
            while queue and len(queue[0].inputs) <= room:
                room -= len(queue[0].inputs)
                batch.pieces.append(queue.popleft())
            if queue:
                self._waiting[network.id] = (network, queue)
            self._hand_over(min(free, key=lambda name: self._cores[name].work()), batch, now)

    def forget(self) -> None:
        self._networks.clear()

    def _queue(self, network: Network) -> deque[_Piece]:
        return self._waiting.setdefault(network.id, (network, deque()))[1]

    def _hand_over(
        self, instance: str, batch: _Batch, now: float, *, with_weights: bool = False
    ) -> None:
        request = Infer(
            sender=POOL,
            seq=next(self._numbers),
            network=batch.network.id,
            inputs=np.concatenate([piece.inputs for piece in batch.pieces]),
            weights=batch.network if with_weights else None,
        )
        batch.sent_at = now
        self._cores[instance].batches[request.seq] = batch
        if not self._send(instance, request):
            self._remove(instance)

    def _remove(self, instance: str) -> None:
        for batch in self._cores.pop(instance).batches.values():
            self._queue(batch.network).extendleft(reversed(batch.pieces))

    def _close(self, job: _Job) -> bool:
        return self._jobs.pop((job.request.sender, job.request.seq), None) is not None

    def _answer(self, request: Infer, outputs: NDArray[np.int64] | None) -> None:
        result = msgspec.Raw(encode(Inference(outputs)))
        self._send(request.sender, Reply(seq=request.seq, result=result))
