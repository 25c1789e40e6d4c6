"""From signals to decisions. `analyze`, `evaluate` and the services all run these objects."""

from bisect import bisect_right
from collections.abc import Generator, Mapping, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from driveprint.apps.base import (
    ALARM,
    Alert,
    Answer,
    App,
    ConfirmedTrip,
    Decision,
    Frame,
    Label,
    Query,
)
from driveprint.apps.registry import load_app
from driveprint.codec import content_id, decode, encode
from driveprint.extraction import FeatureBlock, TripExtractor
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.segmenting import driving_seconds
from driveprint.recordings.trip import Trip, TripInfo

Deciding = Generator[Sequence[Query], Sequence[Answer], list[Decision]]
"""Yields what the core must evaluate, is sent the answers, and returns the decisions."""


def _times(trip: TripInfo, app: App[Any], ticks: range) -> list[float]:
    """In recording seconds."""
    offset_us, rate_hz = trip.offset_us, app.rate_hz
    return [(offset_us + tick * MICROSECONDS // rate_hz) / MICROSECONDS for tick in ticks]


class _Timeline:
    """One app's decisions in the current block, after its last one before that."""

    def __init__(self) -> None:
        self.times = [float("-inf")]
        self.decisions: list[Decision | None] = [None]

    def advance(self, decisions: Sequence[Decision]) -> None:
        self.times = [self.times[-1], *map(itemgetter("t"), decisions)]
        self.decisions = [self.decisions[-1], *decisions]

    def at(self, times: Sequence[float]) -> list[Decision | None]:
        return [self.decisions[bisect_right(self.times, t) - 1] for t in times]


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
        self._trip = trip
        self._apps = list(apps)
        self._deciders = {
            app.name: app.decider(trip, models.get(app.name))
            for app in apps
            if not app.lacks(trip.signals)
        }
        self._model_ids = model_ids or {
            name: content_id(encode(model)) for name, model in models.items() if model is not None
        }
        self._timelines = {name: _Timeline() for app in apps for name in app.reads}

    def push(self, block: FeatureBlock) -> Deciding:
        decisions: list[Decision] = []
        for app in list(self._apps):
            if ticks := block.ticks(app):
                made = yield from self._run(app, ticks, block)
                if app.name in self._timelines:
                    self._timelines[app.name].advance(made)
                decisions += made
        return sorted(decisions, key=itemgetter("t"))

    def _run(self, app: App[Any], ticks: range, block: FeatureBlock) -> Deciding:
        times = _times(self._trip, app, ticks)
        decider = self._deciders.get(app.name)
        if decider is None:
            self._apps.remove(app)
            reason = "lacks " + ", ".join(app.lacks(self._trip.signals))
            return self._stamped(app, times[:1], [app.abstention(reason)])
        latest = {name: self._timelines[name].at(times) for name in app.reads}
        frame = Frame(ticks, block.features[app.name], latest)
        queries = decider.ask(frame)
        answers = (yield queries) if queries else ()
        return self._stamped(app, times, decider.decide(frame, answers))

    def _stamped(
        self, app: App[Any], times: Sequence[float], verdicts: Sequence[Decision | None]
    ) -> list[Decision]:
        vehicle, trip, model = self._trip.vehicle, self._trip.id, self._model_ids.get(app.name)
        return [
            {"vehicle": vehicle, "trip": trip, "app": app.name, "t": t, "model": model, **verdict}
            for t, verdict in zip(times, verdicts, strict=True)
            if verdict is not None
        ]


def unpacked_models(apps: Sequence[App[Any]], packed: Mapping[str, bytes]) -> dict[str, Any]:
    kinds = ((app.name, app.model_type) for app in apps if app.name in packed)
    return {name: decode(packed[name], kind) for name, kind in kinds if kind}


def on_model(deciding: Deciding) -> list[Decision]:
    """Answer every query with the bit-exact model of the core."""
    try:
        queries = next(deciding)
        while True:
            queries = deciding.send([network.evaluate(inputs) for network, inputs in queries])
    except StopIteration as finished:
        decisions: list[Decision] = finished.value
        return decisions


def decide_trip(trip: Trip, apps: Sequence[App[Any]], models: Mapping[str, Any]) -> list[Decision]:
    extractor, decider = TripExtractor(trip.info, apps), TripDecider(trip.info, apps, models)
    decisions: list[Decision] = []
    for block in trip.blocks():
        decisions += on_model(decider.push(extractor.push(block)))
    return decisions


def by_app(decisions: Sequence[Decision]) -> dict[str, list[Decision]]:
    grouped: dict[str, list[Decision]] = {}
    for decision in decisions:
        grouped.setdefault(decision["app"], []).append(decision)
    return grouped


def alarms_in(app: App[Any], decisions: Sequence[Decision]) -> list[Alert]:
    """The stretches in which an app's decisions have "alarm" true, in recording seconds."""
    runs = (list(run) for on, run in groupby(decisions, lambda d: d.get(ALARM) is True) if on)
    return [Alert(app.name, ALARM, run[0]["t"], run[-1]["t"] + 1 / app.rate_hz) for run in runs]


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
        timeline = _Timeline()
        timeline.advance(decide_trip(trip, [load_app(name)], {}))
        latest[name] = timeline.at(_times(trip.info, app, frame.ticks))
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
