"""What every app must do, as checks that any app's tests can run on drives of the virtual car."""

import dataclasses
import json
from collections.abc import Callable, Collection, Sequence
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from driveprint.apps.base import App, ConfirmedTrip, Decision, Label, Query
from driveprint.apps.batched_decider import run_alone
from driveprint.apps.registry import load_app, load_apps
from driveprint.codec import decode, encode
from driveprint.extraction import TripExtractor
from driveprint.pipeline import TripDecider, confirmed, decide_trip, fit_model, on_model
from driveprint.recordings.recording import MICROSECONDS, Samples
from driveprint.recordings.trip import SignalBlock, Trip, join_blocks
from driveprint.signals import CATALOGUE, plug_in_signals
from driveprint.virtual_car.drive_plan import DrivePlan, Event
from driveprint.virtual_car.offline import play
from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario

_TEST_S = 150
_LAPS = (1, 1, 10)
_MIDDLE_US = 100_050_000


@cache
def _drives() -> list[tuple[Trip, tuple[Label, ...]]]:
    """Two confirmed trips for each of two drivers, then the trip to decide on."""
    scenario = load_scenario(SHORT_SCENARIO)
    moods = Event(300, "drowsy"), Event(390, "aggressive")
    plans = [
        DrivePlan(driver, 480, enroll=True, label=True, traffic="heavy", events=events)
        for driver in scenario.drivers
        for events in ((), moods)
    ]
    trouble = Event(70, "lead_brakes"), Event(110, "radar_dropout"), Event(130, "cut_in")
    plans.append(replace(plans[0], duration_s=_TEST_S, events=trouble))
    drives = replace(scenario, plans=tuple(plans)).drives()
    return [(_with_every_signal(play(drive).trip), drive.labels) for drive in drives]


def _with_every_signal(trip: Trip) -> Trip:
    """A signal that the virtual car lacks, such as a plug-in's, is made up to follow the pedal."""
    origins, samples = dict(trip.info.signals), dict(trip.signals.samples)
    pedal = samples["pedal"]
    origins["gps_speed"], samples["gps_speed"] = origins["speed"], samples["speed"]
    for name, signal in (CATALOGUE | plug_in_signals()).items():
        if name in origins:
            continue
        low = max(signal.low, 0) if signal.high > 0 else signal.low
        values = low + (signal.high - low) * (0.05 + 0.9 * pedal.values)
        origins[name] = replace(origins["pedal"], declared=plug_in_signals().get(name))
        samples[name] = Samples(pedal.times_us, values.astype(np.float32))
    return Trip(replace(trip.info, signals=origins), replace(trip.signals, samples=samples))


def _test_trip() -> Trip:
    return _drives()[-1][0]


def _repeated(trip: Trip, times: int, number: int) -> Trip:
    """Another trip, in which the same driving comes several times, less its first minutes."""
    start_us = number * 20 * MICROSECONDS
    part, length_us = (
        trip.signals.between(start_us, trip.signals.until_us),
        trip.signals.until_us - start_us,
    )
    laps = (
        SignalBlock(
            at, at + length_us, {n: s.shifted(at - start_us) for n, s in part.samples.items()}
        )
        for at in range(0, times * length_us, length_us)
    )
    return Trip(replace(trip.info, id=f"{trip.info.id}-{number}"), join_blocks(laps))


@cache
def _confirmed_trips(kind: type[App[Any]], *, many: bool = False) -> list[ConfirmedTrip[Any]]:
    """With `many`, each driver also has short trips and one of more than an hour.

    Only those show up a learner that takes its scale from its first rows, or keeps only so many.
    """
    app, drives = kind(), _drives()[:-1]
    if many:
        trips = (_repeated(t, laps, n) for t, _ in drives[::2] for n, laps in enumerate(_LAPS, 1))
        drives = [(trip, (Label("state", 0, trip.duration_s, "normal"),)) for trip in trips]
    own = [confirmed(app, trip, labels) for trip, labels in drives]
    return (_confirmed_trips(kind) if many else []) + [t for t in own if app.learns_from(t)]


@cache
def _model(kind: type[App[Any]], absent: tuple[str, ...] = ()) -> Any:
    """The model for the test trip, when that lacks the `absent` signals."""
    app, trip = kind(), _without(_test_trip(), absent)
    if app.model_type is None or app.lacks(trip.info.signals):
        return None
    return fit_model(app, _confirmed_trips(kind), trip.info)


def _team(app: App[Any]) -> tuple[list[App[Any]], dict[str, Any]]:
    """The app, after those that it reads, each with its model."""
    team = [*(other for other in load_apps() if other.name in app.reads), app]
    return team, {own.name: _model(type(own)) for own in team}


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
        _as_json(app, run_alone(decider.push(extractor.push(block)), asked.append))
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
        lacking, model = app.lacks(trip.info.signals), _model(type(app), tuple(absent))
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


def it_learns_a_model(app: App[Any]) -> None:
    """Without one, the other checks would pass without having tried it."""
    if app.model_type is not None:
        signals = app.choose_signals(_test_trip().info, _confirmed_trips(type(app)))
        assert app.learner(signals).model() is None, "it has a model before any trip"
        many = _confirmed_trips(type(app), many=True)
        learned = _model(type(app)) is not None or fit_model(app, many, _test_trip().info)
        assert learned, "it learns no model from three hours of two drivers' confirmed trips"


def its_model_ignores_the_order_of_trips(app: App[Any]) -> None:
    if app.model_type is None:
        return
    trips = _confirmed_trips(type(app), many=True)
    shuffled = [trips[place] for place in np.random.default_rng(0).permutation(len(trips))]
    by_length = sorted(trips, key=lambda trip: -trip.driving_s)
    orders = trips, trips[::-1], by_length, shuffled
    models = {encode(fit_model(app, order, _test_trip().info)) for order in orders}
    assert len(models) == 1, "its model depends on the order of the trips; see `newest_first`"


def its_summaries_survive_encoding(app: App[Any]) -> None:
    """A stored summary comes back as `summary_type`, with arrays that cannot be written to."""
    if app.model_type is None:
        return
    stored = [
        dataclasses.replace(t, load_summary=partial(decode, encode(t.summary), app.summary_type))
        for t in _confirmed_trips(type(app))
    ]
    same = encode(fit_model(app, stored, _test_trip().info)) == encode(_model(type(app)))
    assert same, "stored summaries give another model"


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
    it_learns_a_model,
    its_model_ignores_the_order_of_trips,
    its_summaries_survive_encoding,
    its_model_survives_encoding,
)


def check_app(app: str | type[App[Any]]) -> None:
    """Run every check on an app. The first that fails raises, and says which promise is broken.

    Args:
        app: The name of an installed app, or an `App` class, which need not be installed.

    Examples:
        >>> driveprint.check_app("comfort")
    """
    for check in CHECKS:
        check(load_app(app) if isinstance(app, str) else app())
