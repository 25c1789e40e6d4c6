from driveprint.apps.registry import load_apps
from driveprint_features.extraction import Extraction
from driveprint_proto.service import Service, service_options


def main() -> None:
    with Service(service_options("features").parse_args()) as service:
        load_apps()
        service.run(Extraction(service).trips.expire)


if __name__ == "__main__":
    main()
