"""Keeps a trip's verdicts when models are replaced, blocks go missing or its driver is named."""

import zlib
from collections import deque
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driveprint.apps.base import ALARM, Answer, App, Decider, Decision, Frame
from driveprint.apps.batched_decider import Task
from driveprint.apps.decision_table import DecisionTable
from driveprint.extraction import FeatureBlock
from driveprint.pipeline import AppRun, Timeline, decide_block, on_model, timelines_for
from driveprint.recordings.trip import TripInfo
from driveprint.training.plan import Plan

MODEL_NOT_READY = "the model is still being fitted"

_CHUNK_BYTES = 4096


class _History:
    """An app's latest rows of features. They are compressed, being most of what a trip holds."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._chunks = deque[bytes]()
        self._newest = bytearray()
        self._row: np.dtype[Any] | None = None
        self._end_tick = 0

    def add(self, ticks: range, features: NDArray[Any]) -> None:
        if self._row is None:
            self._row = np.dtype((features.dtype, features.shape[1:]))
            most_chunks = -(-self._most_rows * self._row.itemsize // _CHUNK_BYTES)
            self._chunks = deque(maxlen=most_chunks)
        self._newest += features.tobytes()
        while len(self._newest) >= _CHUNK_BYTES:
            self._chunks.append(zlib.compress(self._newest[:_CHUNK_BYTES], 1))
            del self._newest[:_CHUNK_BYTES]
        self._end_tick = ticks.stop

    def frame(self, reads: Sequence[str]) -> Frame | None:
        if self._row is None or not self._row.itemsize:
            return None
        data = b"".join([*map(zlib.decompress, self._chunks), self._newest])
        rows = np.frombuffer(data[-self._most_rows * self._row.itemsize :], self._row)
        ticks = range(self._end_tick - len(rows), self._end_tick)
        return Frame(ticks, rows, {name: [None] * len(rows) for name in reads})


class _AwaitingModel(Decider):
    def __init__(self, app: App[Any]) -> None:
        self._decision = app.abstention(MODEL_NOT_READY)

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        return [self._decision] * len(frame.ticks)


class _ContinuousRun(AppRun):
    """One app on one trip, with what the successor of its decider needs."""

    def __init__(self, app: App[Any], trip: TripInfo, timelines: Mapping[str, Timeline]) -> None:
        super().__init__(app, trip, timelines)
        self.driver: str | None = None
        self.version: object = None
        self._latest: Decision | None = None
        self._history = _History(app.history_s * app.rate_hz) if app.history_s else None
        self._model: Any = None
        self._is_revising = False

    def replace(self, app: App[Any], model: Any, *, is_pending: bool) -> None:
        """Start a decider with this model, and bring it up to date on the host."""
        self.app, self._model = app, model
        # Without its model such an app would give a false reason, such as that nobody is enrolled.
        must_wait = is_pending and model is None and app.history_s
        self._restart(_AwaitingModel(app) if must_wait else app.decider(self.trip, model))
        if self._own_timeline:
            self._own_timeline.hold(self._latest)

    def hold_alarm(self) -> None:
        self._latest, self._is_revising = {**self.app.abstention(""), ALARM: True}, True

    def skip_gap(self) -> None:
        if not self._history:
            self._restart(self.app.decider(self.trip, self._model))

    def _restart(self, decider: Decider) -> None:
        task = self.start(decider)
        if self._history and (frame := self._history.frame(self.app.reads)):
            previous, self._latest = self._latest, None
            if made := list(filter(None, on_model(task(frame)))):
                self._latest = self.app.revise(made[-1], previous, self.driver)
                self._is_revising = self._latest != made[-1]
        elif not self._is_revising:
            self._latest = None

    def _amended(self, frame: Frame, made: Sequence[Decision | None]) -> Sequence[Decision | None]:
        if self._history:
            self._history.add(frame.ticks, frame.features)
        if self._is_revising or self.driver or not made[-1]:
            return [own and self._revised(own) for own in made]
        self._latest = made[-1]
        return made

    def _revised(self, made: Decision) -> Decision:
        if self._is_revising or self.driver:
            self._latest = self.app.revise(made, self._latest, self.driver)
            self._is_revising = self._latest != made
        else:
            self._latest = made
        return self._latest


class ContinuousDecider:
    """Decides as `TripDecider` does, byte for byte, until something changes under way."""

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]]) -> None:
        """It must be given a plan to `use` before its first block."""
        timelines = timelines_for(apps)
        self._runs = [_ContinuousRun(app, trip, timelines) for app in apps]
        self._fed = {run.app.name: run for run in self._runs if not run.app.lacks(trip.signals)}
        self._until_us: int | None = None

    def use(self, plan: Plan, apps: Sequence[App[Any]], models: Mapping[str, Any]) -> None:
        """Replace the deciders whose model or settings differ in `plan`, and leave the others."""
        for run, app in zip(self._runs, apps, strict=True):
            run.stamp_with(model_id := plan.models.get(app.name))
            is_pending = app.name in plan.pending
            version = app.settings, model_id or is_pending
            if app.name in self._fed and run.version != version:
                run.version = version
                run.replace(app, models.get(app.name), is_pending=is_pending)

    def hold_alarms(self, apps: Collection[str]) -> None:
        """Go on as if these apps had just raised their alarms."""
        for name in self._fed.keys() & set(apps):
            self._fed[name].hold_alarm()

    def confirm(self, driver: str | None) -> None:
        for run in self._runs:
            run.driver = driver

    def push(self, block: FeatureBlock) -> Task[list[DecisionTable]]:
        if self._until_us != block.start_us and self._until_us is not None:
            for run in self._fed.values():
                run.skip_gap()
        self._until_us = block.until_us
        return decide_block(self._runs, block)
