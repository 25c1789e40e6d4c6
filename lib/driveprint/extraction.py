"""From a trip's signals to each app's features."""

from collections.abc import Sequence
from typing import Any

import msgspec
from numpy.typing import NDArray

from driveprint.apps.base import App
from driveprint.recordings.trip import SignalBlock, TripInfo, ticks_between


class FeatureBlock(msgspec.Struct, frozen=True):
    """The features of one `SignalBlock`, for each app that has a tick in it."""

    start_us: int
    until_us: int
    features: dict[str, NDArray[Any]]

    def ticks(self, app: App[Any]) -> range:
        return ticks_between(self.start_us, self.until_us, app.rate_hz)


class TripExtractor:
    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]]) -> None:
        fed = (app for app in apps if not app.lacks(trip.signals))
        self._extractors = {app.name: app.extractor(trip) for app in fed}

    def push(self, block: SignalBlock) -> FeatureBlock:
        rows = ((name, extractor.push(block)) for name, extractor in self._extractors.items())
        features = {name: features for name, features in rows if len(features)}
        return FeatureBlock(block.start_us, block.until_us, features)
