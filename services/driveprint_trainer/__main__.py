from driveprint.home import home_folder
from driveprint_proto.service import Service, service_options
from driveprint_trainer.trainer import Trainer

# Fitting a large store afresh holds up the loop, and is no hang.
PATIENCE_S = 600


def main() -> None:
    with Service(service_options("trainer").parse_args(), PATIENCE_S) as service:
        service.run(Trainer(service, home_folder()).tidy)


if __name__ == "__main__":
    main()
