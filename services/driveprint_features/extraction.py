"""One trip's features, block by block."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from driveprint.apps.base import App
from driveprint.apps.registry import load_apps
from driveprint.extraction import FeatureBlock, TripExtractor
from driveprint.recordings.trip import TripInfo, ticks_between
from driveprint_proto.blocks import PackedBlock, unpacked_as_one
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Signals


class _AtOneRate:
    """Holds blocks until one has a tick. Ten live blocks as one cost little more than one."""

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]], rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._extractor = TripExtractor(trip, [app for app in apps if app.rate_hz == rate_hz])
        self._held: list[PackedBlock] = []

    def push(self, block: PackedBlock) -> dict[str, NDArray[Any]]:
        self._held.append(block)
        if not ticks_between(block.start_us, block.until_us, self._rate_hz):
            return {}
        held, self._held = self._held, []
        return self._extractor.push(unpacked_as_one(held)).features


class Extraction:
    def __init__(self, bus: Bus, first: Signals) -> None:
        self._bus = bus
        info, apps = first.setup.info, load_apps(first.setup.plan.settings)
        self._rates = [_AtOneRate(info, apps, hz) for hz in {app.rate_hz for app in apps}]

    def push(self, signals: Signals) -> None:
        block = FeatureBlock(signals.block.start_us, signals.block.until_us, {})
        for rate in self._rates:
            block.features.update(rate.push(signals.block))
        self._bus.publish(
            Features(
                **signals.header(),
                packed_setup=signals.packed_setup,
                last=signals.last,
                sent_at=signals.sent_at,
                block=block,
            )
        )
