from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest

from driveprint.apps.identity import Identity
from driveprint.pipeline import confirmed, decide_trip, fit_model

# The pedal's gain, how far and how quickly it is pumped (in s), and the seconds that a stop takes.
HABITS = {
    "Ada": (0.6, 0.01, 11, 14),
    "Ben": (1.3, 0.04, 7, 6),
    "Cleo": (0.9, 0.07, 3.3, 10),
    "Dov": (1.7, 0.005, 5, 9),
    "Rex": (0.5, 0.16, 5, 4),
}


def town_driving(person, seed, seconds=700, top_speed=16):
    """Made-up signals at 10 Hz, from one short stop to the next. They begin and end at rest."""
    gain, pumping, period_s, braking_s = HABITS[person]
    random = np.random.default_rng([seed, *person.encode()])
    legs = []
    while sum(map(len, legs)) < 10 * seconds:
        t = np.arange(0, random.uniform(50, 90), 0.1)
        pace = random.uniform(0.6, 1) * top_speed + np.sin(t / random.uniform(2, 4))
        legs += [pace * np.tanh(gain * t / 8) * ((t[-1] - t) / braking_s).clip(0, 1), np.zeros(50)]
    speed = np.concatenate(legs)
    t, noise = np.arange(len(speed)) / 10, random.normal(size=(3, len(speed)))
    acceleration, brake = np.gradient(speed, t), np.gradient(speed, t) < -0.6
    pumped = pumping * np.sin(2 * np.pi * t / period_s + random.uniform(0, 6)) + 0.01 * noise[0]
    pedal = (0.08 * gain + 0.1 * acceleration + 0.005 * speed + pumped).clip(0, 1)
    pedal = np.where(brake | (speed == 0), 0, pedal)
    return {
        "speed": speed,
        "pedal": pedal,
        "brake": brake * 1.0,
        "engine_speed": 80 + 6 * speed + 200 * pedal + noise[1],
        "acceleration_x": acceleration + 0.05 * noise[2],
    }


def joined(*stretches):
    return {name: np.concatenate([part[name] for part in stretches]) for name in stretches[0]}


def standing(seconds, like):
    return {name: np.full(10 * seconds, values[-1]) for name, values in like.items()}


def fitted(trips, reference=(), for_trip=None, **settings):
    """`reference` pairs a person with a trip that names no driver."""
    app = Identity({"neurons": 256, **settings})
    taught = [confirmed(app, trip) for trip in trips]
    taught += [confirmed(app, trip, reference=person) for person, trip in reference]
    return fit_model(app, taught, (for_trip or taught[0]).info)


def decided(trip, model, **settings):
    return decide_trip(trip, [Identity(settings)], {"identity": model})


@pytest.fixture(scope="session")
def town(moody):
    """Made-up drivers in a made-up town, and shortcuts to learn and recognise them."""

    def trip(person, seed, *, enrolled=False, **how):
        return moody.trip(town_driving(person, seed, **how), driver=person if enrolled else None)

    @cache
    def model(*people, trips=2):
        return fitted([trip(name, seed, enrolled=True) for name in people for seed in range(trips)])

    return SimpleNamespace(
        signals=town_driving,
        trip_of=moody.trip,
        trip=trip,
        model=model,
        joined=joined,
        standing=standing,
        fitted=fitted,
        decided=decided,
        judged=lambda trip, enrolled: decided(trip, fitted(enrolled, for_trip=trip), armed=True),
    )
