from pathlib import Path

from driveprint.api.watching import FolderWatcher
from driveprint.home import home_folder
from driveprint.recordings.trip import DEFAULT_VEHICLE
from driveprint_proto.service import Service, service_options
from driveprint_trainer.requests import answer_requests
from driveprint_trainer.trainer import Trainer
from driveprint_trainer.watch import Watch

# Converting an old store, or writing it anew after an erasure, holds up the loop and is no hang.
PATIENCE_S = 600


def main() -> None:
    parser = service_options("trainer")
    parser.add_argument("--watch", type=Path, help="add this folder's recordings to the journal")
    parser.add_argument("--vehicle", default=DEFAULT_VEHICLE, help="of those recordings")
    parser.add_argument("--dbc", type=Path)
    parser.add_argument("--mapping", type=Path)
    options = parser.parse_args()
    with Service(options, PATIENCE_S) as service:
        trainer = Trainer(service, home_folder())
        answer_requests(service, trainer)
        parts: list[Trainer | Watch] = [trainer]
        if options.watch:
            watcher = FolderWatcher(options.watch, options.vehicle, options.dbc, options.mapping)
            parts.append(Watch(service, home_folder(), watcher, trainer.events))

        def tick() -> None:
            for part in parts:
                part.tick()

        try:
            service.run(tick)
        finally:
            for part in parts:
                part.close()


if __name__ == "__main__":
    main()
