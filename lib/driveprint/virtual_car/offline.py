"""The virtual car without the services: the same closed loop, in one process."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from driveprint.apps.base import App, ConfirmedTrip, Decision
from driveprint.apps.registry import load_apps
from driveprint.extraction import TripExtractor
from driveprint.pipeline import TripDecider, confirmed, fit_model, on_model
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.trip import Trip, join_blocks
from driveprint.virtual_car.drive import Drive
from driveprint.virtual_car.scenario import Scenario


class Played(NamedTuple):
    drive: Drive
    trip: Trip
    decisions: list[Decision]
    frames: list[CanFrames]


def play(
    drive: Drive,
    apps: Sequence[App[Any]] = (),
    models: Mapping[str, Any] | None = None,
    block_s: float = 512,
) -> Played:
    """Drive to the end. Without the apps, the driver does everything."""
    extractor = TripExtractor(drive.info, apps)
    decider = TripDecider(drive.info, apps, models or {})
    blocks, decisions, frames = [], [], []
    while not drive.ended:
        blocks.append(drive.advance(block_s))
        drive.hear(made := on_model(decider.push(extractor.push(blocks[-1]))))
        decisions += made
        frames += [drive.frames] if drive.frames else []
    return Played(drive, Trip(drive.info, join_blocks(blocks)), decisions, frames)


def play_scenario(scenario: Scenario) -> Iterator[Played]:
    """Play each drive in turn, with models fitted on the enrolment drives before it.

    The models stay in memory, so no store is read or written.

    >>> from driveprint.virtual_car.scenario import SHORT_SCENARIO, load_scenario
    >>> first = next(play_scenario(load_scenario(SHORT_SCENARIO)))
    >>> first.trip.info.vehicle
    'virtual-car'
    """
    apps = load_apps(scenario.settings)
    learning = [app for app in apps if app.model_type]
    history: dict[str, list[ConfirmedTrip[Any]]] = {app.name: [] for app in learning}
    for drive in scenario.drives():
        models = {
            app.name: fit_model(app, history[app.name], drive.info)
            for app in learning
            if not app.lacks(drive.info.signals) and any(map(app.learns_from, history[app.name]))
        }
        played = play(drive, apps, models)
        if drive.info.driver or drive.labels:
            for app in learning:
                history[app.name].append(confirmed(app, played.trip, drive.labels))
        yield played
