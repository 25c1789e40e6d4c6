"""What every app must do, as checks that any app's tests can run on virtual drives.

>>> from driveprint.conformance import check_app
>>> check_app("comfort")
"""

import json
from collections.abc import Callable, Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from driveprint.apps.base import App, ConfirmedTrip, Decision, Label, Query
from driveprint.apps.registry import load_app, load_apps
from driveprint.codec import decode, encode
from driveprint.pipeline import (
    TripDecider,
    TripExtractor,
    confirmed,
    decide_trip,
    on_model,
)
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, Trip, join_blocks
from driveprint.virtual_car.drive_plan import DrivePlan, Event
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario

_TEST_S = 150
_MIDDLE_US = 100_050_000


@cache
def _drives() -> list[tuple[Trip, tuple[Label, ...]]]:
    """Two confirmed trips for each of two drivers, then the trip to decide on."""
    scenario, moods = (
        load_scenario(SHORT_SCENARIO),
        (Event(300, "drowsy"), Event(390, "aggressive")),
    )
    plans = [
        DrivePlan(driver, 480, enroll=True, label=True, traffic="heavy", events=events)
        for driver in scenario.drivers
        for events in ((), moods)
    ]
    trouble = Event(70, "lead_brakes"), Event(110, "radar_dropout"), Event(130, "cut_in")
    plans.append(replace(plans[0], duration_s=_TEST_S, events=trouble))
    drives = replace(scenario, plans=tuple(plans)).drives()
    return [(play(drive).trip, drive.labels) for drive in drives]


def _test_trip() -> Trip:
    return _drives()[-1][0]


def _training_trips(app: App[Any]) -> list[ConfirmedTrip[Any]]:
    trips = (confirmed(app, trip, labels) for trip, labels in _drives()[:-1])
    return [trip for trip in trips if app.learns_from(trip)]


def _signals(app: App[Any], trip: Trip) -> tuple[str, ...]:
    return app.choose_signals(trip.info, _training_trips(app))


@cache
def _model(name: str, signals: tuple[str, ...]) -> Any:
    app = load_app(name)
    if app.model_type is None:
        return None
    learner = app.learner(signals)
    for trip in _training_trips(app):
        learner.add(trip)
    return learner.model()


def _team(app: App[Any]) -> tuple[list[App[Any]], dict[str, Any]]:
    """The app, after those that it reads, each with its model."""
    team = [other for other in load_apps() if other.name in (app.name, *app.reads)]
    return team, {own.name: _model(own.name, _signals(own, _test_trip())) for own in team}


def _as_json(app: App[Any], decisions: Sequence[Decision]) -> list[str]:
    """Only the app's own. Describing them is part of every check."""
    own = [decision for decision in decisions if decision["app"] == app.name]
    assert all(isinstance(app.describe(decision), str) for decision in own)
    if own:
        json.dumps(summary := app.summarize(own), allow_nan=False)
        assert isinstance(app.describe_summary(summary), str)
    return [json.dumps(decision, allow_nan=False) for decision in own]


def _decide(app: App[Any], blocks: Sequence[SignalBlock]) -> list[str]:
    (team, models), info = _team(app), _test_trip().info
    extractor, decider = TripExtractor(info, team), TripDecider(info, team, models)
    made = (on_model(decider.push(extractor.push(block))) for block in blocks)
    return _as_json(app, [decision for part in made for decision in part])


def _without(trip: Trip, absent: Collection[str]) -> Trip:
    origins = {name: o for name, o in trip.info.signals.items() if name not in absent}
    samples = {name: s for name, s in trip.signals.samples.items() if name not in absent}
    return Trip(replace(trip.info, signals=origins), replace(trip.signals, samples=samples))


def queries_of(app: App[Any]) -> list[Query]:
    """What the app asks of the core, when no answer ever comes."""
    (team, models), trip = _team(app), _test_trip()
    extractor, decider = TripExtractor(trip.info, team), TripDecider(trip.info, team, models)
    asked: list[Query] = []
    for block in trip.blocks(7):
        deciding = decider.push(extractor.push(block))
        try:
            queries = next(deciding)
            while True:
                asked += queries
                queries = deciding.send([None] * len(queries))
        except StopIteration as finished:
            _as_json(app, finished.value)
    return asked


def any_blocks_give_the_same_bytes(app: App[Any]) -> None:
    signals = _test_trip().signals
    whole = _decide(app, [signals])
    assert whole, "it decided nothing"
    anywhere = np.random.default_rng(0).integers(0, signals.until_us, 200).tolist()
    for cuts in (range(0, signals.until_us, MICROSECONDS // 10), anywhere):
        edges = sorted({0, *cuts, signals.until_us})
        cut = _decide(app, [signals.between(*pair) for pair in pairwise(edges)])
        assert cut == whole, "its decisions depend on how the trip is cut"


def it_never_looks_ahead(app: App[Any]) -> None:
    signals, other = _test_trip().signals, _drives()[2][0].signals
    past = signals.between(0, _MIDDLE_US)
    known = _decide(app, [past])
    for future in (signals, other):
        whole = join_blocks([past, future.between(_MIDDLE_US, signals.until_us)])
        assert _decide(app, [whole])[: len(known)] == known, "a later sample changed a decision"


def it_does_without_any_signal(app: App[Any]) -> None:
    """With no model, and with one that is fitted on the signals that are left."""
    optional = [name for name in app.signals if name not in app.required]
    for absent in ([name] for name in app.signals):
        _as_json(app, decide_trip(_without(_test_trip(), absent), [app], {}))
    for absent in (optional, optional[::2], list(app.signals)):
        trip = _without(_test_trip(), absent)
        lacking = app.lacks(trip.info.signals)
        model = None if lacking else _model(app.name, _signals(app, trip))
        decisions = _as_json(app, decide_trip(trip, [app], {app.name: model}))
        assert all(name in decisions[0] for name in lacking), "it does not say what it lacks"


def it_outlasts_signals_that_fail(app: App[Any]) -> None:
    """For 30 s they fall silent, or say that they are absent: each alone, and all at once."""
    trip, models = _test_trip(), {app.name: _team(app)[1][app.name]}
    for failing in (*([name] for name in app.signals), app.signals):
        silent, absent = dict(trip.signals.samples), dict(trip.signals.samples)
        for name in silent.keys() & failing:
            times_us, values = silent[name].times_us, silent[name].values
            works = np.abs(times_us - _MIDDLE_US) > 15 * MICROSECONDS
            silent[name] = Samples(times_us[works], values[works])
            absent[name] = Samples(times_us, np.where(works, values, np.float32("nan")))
        for samples in (silent, absent):
            failed = Trip(trip.info, replace(trip.signals, samples=samples))
            _as_json(app, decide_trip(failed, [app], models))


def it_can_join_a_trip_late(app: App[Any]) -> None:
    """As it must when its service restarts during a live trip."""
    signals = _test_trip().signals
    _decide(app, [signals.between(_MIDDLE_US, signals.until_us)])


def it_outlasts_a_silent_core(app: App[Any]) -> None:
    for _, inputs in queries_of(app):
        assert inputs.dtype == np.int16, "the core takes int16 inputs"


def its_model_ignores_the_order_of_trips(app: App[Any]) -> None:
    if app.model_type is None:
        return
    signals = _signals(app, _test_trip())
    learner = app.learner(signals)
    assert learner.model() is None, "it has a model before any trip"
    for trip in reversed(_training_trips(app)):
        learner.add(trip)
    same = encode(learner.model()) == encode(_model(app.name, signals))
    assert same, "its model depends on the order of the trips"


def its_model_survives_encoding(app: App[Any]) -> None:
    team, models = _team(app)
    if app.model_type is None or models[app.name] is None:
        return
    copy = decode(encode(models[app.name]), app.model_type)
    before, after = (
        decide_trip(_test_trip(), team, models | own) for own in ({}, {app.name: copy})
    )
    assert before == after, "a stored model decides otherwise"


CHECKS: tuple[Callable[[App[Any]], None], ...] = (
    any_blocks_give_the_same_bytes,
    it_never_looks_ahead,
    it_does_without_any_signal,
    it_outlasts_signals_that_fail,
    it_can_join_a_trip_late,
    it_outlasts_a_silent_core,
    its_model_ignores_the_order_of_trips,
    its_model_survives_encoding,
)


def check_app(name: str) -> None:
    """Run every check on an installed app. The first that fails raises."""
    for check in CHECKS:
        check(load_app(name))
