"""Drives one trip's deciders, waiting on the trainer and the cores without blocking other trips."""

import math
from collections import deque
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from cachetools import LRUCache

from driveprint.apps.base import Answer, Decision, Query
from driveprint.apps.registry import load_apps
from driveprint.codec import decode
from driveprint.errors import CoreError, DriveprintError
from driveprint.pipeline import TripDecider
from driveprint_apps.cores import Cores
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, FetchModel, Inference, Message, Question, Setup
from driveprint_proto.metrics import DROPPED

LIVE_DEADLINE_S = 0.25
MAX_WAITING_BLOCKS = 600

ResultT = TypeVar("ResultT")
Asking = Generator[FetchModel | Question, Any, ResultT]
"""Yields what it needs, and is sent each one's result."""


class TripInProgress:
    def __init__(
        self,
        bus: Bus,
        cores: Cores,
        models: LRUCache[str, Any],
        on_decided: Callable[[Features, list[Decision]], None],
        on_fault: Callable[[Message, Exception], None],
    ) -> None:
        self._bus = bus
        self._cores = cores
        self._models = models
        self._on_decided = on_decided
        self._on_fault = on_fault
        self._decider: TripDecider | None = None
        self._waiting: deque[Features] = deque()
        self._work: Asking[None] | None = None

    def push(self, features: Features) -> None:
        if len(self._waiting) >= MAX_WAITING_BLOCKS:
            DROPPED.labels("overload").inc(len(self._waiting))
            raise DriveprintError("the apps cannot keep up with this trip")
        self._waiting.append(features)
        if self._work is None:
            self._work = self._decide_waiting()
            self._advance(None)

    def stop(self) -> None:
        self._work = None

    def _advance(self, result: object, error: DriveprintError | None = None) -> None:
        if self._work is None:
            return
        try:
            need = self._work.throw(error) if error else self._work.send(result)
        except StopIteration:
            self._work = None
        except Exception as fault:
            self._on_fault(self._waiting[0], fault)
            if not isinstance(fault, DriveprintError):
                raise
        else:
            if isinstance(need, FetchModel):
                self._bus.ask(need, self._advance, lambda error: self._advance(None, error))
            elif self._waiting[0].setup.live:
                # Behind already: waiting the full deadline for each block would never catch up.
                self._cores.ask(need, self._advance, LIVE_DEADLINE_S / len(self._waiting))
            else:
                self._cores.ask(need, self._advance, math.inf)

    def _decide_waiting(self) -> Asking[None]:
        while self._waiting:
            features = self._waiting[0]
            self._decider = self._decider or (yield from self._new_decider(features.setup))
            deciding = self._decider.push(features.block)
            try:
                queries = next(deciding)
                while True:
                    answers = []
                    for query in queries:
                        answers.append((yield from _infer(query)))
                    queries = deciding.send(answers)
            except StopIteration as finished:
                self._on_decided(features, finished.value)
            self._waiting.popleft()

    def _new_decider(self, setup: Setup) -> Asking[TripDecider]:
        apps, models = load_apps(setup.plan.settings), {}
        for app in apps:
            if app.model_type and (model_id := setup.plan.models.get(app.name)):
                if (model := self._models.get(model_id)) is None:
                    model = decode((yield FetchModel(model=model_id)), app.model_type)
                    self._models[model_id] = model
                models[app.name] = model
        return TripDecider(setup.info, apps, models, setup.plan.models)


def _infer(query: Query) -> Asking[Answer]:
    network, inputs = query
    for weights in (None, network):
        inference: Inference | None = yield Question(network.id, inputs, weights)
        if inference is None:
            break  # A live trip's deadline passed, and its apps go on without the core.
        if inference.error is not None:
            raise CoreError(inference.error)
        if inference.outputs is not None:
            return inference.outputs
    return None
