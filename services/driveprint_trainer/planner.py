"""Answers requests for plans and models. The worker fits, so that nothing waits behind a fit."""

import contextlib
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from functools import partial

from prometheus_client import Histogram

from driveprint.store.store import Store
from driveprint.training.models import Training
from driveprint.training.plan import Plan
from driveprint_proto.bus import Bus
from driveprint_proto.messages import FetchModel, PlanTrip
from driveprint_proto.plans import LIVE_PATIENCE_S, Settings, renewed_settings
from driveprint_trainer.worker import Worker

PLANNING = Histogram("driveprint_training_seconds", "Time to get a trip's models ready.")


class Planner:
    def __init__(self, bus: Bus, store: Store, worker: Worker) -> None:
        self._store = store
        self._stored_models = Training(store)
        self._worker = worker
        self._deadlines: deque[tuple[float, Future[Plan], Callable[[], Plan]]] = deque()
        bus.answer(PlanTrip, self._plan)
        bus.answer(FetchModel, self._model)

    def answer_overdue(self) -> None:
        """Give the last models to each live trip that has waited long enough for new ones."""
        while self._deadlines and self._deadlines[0][0] <= time.monotonic():
            _, answer, last_plan = self._deadlines.popleft()
            _resolve(answer, last_plan)

    def clear_memory(self) -> None:
        self._stored_models.clear()
        self._worker.start(self._worker.training.clear)

    def _plan(self, request: PlanTrip) -> Plan | Future[Plan]:
        trip, held, stored = request.info, request.under_way, self._stored_models
        if held and not held.pending and all(map(stored.has_model, held.models.values())):
            return held

        def settings(store: Store) -> Settings | None:
            return renewed_settings(held.settings, store.settings(trip.vehicle)) if held else None

        @PLANNING.time()
        def fit() -> Plan:
            return self._worker.training.plan(trip, settings=settings(self._worker.store))

        def last_plan() -> Plan:
            return stored.last_plan(trip, settings(self._store))

        if not request.live:
            return self._worker.submit(fit)
        asked_at = time.monotonic()
        if not (plan := last_plan()).pending:
            PLANNING.observe(time.monotonic() - asked_at)
            return plan
        answer: Future[Plan] = Future()
        self._worker.submit(partial(_resolve, answer, fit))
        self._deadlines.append((time.monotonic() + LIVE_PATIENCE_S, answer, last_plan))
        return answer

    def _model(self, request: FetchModel) -> bytes | Future[bytes]:
        if self._stored_models.has_model(request.model):
            return self._stored_models.packed_model(request.model)
        # The worker keeps in memory what a full disk could not take.
        return self._worker.submit(partial(self._worker.training.packed_model, request.model))


def _resolve(answer: Future[Plan], make: Callable[[], Plan]) -> None:
    """Of the two threads, the first to have a plan gives it."""
    if not answer.done():
        with contextlib.suppress(InvalidStateError):
            try:
                plan = make()
            except Exception as error:
                answer.set_exception(error)
            else:
                answer.set_result(plan)
