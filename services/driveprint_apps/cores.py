"""Asks the cores for all trips at once, since a request costs far more than a question in it."""

from collections.abc import Callable, Sequence

import msgspec

from driveprint.apps.base import Answer, Query
from driveprint.errors import CoreError, DriveprintError
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Infer, Inference, Question
from driveprint_proto.networks import SentNetworks

# So many, each with its weights, still fit a frame.
QUESTIONS_IN_A_REQUEST = 64


class _Round(msgspec.Struct):
    """The queries that one trip waits for."""

    queries: Sequence[Query]
    on_answers: Callable[[list[Answer] | CoreError], None]
    answers: list[Answer]
    unanswered: int
    error: CoreError | None = None

    def answer(self, place: int, outputs: Answer) -> None:
        self.answers[place] = outputs
        self.unanswered -= 1
        if not self.unanswered:
            self.on_answers(self.error or self.answers)


_Asked = tuple[Question, _Round, int]


class Cores:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._by_deadline: dict[float, list[_Asked]] = {}
        self._requests: set[int] = set()
        self._sent = SentNetworks()

    def ask(
        self,
        queries: Sequence[Query],
        on_answers: Callable[[list[Answer] | CoreError], None],
        timeout_s: float,
    ) -> None:
        """The questions wait for `send`. An answer is None if the deadline passes."""
        own = _Round(queries, on_answers, [None] * len(queries), len(queries))
        unsent = self._by_deadline.setdefault(timeout_s, [])
        for place, (network, inputs) in enumerate(queries):
            weights = network if self._sent.is_new(network) else None
            unsent.append((Question(network.id, inputs, weights), own, place))

    def send(self) -> None:
        while self._by_deadline:
            timeout_s, asked = self._by_deadline.popitem()
            for start in range(0, len(asked), QUESTIONS_IN_A_REQUEST):
                self._send(asked[start : start + QUESTIONS_IN_A_REQUEST], timeout_s)

    def forget(self) -> None:
        """Cancel every question, since a repeated one would bring erased weights back."""
        self._sent.clear()
        self._by_deadline.clear()
        while self._requests:
            self._bus.cancel(self._requests.pop())

    def _send(self, asked: list[_Asked], timeout_s: float) -> None:
        def deliver(inferences: Sequence[Inference | None]) -> None:
            self._requests.discard(number)
            for (question, own, place), inference in zip(asked, inferences, strict=True):
                if inference is None:
                    own.answer(place, None)
                elif inference.error is not None:
                    own.error = CoreError(inference.error)
                    own.answer(place, None)
                elif inference.outputs is not None or question.weights is not None:
                    own.answer(place, inference.outputs)
                else:
                    again = Question(question.network, question.inputs, own.queries[place].network)
                    self._by_deadline.setdefault(timeout_s, []).append((again, own, place))

        def fail(error: DriveprintError) -> None:
            answer = None if isinstance(error, BusError) else Inference(error=str(error))
            deliver([answer] * len(asked))

        request = Infer(questions=[question for question, _, _ in asked])
        self._requests.add(number := self._bus.ask(request, deliver, fail, timeout_s))
