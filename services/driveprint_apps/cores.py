"""Asks the cores for all trips at once, since a request costs far more than a question in it."""

from collections.abc import Callable, Sequence

from driveprint.errors import DriveprintError
from driveprint.learning.network import Network
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Infer, Inference, Question
from driveprint_proto.networks import SentNetworks

# So many, each with its weights, still fit a frame.
QUESTIONS_IN_A_REQUEST = 64

OnAnswer = Callable[[Inference | None], None]
"""Gets None if the deadline passes."""


class Cores:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._by_deadline: dict[float, list[tuple[Question, OnAnswer]]] = {}
        self._requests: set[int] = set()
        self._sent = SentNetworks()
        bus.after_burst.append(self._send_all)

    def ask(self, question: Question, on_answer: OnAnswer, timeout_s: float) -> None:
        self._by_deadline.setdefault(timeout_s, []).append((question, on_answer))

    def is_new(self, network: Network) -> bool:
        return self._sent.is_new(network)

    def forget(self) -> None:
        """Cancel every question, since a repeated one would bring erased weights back."""
        self._sent.clear()
        self._by_deadline.clear()
        while self._requests:
            self._bus.cancel(self._requests.pop())

    def _send_all(self) -> None:
        while self._by_deadline:
            timeout_s, asked = self._by_deadline.popitem()
            for start in range(0, len(asked), QUESTIONS_IN_A_REQUEST):
                self._send(asked[start : start + QUESTIONS_IN_A_REQUEST], timeout_s)

    def _send(self, asked: list[tuple[Question, OnAnswer]], timeout_s: float) -> None:
        def deliver(answers: Sequence[Inference | None]) -> None:
            self._requests.discard(number)
            for (_, on_answer), answer in zip(asked, answers, strict=True):
                try:
                    on_answer(answer)
                except Exception:  # One trip's fault must not leave the others waiting.
                    self._bus.on_failure()

        def fail(error: DriveprintError) -> None:
            answer = None if isinstance(error, BusError) else Inference(error=str(error))
            deliver([answer] * len(asked))

        request = Infer(questions=[question for question, _ in asked])
        self._requests.add(number := self._bus.ask(request, deliver, fail, timeout_s))
