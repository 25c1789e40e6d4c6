"""The figures of docs/identity.md, each held to two points."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace as changed
from scipy.spatial.transform import Rotation

import driveprint
from driveprint.apps.identity import Identity
from driveprint.evaluation.identity import baselines
from driveprint.evaluation.identity.history import evaluate_history
from driveprint.evaluation.identity.impostors import evaluate_impostor
from driveprint.evaluation.identity.naming import evaluate_identity
from driveprint.evaluation.splits import with_shuffled_drivers
from driveprint.pipeline import confirmed, decide_trip, fit_model
from driveprint.recordings.datasets import driven_by, load_dataset
from driveprint.recordings.recording import Origin, Samples

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]

KIA, COLT, DCRNN, TEHRAN = "kia", "drivers/colt", "drivers/dcrnn", "drivers/tehran"


def near(percent):
    return pytest.approx(percent, abs=2)


@pytest.fixture(scope="module")
def loaded(real_data):
    return cache(lambda name: load_dataset(real_data / name, sole_driver="owner"))


@pytest.fixture(scope="module")
def kia(loaded):
    return loaded(KIA)


@pytest.fixture
def best_baselines(monkeypatch):
    chosen = {name: baselines.baselines()[name] for name in ("logistic", "ridge")}
    monkeypatch.setattr(baselines, "baselines", lambda: chosen)


def accuracy(found, method="driveprint"):
    own = (row for row in found.accuracy if row.method == method and not row.others_learned)
    return {(row.drivers, row.length_s): row.value for row in own}


@pytest.mark.parametrize(
    ("name", "published"),
    [
        (KIA, [67.5, 94.8, 54.0, 80.5, 50.6, 75.1]),
        (COLT, [85.8, 95.6, 81.0, 92.0, 71.5, 73.3]),
        (DCRNN, [86.7, 97.1, 80.0, 93.5, 79.8, 94.8]),
        (TEHRAN, [51.1, 69.9, 49.6, 64.1, 50.5, 63.7]),
    ],
)
def test_all_drivers_are_named_as_published(loaded, best_baselines, name, published):
    found = evaluate_identity(loaded(name), sizes=[])
    measured = [
        100 * accuracy(found, method)[len(found.trips), length_s]
        for method in ("driveprint", "logistic", "ridge")
        for length_s in (128, 600)
    ]
    assert measured == near(published)


@pytest.mark.parametrize(
    ("name", "likely_s", "known_s", "published"),
    [
        (KIA, 127, 383, [89.9, 4.6, 89.9, 0.4, 0, 91, 98]),
        (COLT, 82, 247, [91.9, 0, 96.7, 0, 0, 99, 100]),
        (DCRNN, 60, 157, [91.4, 0, 95.4, 0, 0, 91, 99]),
        (TEHRAN, 272, 321, [81.8, 2.5, 61.7, 1, 3.7, 90, 99]),
    ],
)
def test_pairs_are_named_as_published(loaded, name, likely_s, known_s, published):
    found = evaluate_identity(loaded(name), sizes=[2], with_baselines=False)
    own = found.outcomes[2]
    rates = (own.first_likely_wrong, own.named, own.named_wrongly, own.called_unknown)
    calibration = [point.right for point in found.calibration if 0.7 <= point.confidence < 0.99]
    measured = [accuracy(found)[2, 128], *(rate.value for rate in rates), *calibration]
    assert [100 * share for share in measured] == near(published)
    assert [own.median_s_to_likely, own.median_s_to_name] == pytest.approx([likely_s, known_s], 0.1)
    assert all(point.right > point.confidence - 0.1 for point in found.calibration)


def test_impostors_are_caught_as_published(kia):
    found = evaluate_impostor(kia, with_baselines=False)
    rates = {(r.owners, r.reference, r.length_s): r.equal_error_rate for r in found.trade_offs}
    published = {
        (1, True): [7.4, 0, 95.9, 1],
        (1, False): [16.7, 2.9, 83.7, 4.2],
        (3, True): [15.7, 0, 65, 7],
        (3, False): [19.6, 0, 55.6, 10.9],
    }
    for row in found.defaults:
        kind, others = (row.owners, row.reference), row.impostor_trips
        outcomes = (row.owner_trips.called_unknown, others.caught, others.named)
        measured = [rates[*kind, 600], *(rate.value for rate in outcomes)]
        assert [100 * share for share in measured] == near(published.pop(kind))
    assert not published


def test_owners_are_left_in_peace_over_months(loaded):
    histories = ("owners/kit", "owners/etios", *(f"drivers/elastic/P{k}" for k in (1, 3, 4)))
    found = [evaluate_history(loaded(name)) for name in histories]
    trips = sum(own.alarms.of for own in found)
    counts = np.sum([(f.alarms.count, f.unwatched.count, f.named.count) for f in found], axis=0)
    assert list(100 * counts / trips) == near([1.9, 0, 81.5])
    assert counts[0] <= 0.03 * trips
    assert all(own.alarms.value <= own.promised.false_alarm_bound for own in found)


def test_turning_the_phone_between_trips_changes_nothing(loaded, real_data, tmp_path):
    random = np.random.default_rng(0)
    for log in sorted((real_data / TEHRAN).glob("*/*.csv")):
        table, turn = pl.read_csv(log, infer_schema_length=None), Rotation.random(None, random)
        for sensor in ("accelerometer", "gyroscope"):
            axes = [column for column in table.columns if column.startswith(sensor)]
            turned = table[axes].to_numpy() @ turn.as_matrix()
            table = table.with_columns(map(pl.Series, axes, turned.T))
        (folder := tmp_path / "turned" / log.parent.name).mkdir(parents=True, exist_ok=True)
        table.write_csv(folder / log.name)
    before, after = (
        100 * accuracy(evaluate_identity(own, sizes=[], with_baselines=False))[10, 128]
        for own in (loaded(TEHRAN), load_dataset(tmp_path / "turned"))
    )
    assert after == near(before)


def test_a_slower_logger_raises_no_alarm_and_still_catches_strangers(kia):
    def every_other_second(trip):
        own = trip.signals.samples.items()
        samples = {name: Samples(s.times_us[::2].copy(), s.values[::2].copy()) for name, s in own}
        info = changed(trip.info, signals={name: Origin(name, 0.5) for name in samples})
        return driven_by(
            replace(trip, info=info, signals=changed(trip.signals, samples=samples)), None
        )

    app, alarms = Identity({"armed": True}), {True: [], False: []}
    for owner, own in kia.drivers.items():
        enrolled = [confirmed(app, trip) for trip in own[:2]]
        for name in (owner, *"ACEG".replace(owner, "")):
            trip = every_other_second(kia.drivers[name][2])
            decisions = decide_trip(trip, [app], {app.name: fit_model(app, enrolled, trip.info)})
            alarms[name == owner].append(app.summarize(decisions)["alarm"])
    assert sum(alarms[True]) <= 1
    assert np.mean(alarms[False]) > 0.4


def test_shuffled_drivers_bring_the_score_down_to_chance(kia):
    runs = (
        evaluate_identity(with_shuffled_drivers(kia, seed), sizes=[], with_baselines=False)
        for seed in (0, 1)
    )
    assert np.mean([accuracy(found)[10, 128] for found in runs]) == pytest.approx(0.1, abs=0.05)


def in_another_car(trip):
    """At 10 Hz, with no brake or acceleration, and with a pedal that rests at 14%."""
    old = trip.signals.samples
    times_us = np.arange(0, trip.signals.until_us, 100_000)
    kept = {"speed": "speed", "engine_speed": "engine_speed", "pedal": "throttle"}
    values = {
        name: np.interp(times_us + 300_000, old[source].times_us, old[source].values)
        for name, source in kept.items()
    }
    values["pedal"] = 0.14 + 0.8 * (values["pedal"] - 0.07).clip(0)
    samples = {name: Samples(times_us, own.astype(np.float32)) for name, own in values.items()}
    info = changed(trip.info, signals={name: Origin(name, 10) for name in kept})
    return replace(trip, info=info, signals=changed(trip.signals, samples=samples))


def test_the_same_defaults_work_with_other_signals_and_rates(kia):
    other = replace(kia, trips=list(map(in_another_car, kia.trips)))
    found = evaluate_identity(other, sizes=[], with_baselines=False)
    assert accuracy(found)[10, 600] > 0.7
    assert found.outcomes[10].named.value >= 0.5
    assert found.outcomes[10].named_wrongly.value <= 0.1
    assert found.outcomes[10].called_unknown.value <= 0.1


def test_two_enrolled_trips_each_name_the_drivers_of_the_third(real_data):
    folders = sorted((real_data / "kia").iterdir())
    for own in folders:
        driveprint.enroll(own.name, own / "trip1.csv", own / "trip2.csv")
    said = {own.name: driveprint.analyze(own / "trip3.csv").identity for own in folders}
    assert sum(found["driver"] == name for name, found in said.items()) >= 8
    assert all(found["driver"] in (name, None) for name, found in said.items())
