"""Shares inference between the accelerators. It has no sockets, and is told the time."""

import contextlib
import itertools
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from driveprint.codec import encode
from driveprint.errors import CoreError
from driveprint.learning.network import Network
from driveprint_proto.messages import Infer, Inference, Message, Question, Reply
from driveprint_proto.networks import Networks, SentNetworks
from driveprint_proto.topics import checked

POOL = "pool"
# In rows times neurons, which is about cycles: small enough that one long request spreads over the
# cores, and that a live one never waits long behind it.
BATCH_WORK = 1 << 16
# One at work and one waiting, so that a core never idles for a round trip.
BATCHES_IN_FLIGHT = 2
BATCH_TIMEOUT_S = 10.0
MAX_WAITING_QUESTIONS = 8192
_REFUSALS_REMEMBERED = 1024


@dataclass(slots=True)
class _Job:
    """A request, and the answers to its questions so far, by their positions."""

    request: Infer
    answers: dict[int, Inference] = field(default_factory=dict)


@dataclass(slots=True)
class _Chunk:
    """Some rows of a question. Its chunks share `outputs`, and `index` is this one's part."""

    job: _Job
    position: int
    outputs: list[NDArray[np.int64] | None]
    index: int
    inputs: NDArray[np.int16]


class _Group(NamedTuple):
    """Chunks for one network, which a core gets as one question."""

    network: Network
    chunks: list[_Chunk]

    def question(self, *, with_weights: bool) -> Question:
        inputs = _joined([chunk.inputs for chunk in self.chunks])
        return Question(self.network.id, inputs, self.network if with_weights else None)

    def accepts(self, answer: Inference) -> bool:
        """Whether the answer's outputs, if it has any, are of the right shape and type."""
        if (outputs := answer.outputs) is None:
            return True
        rows = sum(len(chunk.inputs) for chunk in self.chunks)
        shape = rows, self.network.output_weights.shape[1]
        return outputs.dtype == np.int64 and outputs.shape == shape


class _Batch(NamedTuple):
    groups: list[_Group]
    work: int
    sent_at: float


@dataclass
class _Core:
    boot: str
    batches: dict[int, _Batch] = field(default_factory=dict)
    sent: SentNetworks = field(default_factory=SentNetworks)
    refused: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(_REFUSALS_REMEMBERED))
    """The networks that it cannot evaluate, as a small board cannot some."""

    def work(self) -> int:
        return sum(batch.work for batch in self.batches.values())


def _work(network: Network, inputs: NDArray[np.int16]) -> int:
    return (len(inputs) or 1) * len(network.output_weights)


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _answers(reply: Reply, groups: list[_Group]) -> list[Inference]:
    """One for each group. A core may be a guest's, so a malformed reply counts as a refusal."""
    if reply.error is None:
        with contextlib.suppress(msgspec.DecodeError):
            answers = checked(memoryview(reply.result), list[Inference])
            if len(answers) == len(groups) and all(map(_Group.accepts, groups, answers)):
                return answers
    return [Inference(error=reply.error or "an accelerator's reply was malformed")] * len(groups)


class Pool:
    """Answers each request exactly once, whichever cores come and go meanwhile.

    What one core refuses goes to another, and fails only when every core has refused it.
    `send(instance, message)` says whether the instance could be reached.
    """

    def __init__(self, send: Callable[[str, Message], bool], first_number: int = 0) -> None:
        self.depth = 0
        """Questions not yet answered."""
        self._send = send
        self._networks = Networks()
        self._cores: dict[str, _Core] = {}
        self._jobs: dict[tuple[str, int], _Job] = {}
        self._waiting: dict[str, tuple[Network, deque[_Chunk]]] = {}
        self._numbers = itertools.count(first_number)

    def submit(self, request: Infer) -> bool:
        """Queue a request. False if it is dropped for overload, and must be sent again."""
        if (request.sender, request.seq) in self._jobs:
            return True
        if self.depth >= MAX_WAITING_QUESTIONS:
            return False
        job = self._jobs[request.sender, request.seq] = _Job(request)
        self.depth += len(request.questions)
        for position, question in enumerate(request.questions):
            try:
                network = self._networks.of(question)
            except CoreError as error:
                self._record_answer(job, position, Inference(error=str(error)))
            else:
                self._enqueue(job, position, network)
        return True

    def on_reply(self, instance: str, reply: Reply, now: float) -> None:
        core = self._cores.get(instance)
        if core is None or (batch := core.batches.get(reply.seq)) is None:
            return
        del core.batches[reply.seq]
        unknown = []
        for group, answer in zip(batch.groups, _answers(reply, batch.groups), strict=True):
            if answer.outputs is not None:
                self._split_outputs(group, answer.outputs)
            elif answer.error is None:
                unknown.append(group)
            else:
                self._on_refusal(core, group, answer)
        if unknown:
            self._send_batch(instance, _Batch(unknown, batch.work, now), with_weights=True)

    def set_cores(self, boots: Mapping[str, str], now: float) -> None:
        """Take the living instances, and redo the work of those that died or lost it."""
        for instance, core in list(self._cores.items()):
            overdue = any(now - batch.sent_at > BATCH_TIMEOUT_S for batch in core.batches.values())
            if boots.get(instance) != core.boot or overdue:
                self._remove(instance)
        for instance, boot in boots.items():
            self._cores.setdefault(instance, _Core(boot))

    def dispatch(self, now: float) -> None:
        """Give the least busy core the next rows, from however many vehicles."""
        while self._waiting:
            free = [
                name
                for name, core in self._cores.items()
                if len(core.batches) < BATCHES_IN_FLIGHT
                and any(network not in core.refused for network in self._waiting)
            ]
            if not free:
                return
            least_busy = min(free, key=lambda name: self._cores[name].work())
            self._send_batch(least_busy, self._next_batch(self._cores[least_busy], now))

    def forget(self) -> None:
        self._networks.clear()
        for core in self._cores.values():
            core.sent.clear()

    def _on_refusal(self, core: _Core, group: _Group, answer: Inference) -> None:
        core.refused[name := group.network.id] = True
        if any(name not in other.refused for other in self._cores.values()):
            self._requeue(group)
            return
        # The fault may pass, so the next question is tried again.
        for other in self._cores.values():
            del other.refused[name]
        for chunk in group.chunks:
            self._record_answer(chunk.job, chunk.position, answer)

    def _requeue(self, group: _Group) -> None:
        self._queue(group.network).extendleft(reversed(group.chunks))

    def _queue(self, network: Network) -> deque[_Chunk]:
        if network.id not in self._waiting:
            self._waiting[network.id] = network, deque()
        return self._waiting[network.id][1]

    def _enqueue(self, job: _Job, position: int, network: Network | None) -> None:
        if network is None:
            self._record_answer(job, position, Inference())
            return
        inputs = job.request.questions[position].inputs
        step = BATCH_WORK // (len(network.output_weights) or 1) or 1
        starts, queue = range(0, len(inputs) or 1, step), self._queue(network)
        outputs: list[NDArray[np.int64] | None] = [None] * len(starts)
        for index, start in enumerate(starts):
            queue.append(_Chunk(job, position, outputs, index, inputs[start : start + step]))

    def _next_batch(self, core: _Core, now: float) -> _Batch:
        """The networks take turns: one whose rows do not all fit goes to the back."""
        groups, work = [], 0
        while name := next((name for name in self._waiting if name not in core.refused), None):
            network, queue = self._waiting[name]
            chunks = []
            while queue and (not work or work + _work(network, queue[0].inputs) <= BATCH_WORK):
                chunks.append(queue.popleft())
                work += _work(network, chunks[-1].inputs)
            if not chunks:
                break
            groups.append(_Group(network, chunks))
            del self._waiting[network.id]
            if queue:
                self._waiting[network.id] = network, queue
        return _Batch(groups, work, now)

    def _send_batch(self, instance: str, batch: _Batch, *, with_weights: bool = False) -> None:
        is_new = self._cores[instance].sent.is_new
        questions = [
            group.question(with_weights=with_weights or is_new(group.network))
            for group in batch.groups
        ]
        request = Infer(sender=POOL, seq=next(self._numbers), questions=questions)
        self._cores[instance].batches[request.seq] = batch
        if not self._send(instance, request):
            self._remove(instance)

    def _remove(self, instance: str) -> None:
        for batch in self._cores.pop(instance).batches.values():
            for group in batch.groups:
                self._requeue(group)

    def _split_outputs(self, group: _Group, outputs: NDArray[np.int64]) -> None:
        start = 0
        for chunk in group.chunks:
            chunk.outputs[chunk.index] = outputs[start : (start := start + len(chunk.inputs))]
            parts = [part for part in chunk.outputs if part is not None]
            if len(parts) == len(chunk.outputs):
                self._record_answer(chunk.job, chunk.position, Inference(_joined(parts)))

    def _record_answer(self, job: _Job, position: int, answer: Inference) -> None:
        if position in job.answers:
            return
        job.answers[position], request = answer, job.request
        self.depth -= 1
        if len(job.answers) == len(request.questions):
            del self._jobs[request.sender, request.seq]
            result = encode([job.answers[own] for own in range(len(job.answers))])
            self._send(request.sender, Reply(seq=request.seq, result=msgspec.Raw(result)))
