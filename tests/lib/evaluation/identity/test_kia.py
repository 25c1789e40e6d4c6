"""What the docs claim on real trips, with some room for other machines' rounding."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as changed

import driveprint
from driveprint.evaluation.identity.impostors import evaluate_impostor
from driveprint.evaluation.identity.naming import evaluate_identity
from driveprint.evaluation.splits import with_shuffled_drivers
from driveprint.recordings.datasets import load_dataset
from driveprint.recordings.recording import Origin, Samples

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def kia(real_data):
    return load_dataset(real_data / "kia")


def accuracy(found):
    return {(r.drivers, r.length_s): r.value for r in found.accuracy if not r.others_learned}


def test_drivers_are_named_on_unseen_trips(kia):
    found = evaluate_identity(kia, sizes=[2], with_baselines=False)
    assert accuracy(found)[10, 128] > 0.65
    assert accuracy(found)[10, 600] > 0.9
    assert accuracy(found)[2, 600] > 0.95
    for own in found.outcomes.values():
        assert own.named.value > 0.7
        assert own.named_wrongly.value <= 0.02
        assert own.called_unknown.value <= 0.06
    assert all(point.right > point.confidence - 0.05 for point in found.calibration)


def test_impostors_are_caught_and_owners_left_in_peace(kia):
    found = evaluate_impostor(kia, with_baselines=False)
    rates = {(r.owners, r.reference, r.length_s): r.equal_error_rate for r in found.trade_offs}
    assert rates[1, True, 600] < 0.12
    assert rates[3, True, 600] < 0.2
    assert rates[1, False, 600] < 0.23
    for row in found.defaults:
        assert row.owner_trips.called_unknown.value <= 0.1
        assert row.impostor_trips.caught.value > (0.75 if row.owners == 1 else 0.45)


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
