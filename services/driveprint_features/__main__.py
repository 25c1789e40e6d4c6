from driveprint.apps.registry import load_apps
from driveprint.pipeline import TripExtractor
from driveprint_proto.bus import Bus
from driveprint_proto.messages import Features, Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.service import Service, service_options


class Extraction:
    def __init__(self, bus: Bus, first: Signals) -> None:
        self._bus = bus
        self._extractor = TripExtractor(first.setup.info, load_apps(first.setup.plan.settings))

    def push(self, signals: Signals) -> None:
        block = self._extractor.push(signals.block.unpacked())
        self._bus.publish(
            Features(
                **signals.envelope(),
                setup=signals.setup,
                last=signals.last,
                sent_at=signals.sent_at,
                block=block,
            )
        )


def main() -> None:
    with Service(service_options("features").parse_args()) as service:
        load_apps()
        trips = PerTrip(
            service, Signals, lambda first: Extraction(service, first), sharded="features"
        )
        service.run(trips.expire)


if __name__ == "__main__":
    main()
