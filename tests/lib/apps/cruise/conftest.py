import numpy as np
import pytest

from driveprint.apps.cruise import Cruise
from driveprint.apps.cruise.learner import fit_driver
from driveprint.pipeline import whole_frame
from driveprint.recordings.recording import Origin, Samples
from driveprint.recordings.trip import SignalBlock, Trip, TripInfo


def _following(seconds=120, time_gap_s=1.4, driver="Ada", **changes):
    """Behind a leader whose speed swells, at 10 Hz. A signal of None is left out; inf is silent."""
    t = np.arange(seconds * 10) / 10
    speed = 20 + np.sin(t / 5)
    closing_speed = -time_gap_s * np.cos(t / 5) / 5
    signals = {"speed": speed, "gap": time_gap_s * speed, "closing_speed": closing_speed}
    for name, change in changes.items():
        signals[name] = change and change(t, signals.get(name))
    times_us = np.arange(len(t)) * 100_000
    samples = {
        name: Samples(times_us[values != np.inf], values[values != np.inf].astype(np.float32))
        for name, values in signals.items()
        if values is not None
    }
    origins = {name: Origin(name, 10) for name in samples}
    info = TripInfo(f"{driver}{time_gap_s}", "car", origins, driver=driver)
    return Trip(info, SignalBlock(0, seconds * 1_000_000, samples))


@pytest.fixture(scope="session")
def following():
    return _following


@pytest.fixture(scope="session")
def stored_model():
    """One driver's network from one trip, whatever the state app would say of it."""

    def fit(trip):
        return fit_driver([Cruise().training_summary(trip.info, (), whole_frame(Cruise(), trip))])

    return fit
