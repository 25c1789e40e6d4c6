from driveprint.apps.registry import load_apps
from driveprint_features.extraction import Extraction
from driveprint_proto.messages import Signals
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.service import Service, service_options


def main() -> None:
    with Service(service_options("features").parse_args()) as service:
        load_apps()
        trips = PerTrip(
            service, Signals, lambda first: Extraction(service, first), sharded="features"
        )
        service.run(trips.expire)


if __name__ == "__main__":
    main()
