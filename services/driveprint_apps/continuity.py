"""Keeps a trip's verdicts when models are replaced, blocks go missing or its driver is named."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ALARM, Answer, App, Decider, Decision, Frame, Query
from driveprint.apps.registry import load_apps
from driveprint.extraction import FeatureBlock
from driveprint.pipeline import Deciding, TripDecider
from driveprint.recordings.trip import TripInfo
from driveprint.training.plan import Plan

MODEL_NOT_READY = "the model is still being fitted"


class _History:
    """An app's latest rows of features, as bytes, since an array for each row is much larger."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._data = bytearray()
        self._row: np.dtype[Any] | None = None
        self._end_tick = 0

    def add(self, ticks: range, features: NDArray[Any]) -> None:
        if self._most_rows:
            self._row = self._row or np.dtype((features.dtype, features.shape[1:]))
            self._data += features.tobytes()
            del self._data[: -self._most_rows * self._row.itemsize]
            self._end_tick = ticks.stop

    def frame(self, reads: Sequence[str]) -> Frame | None:
        if not self._data:
            return None
        rows = np.frombuffer(bytes(self._data), self._row)
        ticks = range(self._end_tick - len(rows), self._end_tick)
        return Frame(ticks, rows, {name: [None] * len(rows) for name in reads})


class _ReplaceableDecider(Decider):
    """One app's decider, with what its successor needs."""

    def __init__(self, app: App[Any], trip: TripInfo) -> None:
        self.app = app
        self.driver: str | None = None
        self.latest: Decision | None = None
        self._trip = trip
        self._history = _History(app.history_s * app.rate_hz)
        self._model: Any = None
        self._decider: Decider | None = None
        self._is_revising = False

    def replace(self, app: App[Any], model: Any, *, is_pending: bool = False) -> None:
        """Start a decider with this model, and bring it up to date on the host."""
        self.app, self._model = app, model
        # Without its model such an app would give a false reason, such as that nobody is enrolled.
        must_wait = is_pending and model is None and app.history_s
        self._decider = None if must_wait else app.decider(self._trip, model)
        if frame := self._history.frame(app.reads):
            previous, self.latest = self.latest, None
            answers = [query.network.evaluate(query.inputs) for query in self.ask(frame)]
            if made := list(filter(None, self._unrevised(frame, answers))):
                self.latest = app.revise(made[-1], previous, self.driver)
                self._is_revising = self.latest != made[-1]
        elif not self._is_revising:
            self.latest = None

    def hold_alarm(self) -> None:
        self.latest, self._is_revising = {**self.app.abstention(""), ALARM: True}, True

    def skip_gap(self) -> None:
        if not self.app.history_s:
            self.replace(self.app, self._model)

    def ask(self, frame: Frame) -> Sequence[Query]:
        return self._decider.ask(frame) if self._decider else ()

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> Sequence[Decision | None]:
        self._history.add(frame.ticks, frame.features)
        return [made and self._revised(made) for made in self._unrevised(frame, answers)]

    def _unrevised(self, frame: Frame, answers: Sequence[Answer]) -> Sequence[Decision | None]:
        if self._decider is None:
            return [self.app.abstention(MODEL_NOT_READY)] * len(frame.ticks)
        return self._decider.decide(frame, answers)

    def _revised(self, made: Decision) -> Decision:
        if self._is_revising or self.driver:
            self.latest = self.app.revise(made, self.latest, self.driver)
            self._is_revising = self.latest != made
        else:
            self.latest = made
        return self.latest


class ContinuousDecider(TripDecider):
    """Decides as `TripDecider` does, byte for byte, until something changes under way."""

    def __init__(self, trip: TripInfo, plan: Plan, models: Mapping[str, Any]) -> None:
        super().__init__(trip, load_apps(plan.settings), {})
        self._versions: dict[str, object] = {}
        self._own = {
            app.name: _ReplaceableDecider(app, trip)
            for app in self._apps
            if app.name in self._deciders
        }
        self._deciders.update(self._own)
        self._until_us: int | None = None
        self.use(plan, models)

    def use(self, plan: Plan, models: Mapping[str, Any]) -> None:
        """Replace the deciders whose model or settings differ in `plan`, and leave the others."""
        self._model_ids = plan.models
        for app in load_apps(plan.settings):
            model, is_pending = models.get(app.name), app.name in plan.pending
            version = app.settings, plan.models.get(app.name) or is_pending
            if (decider := self._own.get(app.name)) and self._versions.get(app.name) != version:
                self._versions[app.name] = version
                decider.replace(app, model, is_pending=is_pending)
                if timeline := self._timelines.get(app.name):
                    timeline.decisions = [decider.latest] * len(timeline.times)

    def hold_alarms(self, apps: Collection[str]) -> None:
        """Go on as if these apps had just raised their alarms."""
        for name in self._own.keys() & set(apps):
            self._own[name].hold_alarm()

    def confirm(self, driver: str | None) -> None:
        for decider in self._own.values():
            decider.driver = driver

    def push(self, block: FeatureBlock) -> Deciding:
        if self._until_us not in (None, block.start_us):
            for decider in self._own.values():
                decider.skip_gap()
        self._until_us = block.until_us
        return super().push(block)
