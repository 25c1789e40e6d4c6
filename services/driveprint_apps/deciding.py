"""Drives one trip's deciders, waiting on the trainer and the cores without blocking other trips."""

import math
from collections import deque
from collections.abc import Callable, Generator
from typing import Any

from driveprint.apps.base import Answer, Decision, Query
from driveprint.apps.registry import load_apps
from driveprint.codec import decode
from driveprint.errors import DriveprintError
from driveprint.pipeline import TripDecider
from driveprint.recent import Recent
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, FetchModel, Infer, Message, Request, Setup
from driveprint_proto.metrics import DROPPED

LIVE_DEADLINE_S = 0.25
MAX_WAITING_BLOCKS = 600

Asking = Generator[Request[Any], Any, Any]
"""Yields requests, and is sent each one's result."""


class TripInProgress:
    def __init__(
        self,
        bus: Bus,
        models: Recent[Any],
        on_decided: Callable[[Features, list[Decision]], None],
        on_fault: Callable[[Message, Exception], None],
    ) -> None:
        self._bus = bus
        self._models = models
        self._on_decided = on_decided
        self._on_fault = on_fault
        self._decider: TripDecider | None = None
        self._waiting: deque[Features] = deque()
        self._work: Asking | None = None
        self._request_number = 0

    def push(self, features: Features) -> None:
        if len(self._waiting) >= MAX_WAITING_BLOCKS:
            DROPPED.labels("overload").inc(len(self._waiting))
            raise DriveprintError("the apps cannot keep up with this trip")
        self._waiting.append(features)
        if self._work is None:
            self._work = self._decide_waiting()
            self._advance(None)

    def stop(self) -> None:
        self._bus.cancel(self._request_number)

    def _advance(self, result: object, error: DriveprintError | None = None) -> None:
        assert self._work is not None
        try:
            request = self._work.throw(error) if error else self._work.send(result)
        except StopIteration:
            self._work = None
        except Exception as fault:
            self._on_fault(self._waiting[0], fault)
            if not isinstance(fault, DriveprintError):
                raise
        else:
            hurried = isinstance(request, Infer) and self._waiting[0].setup.live
            self._request_number = self._bus.ask(
                request,
                self._advance,
                lambda error: self._advance(None, error),
                # Behind already: waiting the full deadline for each block would never catch up.
                LIVE_DEADLINE_S / len(self._waiting) if hurried else math.inf,
            )

    def _decide_waiting(self) -> Asking:
        while self._waiting:
            features = self._waiting[0]
            self._decider = self._decider or (yield from self._new_decider(features.setup))
            deciding = self._decider.push(features.block)
            try:
                queries = next(deciding)
                while True:
                    answers = []
                    for query in queries:
                        answers.append((yield from _infer(features.vehicle, query)))
                    queries = deciding.send(answers)
            except StopIteration as finished:
                self._on_decided(features, finished.value)
            self._waiting.popleft()

    def _new_decider(self, setup: Setup) -> Generator[Request[Any], Any, TripDecider]:
        apps, models = load_apps(setup.plan.settings), {}
        for app in apps:
            if app.model_type and (model_id := setup.plan.models.get(app.name)):
                if (model := self._models.get(model_id)) is None:
                    model = decode((yield FetchModel(model=model_id)), app.model_type)
                    self._models.put(model_id, model)
                models[app.name] = model
        return TripDecider(setup.info, apps, models)


def _infer(vehicle: str, query: Query) -> Generator[Request[Any], Any, Answer]:
    network, inputs = query
    answer: Answer = None
    try:
        for weights in (None, network):
            request = Infer(vehicle=vehicle, network=network.id, inputs=inputs, weights=weights)
            if (answer := (yield request).outputs) is not None:
                break
    except BusError:
        pass  # A live trip's deadline passed, and its apps go on without the core.
    return answer
