"""Drives one trip's deciders, waiting on the trainer and the cores without blocking other trips."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator, MutableMapping
from typing import Any, TypeVar

from driveprint.apps.base import Answer, Decision, Query
from driveprint.apps.registry import load_apps
from driveprint.codec import decode
from driveprint.errors import CoreError, DriveprintError
from driveprint.training.plan import Plan
from driveprint_apps.continuity import ContinuousDecider
from driveprint_apps.cores import Cores
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import (
    AskAlarms,
    Features,
    FetchModel,
    Inference,
    Message,
    Notice,
    PlanTrip,
    Question,
    Request,
)
from driveprint_proto.metrics import DROPPED
from driveprint_proto.plans import LIVE_PATIENCE_S, without_models

LIVE_DEADLINE_S = 0.25
MAX_WAITING_BLOCKS = 600

ResultT = TypeVar("ResultT")
Asking = Generator[Request[Any] | Question, Any, ResultT]
"""Yields what it needs, and is sent each one's result."""


class TripInProgress:
    """Starts with the plan on the trip's first block, and then keeps it up to date by itself."""

    def __init__(
        self,
        first: Features,
        bus: Bus,
        cores: Cores,
        models: MutableMapping[str, Any],
        on_decided: Callable[[Features, list[Decision]], None],
        on_fault: Callable[[Message, Exception], None],
    ) -> None:
        self.latest = first
        self._bus = bus
        self._cores = cores
        self._models = models
        self._on_decided = on_decided
        self._on_fault = on_fault
        self._decider: ContinuousDecider | None = None
        self._plan = first.setup.plan
        self._next_plan: Plan | None = self._plan
        self._may_be_erased = self._has_stopped = False
        # The trainer's word may come after a quick source's last block. Later in a trip, though,
        # the name on the blocks may be one that has been corrected or forgotten since.
        self._driver = first.setup.info.driver if first.setup.live and first.seq == 0 else None
        self._joins_late = first.block.start_us > 0
        self._waiting: deque[Features] = deque()
        self._work: Asking[None] | None = None
        self._request: int | None = None
        """The request to the trainer that `_work` is waiting on."""
        self._final_plan_request: int | None = None

    def push(self, features: Features) -> None:
        if len(self._waiting) >= MAX_WAITING_BLOCKS:
            DROPPED.labels("overload").inc(len(self._waiting))
            raise DriveprintError("the apps cannot keep up with this trip")
        self.latest = features
        self._waiting.append(features)
        self._wake()

    def confirm(self, driver: str | None) -> None:
        self._driver = driver
        if self._decider:
            self._decider.confirm(driver)

    def renew_models(self) -> None:
        """Decide no more until the trainer has said which of the models an erasure has left.

        The caller has cancelled every question to the cores.
        """
        if not self._has_stopped:
            self._may_be_erased = True
            self._cancel_requests()
            self._work = self._work or self._process()
            self._advance(None)

    def stop(self) -> None:
        self._cancel_requests()
        self._work, self._has_stopped = None, True

    def _cancel_requests(self) -> None:
        self._bus.cancel(self._final_plan_request)
        if self._request is not None:
            self._bus.cancel(self._request)
            self._work = self._request = None

    def _wake(self) -> None:
        if self._work is None and not self._has_stopped:
            self._work = self._process()
            self._advance(None)

    def _advance(self, result: object, error: DriveprintError | None = None) -> None:
        if self._work is None:
            return
        self._request = None
        try:
            need = self._work.throw(error) if error else self._work.send(result)
        except StopIteration:
            self._work = None
        except Exception as fault:
            self.stop()
            self._on_fault(self._waiting[0] if self._waiting else self.latest, fault)
            if not isinstance(fault, DriveprintError):
                raise
        else:
            self._ask(need)

    def _ask(self, need: Request[Any] | Question) -> None:
        live = self.latest.setup.live
        if isinstance(need, Question):
            # Behind already: waiting the full deadline for each block would never catch up.
            deadline_s = LIVE_DEADLINE_S / len(self._waiting) if live else math.inf
            self._cores.ask(need, self._advance, deadline_s)
        else:
            timeout_s = 2 * LIVE_PATIENCE_S if live else math.inf
            self._request = self._bus.ask(
                need, self._advance, lambda error: self._advance(None, error), timeout_s
            )

    def _process(self) -> Asking[None]:
        while self._may_be_erased or self._next_plan or self._waiting:
            if self._may_be_erased or self._next_plan:
                yield from self._update_plan()
                continue
            if self._joins_late:
                yield from self._take_over_alarms()
            yield from self._decide(features := self._waiting[0])
            self._waiting.popleft()
            if features.last:
                self.stop()
                return

    def _take_over_alarms(self) -> Asking[None]:
        """The evidence went with the instance that had this trip, but its alarm must not."""
        assert self._decider is not None
        with contextlib.suppress(DriveprintError):
            self._decider.hold_alarms((yield AskAlarms(**self._waiting[0].header())))
        self._joins_late = False

    def _update_plan(self) -> Asking[None]:
        if self._next_plan and not self._may_be_erased:
            try:
                return (yield from self._use(self._next_plan))
            except DriveprintError:
                pass  # Its models were erased before they could be fetched.
        try:
            yield from self._use((yield self._plan_request(live=self.latest.setup.live)))
        except BusError:
            yield from self._use(without_models(self._plan.settings))

    def _plan_request(self, *, live: bool) -> PlanTrip:
        info = self.latest.setup.info
        return PlanTrip(vehicle=info.vehicle, info=info, live=live, under_way=self._plan)

    def _use(self, plan: Plan) -> Asking[None]:
        if self._decider is None or plan != self._plan:
            models = yield from self._fetch_models(plan)
            if self._decider:
                self._decider.use(plan, models)
            else:
                self._decider = ContinuousDecider(self.latest.setup.info, plan, models)
                self._decider.confirm(self._driver)
        self._plan, self._next_plan, self._may_be_erased = plan, None, False
        if plan.pending:
            request = self._plan_request(live=False)
            self._final_plan_request = self._bus.ask(request, self._on_final_plan, self._on_no_plan)

    def _on_final_plan(self, plan: Plan) -> None:
        self._next_plan = plan
        self._wake()

    def _on_no_plan(self, error: DriveprintError) -> None:
        """The trip keeps the models that it has."""
        self._bus.publish(Notice(**self.latest.header(), text=str(error)))

    def _fetch_models(self, plan: Plan) -> Asking[dict[str, Any]]:
        models = {}
        for app in load_apps(plan.settings):
            if app.model_type and (model_id := plan.models.get(app.name)):
                if (model := self._models.get(model_id)) is None:
                    packed = yield FetchModel(model=model_id)
                    model = self._models[model_id] = decode(packed, app.model_type)
                models[app.name] = model
        return models

    def _decide(self, features: Features) -> Asking[None]:
        assert self._decider is not None
        deciding = self._decider.push(features.block)
        try:
            queries = next(deciding)
            while True:
                answers = []
                for query in queries:
                    answers.append((yield from self._infer(query)))
                queries = deciding.send(answers)
        except StopIteration as finished:
            self._on_decided(features, finished.value)

    def _infer(self, query: Query) -> Asking[Answer]:
        network, inputs = query.network, query.inputs
        for weights in (network if self._cores.is_new(network) else None, network):
            if self._may_be_erased:
                break
            inference: Inference | None = yield Question(network.id, inputs, weights)
            if inference is None:
                break  # A live trip's deadline passed, and its apps go on without the core.
            if inference.error is not None:
                raise CoreError(inference.error)
            if inference.outputs is not None:
                return inference.outputs
        # Weights that may have been erased must not return to a core, so the host ends the block.
        return network.evaluate(inputs) if self._may_be_erased else None
