"""From signals to decisions. `analyze`, `evaluate` and the services all run these objects."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from typing import Any, TypeVar

import msgspec
import numpy as np

from driveprint.apps.base import (
    ALARM,
    Alert,
    App,
    ConfirmedTrip,
    Decider,
    Decision,
    Frame,
    Label,
    Query,
)
from driveprint.apps.batched_decider import BatchedDecider, Call, Task, run_alone
from driveprint.apps.decision_table import DecisionTable, column, in_time_order
from driveprint.apps.registry import load_app
from driveprint.codec import content_id, decode, encode
from driveprint.extraction import FeatureBlock, TripExtractor
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip, TripInfo, ticks_between

T = TypeVar("T")
Deciding = Task[Sequence[Decision | None]]


class Timeline:
    """One app's decisions in the current block, after its last one before that."""

    def __init__(self) -> None:
        self.is_stamped = False
        self.hold(None)

    def hold(self, decision: Decision | None) -> None:
        """Make this the latest decision, until the next ones come."""
        self._decisions, self._last_us = [decision], -1

    def advance(self, table: DecisionTable) -> None:
        self._decisions = [self._decisions[-1], *(table if self.is_stamped else table.unstamped)]
        self._ticks, self._rate_hz = table.ticks, table.rate_hz
        self._last_us = table.ticks[-1] * MICROSECONDS // table.rate_hz

    def at(self, ticks: range, rate_hz: int) -> list[Decision | None]:
        """The latest decision at each of another app's ticks."""
        decisions = self._decisions
        if self._last_us <= ticks.start * MICROSECONDS // rate_hz:
            return decisions[-1:] * len(ticks)
        made_us = np.fromiter(self._ticks, np.int64) * MICROSECONDS // self._rate_hz
        asked_us = np.arange(ticks.start, ticks.stop) * MICROSECONDS // rate_hz
        return [decisions[place] for place in made_us.searchsorted(asked_us, "right").tolist()]


class AppRun:
    """One app on one trip. Until it is started, it only says which signals the trip lacks."""

    def __init__(self, app: App[Any], trip: TripInfo, timelines: Mapping[str, Timeline]) -> None:
        self.app, self.trip = app, trip
        self.next_tick_us: float = 0
        self._own_timeline = timelines.get(app.name)
        self._reads = [(name, timelines[name]) for name in app.reads]
        self._task: Callable[[Frame], Deciding] | None = None
        self.stamp_with(None)

    def stamp_with(self, model_id: str | None) -> None:
        names = {"vehicle": self.trip.vehicle, "trip": self.trip.id, "app": self.app.name}
        self._stamp: Decision = {**names, "t": None, "model": model_id}

    def start(self, decider: Decider) -> Callable[[Frame], Deciding]:
        """Decide with this decider from now on. Returns the function that gives it a frame."""
        if isinstance(decider, BatchedDecider):
            self._task = decider.task
        else:
            self._task = partial(_ask_and_decide, decider)
            for _, timeline in self._reads:
                timeline.is_stamped = True
        return self._task

    def push(self, block: FeatureBlock) -> Task[DecisionTable]:
        rate_hz = self.app.rate_hz
        ticks = ticks_between(block.start_us, block.until_us, rate_hz)
        self.next_tick_us = ticks.stop * MICROSECONDS // rate_hz
        decisions: Sequence[Decision | None] = ()
        if ticks and self._task:
            latest = {}
            for name, timeline in self._reads:
                latest[name] = timeline.at(ticks, rate_hz)
            frame = Frame(ticks, block.features[self.app.name], latest)
            decisions = self._amended(frame, (yield from self._task(frame)))
        elif ticks:
            lacking = ", ".join(self.app.lacks(self.trip.signals))
            ticks, decisions = ticks[:1], [self.app.abstention(f"lacks {lacking}")]
            self.next_tick_us = float("inf")
        return self._table(ticks, decisions)

    def _amended(self, frame: Frame, made: Sequence[Decision | None]) -> Sequence[Decision | None]:
        """A subclass may have the last word on the decider's decisions."""
        return made

    def _table(self, ticks: Sequence[int], decisions: Sequence[Any]) -> DecisionTable:
        if len(decisions) != len(ticks):
            raise ValueError(f"{self.app.name}: {len(decisions)} decisions for {len(ticks)} ticks")
        if not all(decisions):
            ticks = [tick for tick, own in zip(ticks, decisions, strict=True) if own is not None]
            decisions = [own for own in decisions if own is not None]
        table = DecisionTable(self._stamp, self.trip.offset_us, self.app.rate_hz, ticks, decisions)
        if self._own_timeline and ticks:
            self._own_timeline.advance(table)
        return table


def _ask_and_decide(decider: Decider, frame: Frame) -> Deciding:
    queries = decider.ask(frame)
    answers = (yield list(queries)) if queries else ()
    return list(decider.decide(frame, answers))


class TripDecider:
    """Runs the apps in order over one trip. It holds no core, so the caller chooses how to wait."""

    def __init__(
        self,
        trip: TripInfo,
        apps: Sequence[App[Any]],
        models: Mapping[str, Any],
        model_ids: Mapping[str, str] | None = None,
    ) -> None:
        """Giving the `model_ids` saves hashing the models again."""
        timelines = timelines_for(apps)
        runs = [AppRun(app, trip, timelines) for app in apps]
        model_ids = model_ids or {
            name: content_id(encode(model)) for name, model in models.items() if model is not None
        }
        for run in runs:
            run.stamp_with(model_ids.get(run.app.name))
            if not run.app.lacks(trip.signals):
                run.start(run.app.decider(trip, models.get(run.app.name)))
        self.runs = runs

    def push(self, block: FeatureBlock) -> Task[list[Decision]]:
        return in_time_order((yield from decide_block(self.runs, block)))


def timelines_for(apps: Sequence[App[Any]]) -> dict[str, Timeline]:
    return {name: Timeline() for app in apps for name in app.reads}


def decide_block(runs: Sequence[AppRun], block: FeatureBlock) -> Task[list[DecisionTable]]:
    """A table for each app that is due.

    An app that waits for the core holds up only those that read it, so neighbours in the order
    share one round of queries.
    """
    tables: list[Any] = []
    asking: dict[str, tuple[int, Task[DecisionTable], list[Query]]] = {}
    until_us = block.until_us
    for run in runs:
        if run.next_tick_us >= until_us:
            continue
        if asking and not asking.keys().isdisjoint(run.app.reads):
            yield from _answered(asking, tables)
        task = run.push(block)
        try:
            need = next(task)
            while isinstance(need, Call):
                need = task.send((yield need))
        except StopIteration as finished:
            tables.append(finished.value)
        else:
            asking[run.app.name] = len(tables), task, need
            tables.append(None)
    if asking:
        yield from _answered(asking, tables)
    return tables


def _answered(
    asking: dict[str, tuple[int, Task[DecisionTable], list[Query]]], tables: list[Any]
) -> Task[None]:
    """Ask the waiting apps' queries together, and put each app's table in its place."""
    answers = iter((yield [query for _, _, queries in asking.values() for query in queries]))
    for place, task, queries in asking.values():
        try:
            need = task.send(list(islice(answers, len(queries))))
            while True:
                need = task.send((yield need))
        except StopIteration as finished:
            tables[place] = finished.value
    asking.clear()


def unpacked_models(apps: Sequence[App[Any]], packed: Mapping[str, bytes]) -> dict[str, Any]:
    kinds = ((app.name, app.model_type) for app in apps if app.name in packed)
    return {name: decode(packed[name], kind) for name, kind in kinds if kind}


def on_model(task: Task[T]) -> T:
    """Run one trip's task, and answer every query with the bit-exact model of the core."""
    return run_alone(task, lambda query: query.network.evaluate(query.inputs))


def decide_by_app(
    trip: Trip,
    apps: Sequence[App[Any]],
    models: Mapping[str, Any],
    model_ids: Mapping[str, str] | None = None,
) -> dict[str, DecisionTable]:
    """The decisions on a whole trip, for each app that made any."""
    extractor = TripExtractor(trip.info, apps)
    runs = TripDecider(trip.info, apps, models, model_ids).runs
    parts: dict[str, list[DecisionTable]] = {app.name: [] for app in apps}
    for block in trip.blocks():
        for table in filter(None, on_model(decide_block(runs, extractor.push(block)))):
            parts[table.app].append(table)
    return {name: own[0].continued_by(own[1:]) for name, own in parts.items() if own}


def decide_trip(trip: Trip, apps: Sequence[App[Any]], models: Mapping[str, Any]) -> list[Decision]:
    return in_time_order(decide_by_app(trip, apps, models).values())


def by_app(decisions: Sequence[Decision]) -> dict[str, list[Decision]]:
    grouped: dict[str, list[Decision]] = {}
    for decision in decisions:
        grouped.setdefault(decision["app"], []).append(decision)
    return grouped


def alarms_in(app: App[Any], decisions: Sequence[Decision]) -> list[Alert]:
    """The stretches in which an app's decisions have "alarm" true, in recording seconds."""
    raised = column(decisions, ALARM)
    if True not in raised:
        return []
    runs = groupby(range(len(raised)), lambda place: raised[place] is True)
    spans = (list(places) for on, places in runs if on)
    return [
        Alert(app.name, ALARM, decisions[span[0]]["t"], decisions[span[-1]]["t"] + 1 / app.rate_hz)
        for span in spans
    ]


def alerts_listed(app: str, summary: Decision) -> list[Alert]:
    """The alerts that an app's summary lists under "alerts", in recording seconds."""
    return [
        Alert(app, each["alert"], each["start_s"], each["end_s"])
        for each in summary.get("alerts") or ()
        if isinstance(each, dict) and each.keys() >= {"alert", "start_s", "end_s"}
    ]


def whole_frame(app: App[Any], trip: Trip) -> Frame:
    """An app's features of a whole trip."""
    extractor = app.extractor(trip.info)
    features = np.concatenate([extractor.push(block) for block in trip.blocks()])
    return Frame(trip.signals.ticks(app.rate_hz), features)


def labels_for(app: App[Any], labels: Sequence[Label]) -> list[Label]:
    return [label for label in labels if label.app in (app.name, *app.learns_beside)]


def training_summary(app: App[Any], trip: Trip, labels: Sequence[Label] = ()) -> Any:
    """The app's summary of a confirmed trip, which depends on its signals and labels alone."""
    trip = Trip(msgspec.structs.replace(trip.info, driver=None), trip.signals)
    frame, latest = whole_frame(app, trip), {}
    for name in app.learns_beside:
        timeline = Timeline()
        timeline.is_stamped = True
        for table in decide_by_app(trip, [load_app(name)], {}).values():
            timeline.advance(table)
        latest[name] = timeline.at(frame.ticks, app.rate_hz)
    return app.training_summary(trip.info, labels, Frame(frame.ticks, frame.features, latest))


def confirmed(
    app: App[Any], trip: Trip, labels: Sequence[Label] = (), reference: str | None = None
) -> ConfirmedTrip[Any]:
    """A trip in memory, as the app's learner takes it."""
    own = labels_for(app, labels)
    summary = partial(training_summary, app, trip, own)
    return ConfirmedTrip(trip.info, own, driving_seconds(trip.signals), summary, reference)


def fit_model(app: App[Any], trips: Sequence[ConfirmedTrip[Any]], for_trip: TripInfo) -> Any:
    """The model that `trips` give for deciding on `for_trip`, or None."""
    usable = [trip for trip in trips if app.learns_from(trip)]
    signals = app.choose_signals(for_trip, usable)
    learner = app.learner(signals)
    for trip in usable:
        if app.learns_from(trip, signals):
            learner.add(trip)
    return learner.model()
