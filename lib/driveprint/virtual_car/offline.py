"""The virtual car without the services: the same closed loop, in one process."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from driveprint.api.settings import change_settings
from driveprint.apps.base import App, Decision
from driveprint.pipeline import TripDecider, TripExtractor, on_model
from driveprint.recordings.can.frames import CanFrames
from driveprint.recordings.trip import VIRTUAL_VEHICLE, Trip, join_blocks
from driveprint.store.store import Store
from driveprint.training.models import Training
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
    """Each drive in turn, with what the earlier ones taught. Nobody's profiles are touched."""
    with TemporaryDirectory() as home, Store(Path(home)) as store:
        training = Training(store)
        for app, settings in scenario.settings.items():
            change_settings(store, VIRTUAL_VEHICLE, app, settings)
        for drive in scenario.drives():
            played = play(drive, *training.prepare(drive.info))
            stored = store.add(played.trip)
            store.set_driver(stored, drive.info.driver)
            store.set_labels(stored, "state", drive.labels)
            yield played
