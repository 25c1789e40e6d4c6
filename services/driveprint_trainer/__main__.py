import resource

from driveprint.home import home_folder
from driveprint_proto.service import Service, service_options
from driveprint_trainer.requests import answer_requests
from driveprint_trainer.trainer import Trainer

# Converting an old store, or writing it anew after an erasure, holds up the loop and is no hang.
PATIENCE_S = 600


def main() -> None:
    # Each trip under way has a file open, and a fleet has more than the usual 1,024.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with Service(service_options("trainer").parse_args(), PATIENCE_S) as service:
        trainer = Trainer(service, home_folder())
        answer_requests(service, trainer)
        try:
            service.run(trainer.tick)
        finally:
            trainer.close()


if __name__ == "__main__":
    main()
