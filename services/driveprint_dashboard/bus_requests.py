"""Sends requests on the bus from asyncio, and caches the answers to questions."""

import asyncio
import math
import time
from dataclasses import dataclass
from typing import Any, TypeVar

from cachetools import LRUCache

from driveprint.codec import encode
from driveprint.errors import DriveprintError
from driveprint_proto.bus import ANSWER_TIMEOUT_S, Bus
from driveprint_proto.messages import AskGroups, Forget, Request

ResultT = TypeVar("ResultT")

_FRESH_S, _FIRST_WAIT_S = 1.0, 0.5
_QUESTIONS_KEPT = 64
_REST_FACTOR, _LONGEST_REST_S = 10, 10.0
"""A slow question is repeated less often, so that an open page never keeps the trainer busy."""
_GROUPING_TIMEOUT_S = 120.0


@dataclass
class _Answer:
    result: Any = None
    refusal: str = ""
    at: float = -math.inf
    fresh_s: float = _FRESH_S
    asking: asyncio.Task[None] | None = None


class Requester:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._answers = LRUCache[str, _Answer](_QUESTIONS_KEPT)
        bus.on(Forget, lambda _: self._answers.clear())

    async def change(self, request: Request[ResultT], timeout_s: float) -> ResultT:
        """Ask for a change. Earlier answers then stand only until they have been renewed."""
        result = await self._ask(request, timeout_s)
        for key, answer in list(self._answers.items()):
            self._answers[key] = _Answer(answer.result)
        return result

    async def recent(self, question: Request[ResultT]) -> ResultT | None:
        """Like `cached`, but it waits a moment for a first answer, also after a change."""
        answer = self._answer(question)
        if answer.asking and answer.at == -math.inf:
            await asyncio.wait([answer.asking], timeout=_FIRST_WAIT_S)
        result: ResultT | None = answer.result
        return result

    def cached(self, question: Request[ResultT]) -> ResultT | None:
        """The last answer, renewed in the background, so that a busy service holds up no page.

        None while the service does not answer.
        """
        result: ResultT | None = self._answer(question).result
        return result

    def refusal(self, question: Request[Any]) -> str:
        """Why the last answer did not come. Empty if it came, or is still awaited."""
        return self._answer(question).refusal

    def _answer(self, question: Request[Any]) -> _Answer:
        key = f"{type(question).__name__} {encode(question).hex()}"
        answer = self._answers.setdefault(key, _Answer())
        if answer.asking is None and time.monotonic() - answer.at > answer.fresh_s:
            answer.asking = asyncio.create_task(self._renew(question, answer))
        return answer

    async def _renew(self, question: Request[Any], answer: _Answer) -> None:
        asked_at = time.monotonic()
        timeout_s = _GROUPING_TIMEOUT_S if isinstance(question, AskGroups) else ANSWER_TIMEOUT_S
        try:
            answer.result, answer.refusal = await self._ask(question, timeout_s), ""
        except DriveprintError as error:
            answer.result, answer.refusal = None, str(error)
        answer.at, answer.asking = time.monotonic(), None
        rest_s = _REST_FACTOR * (answer.at - asked_at) if not answer.refusal else 0
        answer.fresh_s = min(max(_FRESH_S, rest_s), _LONGEST_REST_S)

    async def _ask(self, request: Request[ResultT], timeout_s: float) -> ResultT:
        reply: asyncio.Future[ResultT] = asyncio.get_running_loop().create_future()
        number = self._bus.ask(request, reply.set_result, reply.set_exception, timeout_s)
        try:
            return await reply
        finally:
            self._bus.cancel(number)
