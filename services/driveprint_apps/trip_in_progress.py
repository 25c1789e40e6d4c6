"""Drives one trip's deciders, waiting on the trainer and the cores without blocking other trips."""

import contextlib
import math
from collections import deque
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

from driveprint.apps.base import Decision, Query
from driveprint.apps.batched_decider import Call
from driveprint.apps.decision_table import in_time_order
from driveprint.codec import decode
from driveprint.errors import DriveprintError
from driveprint.events import NotableChanges
from driveprint.training.plan import Plan
from driveprint_apps.continuity import ContinuousDecider
from driveprint_apps.cores import Cores
from driveprint_apps.models import Models
from driveprint_apps.scheduler import Scheduler
from driveprint_proto.address import BusError
from driveprint_proto.bus import Bus
from driveprint_proto.messages import AskAlarms, Features, FetchModel, Notice, PlanTrip, Request
from driveprint_proto.metrics import DROPPED
from driveprint_proto.plans import LIVE_PATIENCE_S, without_models

LIVE_DEADLINE_S = 0.25
MAX_WAITING_BLOCKS = 600

ResultT = TypeVar("ResultT")
Asking = Generator[Call | list[Query] | Request[Any] | None, Any, ResultT]
"""Yields what it needs, and is sent each one's result. It yields None when it has nothing to do."""


class Context(NamedTuple):
    """What all trips of a service work with."""

    bus: Bus
    scheduler: Scheduler
    cores: Cores
    models: Models
    on_decided: Callable[["TripInProgress", Features, list[Decision]], None]
    on_fault: Callable[[Features, Exception], None]
    on_stopped: Callable[["TripInProgress"], None]


class TripInProgress:
    """Starts with the plan on the trip's first block, and then keeps it up to date by itself."""

    def __init__(self, first: Features, context: Context) -> None:
        self.latest = first
        self.changes: NotableChanges | None = None
        """Of its decisions so far, for `EventSender`."""
        self._context, self._bus = context, context.bus
        self._decider: ContinuousDecider | None = None
        self._plan = first.setup.plan
        self._next_plan: Plan | None = self._plan
        self._may_be_erased = self._has_stopped = False
        # The trainer's word may come after a quick source's last block. Later in a trip, though,
        # the name on the blocks may be one that has been corrected or forgotten since.
        self._driver = first.setup.info.driver if first.setup.live and first.seq == 0 else None
        self._joins_late = first.block.start_us > 0
        self._waiting: deque[Features] = deque()
        self._work = self._process()
        self._is_idle = True
        self._queries: list[Query] | None = None
        """Those that `_work` is waiting on."""
        self._request: int | None = None
        """The request to the trainer that `_work` is waiting on."""
        self._final_plan_request: int | None = None

    def push(self, features: Features) -> None:
        if len(self._waiting) >= MAX_WAITING_BLOCKS:
            DROPPED.labels("overload").inc(len(self._waiting))
            self.stop()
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

        The caller has run the scheduler, and then cancelled every question to the cores.
        """
        self._may_be_erased = True
        self._bus.cancel(self._final_plan_request)
        if self._request is not None:
            self._bus.cancel(self._request)
            self._work, self._request, self._is_idle = self._process(), None, True
        if self._queries:
            self._ask(self._queries)
        self._wake()

    def stop(self) -> None:
        if not self._has_stopped:
            self._has_stopped = True
            self._bus.cancel(self._final_plan_request)
            self._bus.cancel(self._request)
            # The generator refers to this object, which would otherwise outlive its trip.
            self._work.close()
            self._context.on_stopped(self)

    def advance(self, result: Any) -> Call | None:
        if self._has_stopped:
            return None
        self._request = self._queries = None
        try:
            work = self._work
            need = work.throw(result) if isinstance(result, Exception) else work.send(result)
            if need is None:
                self._is_idle = True
            elif isinstance(need, Call):
                return need
            else:
                self._ask(need)
        except StopIteration:
            self.stop()
        except Exception as fault:
            self.stop()
            self._context.on_fault(self._waiting[0] if self._waiting else self.latest, fault)
            if not isinstance(fault, DriveprintError):
                self._bus.on_failure()
        return None

    def _wake(self) -> None:
        if self._is_idle:
            self._is_idle = False
            self._context.scheduler.ready.append((self, None))

    def _resume(self, result: object) -> None:
        self._context.scheduler.ready.append((self, result))

    def _ask(self, need: list[Query] | Request[Any]) -> None:
        live = self.latest.setup.live
        if not isinstance(need, list):
            timeout_s = 2 * LIVE_PATIENCE_S if live else math.inf
            self._request = self._bus.ask(need, self._resume, self._resume, timeout_s)
        elif self._may_be_erased:
            # Weights that may have been erased must not return to a core. The host ends the block.
            self._resume([network.evaluate(inputs) for network, inputs in need])
        else:
            # Behind already: waiting the full deadline for each block would never catch up.
            deadline_s = LIVE_DEADLINE_S / len(self._waiting) if live else math.inf
            self._queries = need
            self._context.cores.ask(need, self._resume, deadline_s)

    def _process(self) -> Asking[None]:
        while True:
            if self._may_be_erased or self._next_plan:
                yield from self._update_plan()
            elif not self._waiting:
                yield None
            elif self._joins_late:
                yield from self._take_over_alarms()
            else:
                assert self._decider is not None
                features = self._waiting[0]
                tables = yield from self._decider.push(features.block)
                self._context.on_decided(self, features, in_time_order(tables))
                self._waiting.popleft()
                if features.last:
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
            apps = self._context.models.apps(plan)
            if self._decider is None:
                self._decider = ContinuousDecider(self.latest.setup.info, apps)
                self._decider.confirm(self._driver)
            self._decider.use(plan, apps, models)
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
        for app in self._context.models.apps(plan):
            if app.model_type and (model_id := plan.models.get(app.name)):
                if (model := self._context.models.by_id.get(model_id)) is None:
                    packed = yield FetchModel(model=model_id)
                    model = self._context.models.by_id[model_id] = decode(packed, app.model_type)
                models[app.name] = model
        return models
