import numpy as np
import pytest

from driveprint.errors import ProfileError
from driveprint.recordings.reading import read_trips
from driveprint.recordings.recording import Origin, Recording
from driveprint.recordings.segmenting import driving_seconds, trips_of
from driveprint.recordings.transport_mode import withhold_other_travel
from driveprint.recordings.trip import SignalBlock, digest
from driveprint.store.enrolment import learnable

# Speed, the amplitude of steps, and the noise of the vertical acceleration and of the yaw rate.
TRAVEL = {
    "motorway": (30, 0, 0.3, 0.015),
    "jam": (2, 0, 0.2, 0.01),
    "walk": (1.3, 1.5, 0.3, 0.2),
    "train": (35, 0, 0.1, 0.003),
}


@pytest.fixture
def journey(samples):
    def journey(*legs, only=None, **others):
        random = np.random.default_rng(0)
        speed, steps, shaking, wander = np.vstack([[TRAVEL[k]] * (s * 20) for k, s in legs]).T
        t = np.arange(len(speed)) / 20
        signals = {
            "speed": samples(t[::20], speed[::20]),
            "gps_speed": samples(t[::20], speed[::20]),
            "acceleration_z": samples(t, steps * np.sin(12 * t) + random.normal(0, shaking)),
            "yaw_rate": samples(t, random.normal(0, wander)),
            **{name: samples(t, values(t)) for name, values in others.items()},
        }
        signals = {name: signals[name] for name in only or signals}
        return Recording("phone", "csv", signals, dict.fromkeys(signals, Origin("", 1)))

    return journey


@pytest.mark.parametrize(
    ("leg", "only", "verdict", "within_s"),
    [
        ("walk", None, "a walk", 10),
        ("walk", ("speed", "gps_speed"), "a walk", 130),
        ("train", None, "a train ride", 40),
    ],
)
def test_other_travel_is_withheld_and_not_enrolled(journey, leg, only, verdict, within_s):
    (trip,) = trips_of([journey((leg, 400), only=only)])
    assert trip.info.not_a_car == verdict
    assert driving_seconds(trip.signals) < within_s
    assert all(np.isnan(part.values[-100:]).all() for part in trip.signals.samples.values())
    with pytest.raises(ProfileError, match=f"looks like {verdict}"):
        learnable([trip])


def test_a_drive_with_a_jam_is_left_whole(journey):
    recording = journey(("motorway", 200), ("jam", 100), ("motorway", 100))
    (trip,) = trips_of([recording])
    assert (trip.info.not_a_car, trip.info.id) == (None, digest(recording.samples))


def test_the_walk_to_the_car_costs_only_the_walk(journey):
    (trip,) = trips_of([journey(("walk", 300), ("motorway", 200))])
    assert trip.info.not_a_car is None
    assert driving_seconds(trip.signals) == pytest.approx(205, abs=5)


def test_a_cars_own_signals_prove_a_car(journey):
    (trip,) = trips_of([journey(("train", 200), engine_speed=lambda t: 200 + np.sin(t))])
    assert driving_seconds(trip.signals) > 199


@pytest.mark.parametrize("until_s", [5, 33, 120, 215])
def test_a_verdict_never_depends_on_what_comes_later(journey, until_s):
    whole = SignalBlock(
        0, 300_000_000, journey(("train", 100), ("walk", 100), ("motorway", 100)).samples
    )
    early, _ = withhold_other_travel(whole.between(0, until_s * 10**6))
    later, _ = withhold_other_travel(whole)
    assert digest(early.samples) == digest(later.between(0, until_s * 10**6).samples)


@pytest.mark.slow
def test_no_real_car_trip_is_taken_for_other_travel_by_its_phone_alone(real_data):
    names = ("speed", "gps_speed", "acceleration_z", "yaw_rate")
    for trip in read_trips(real_data.glob("uah/D*/*")):
        phone = SignalBlock(0, trip.signals.until_us, {n: trip.signals.samples[n] for n in names})
        assert withhold_other_travel(phone)[0] is phone, trip.info.recording
