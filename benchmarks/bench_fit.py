"""What one vehicle's models cost to fit from their summaries, and how large they are."""

from collections.abc import Iterator, Sequence
from typing import Any

from threadpoolctl import threadpool_limits
from timing import Figure, seconds

from driveprint.apps.base import App, ConfirmedTrip
from driveprint.apps.identity import Identity
from driveprint.apps.registry import load_apps
from driveprint.codec import encode
from driveprint.pipeline import confirmed, fit_model
from driveprint.recordings.datasets import driven_by
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.trip import Trip
from driveprint.virtual_car.offline import play, play_scenario
from driveprint.virtual_car.scenario import load_scenario

_MINUTES = (3, 10, 30)
"""Trips of the first length are too short to hold out, so they take one fit rather than three."""


def measure() -> Iterator[Figure]:
    scenario = load_scenario()
    story = [own for own in play_scenario(scenario) if own.drive.info.driver or own.drive.labels]
    pair = [name for name in scenario.drivers if name not in scenario.strangers][:2]
    hours = [
        driven_by(play(scenario.free_drive(number, name)).trip, name)
        for number, name in enumerate(2 * pair)
    ]
    with threadpool_limits(1):
        for app in (app for app in load_apps(scenario.settings) if app.model_type):
            trips = [confirmed(app, own.trip, own.drive.labels) for own in story]
            yield from _cost(app, trips, f"the story's {len(trips)} confirmed trips")
        for minutes in _MINUTES:
            cut = (Trip(t.info, t.signals.between(0, minutes * 60 * MICROSECONDS)) for t in hours)
            trips = [confirmed(Identity(), trip) for trip in cut]
            yield from _cost(Identity(), trips, f"two drivers with two trips of {minutes} min each")


def _cost(app: App[Any], trips: Sequence[ConfirmedTrip[Any]], taught_by: str) -> Iterator[Figure]:
    """A trip keeps its summary, so only the first fit makes it."""
    model, work = fit_model(app, trips, trips[0].info), f"The {app.name} model of {taught_by}"
    assert model is not None, work
    yield Figure(f"{work}: fit", seconds(lambda: fit_model(app, trips, trips[0].info), 0.2), "s")
    yield Figure(f"{work}: size", len(encode(model)) / 1000, "kB")
