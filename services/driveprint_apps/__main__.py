from pathlib import Path
from typing import Any

from prometheus_client import Counter

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import DecisionLog
from driveprint.recent import Recent
from driveprint_apps.deciding import TripInProgress
from driveprint_proto.messages import Decisions, Features, Forget
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.service import Service, service_options

MODELS_IN_MEMORY = 64
DECISIONS = Counter("driveprint_decisions", "Decisions made.")


class Apps:
    def __init__(self, service: Service, log_path: Path | None) -> None:
        self._service = service
        self._log_path = log_path
        self._log: DecisionLog | None = None
        self._models = Recent[Any](MODELS_IN_MEMORY)
        self.trips = PerTrip(service, Features, self._start, abandon=TripInProgress.stop)
        service.on(Forget, self._forget)

    def _start(self, _: Features) -> TripInProgress:
        return TripInProgress(self._service, self._models, self._publish, self.trips.report_fault)

    def _publish(self, features: Features, decisions: list[Decision]) -> None:
        # The file is written here, before the acknowledgement, so that no failure can lose a line.
        if self._log_path:
            self._log = self._log or self._open_log(self._log_path)
            self._log.write(decisions)
        DECISIONS.inc(len(decisions))
        self._service.publish(
            Decisions(**features.envelope(), decisions=decisions, last=features.last)
        )

    def _open_log(self, path: Path) -> DecisionLog:
        begun = self._service.address.folder / "decisions-begun"
        log = DecisionLog(path, resume=begun.exists())
        begun.touch()
        return log

    def _forget(self, _: Forget) -> None:
        self._models.clear()
        self.trips.abandon_all()


def main() -> None:
    parser = service_options("apps")
    parser.add_argument("--decisions", type=Path)
    options = parser.parse_args()
    with Service(options) as service:
        load_apps()
        service.run(Apps(service, options.decisions).trips.expire)


if __name__ == "__main__":
    main()
