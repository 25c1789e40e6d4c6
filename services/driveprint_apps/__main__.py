import logging
from pathlib import Path

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import DECISIONS, DecisionLog
from driveprint.errors import OutputError
from driveprint.outputs import Output
from driveprint_apps.cores import Cores
from driveprint_apps.event_sender import EventSender
from driveprint_apps.metrics import DECIDED
from driveprint_apps.models import Models
from driveprint_apps.scheduler import Scheduler
from driveprint_apps.trip_in_progress import Context, TripInProgress
from driveprint_proto.address import LocalAddress
from driveprint_proto.messages import Decisions, Features, Forget, Named
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.service import Service, service_options


class Apps:
    def __init__(self, service: Service, log_path: Path | None, *, force: bool = False) -> None:
        self._service = service
        self._log_path, self._force = log_path, force
        self._log: DecisionLog | None = None
        self._cores = Cores(service)
        self._events = EventSender(service)
        self._models, self._scheduler = Models(), Scheduler()
        # This includes those whose last block has come, but is not decided yet.
        self._in_progress: dict[tuple[str, str], set[TripInProgress]] = {}
        self.trips = PerTrip(
            service,
            Features,
            self._start,
            sharded="apps",
            survives_gaps=True,
            abandon=TripInProgress.stop,
        )
        self._vss = {app.name: dict(app.vss_paths) for app in load_apps() if app.vss_paths}
        shared = service, self._scheduler, self._cores, self._models
        self._context = Context(*shared, self._publish, self.trips.report_fault, self._let_go)
        service.on(Forget, self._forget)
        service.on(Named, self._confirm)
        service.after_burst.append(self._decide)

    def _start(self, first: Features) -> TripInProgress:
        trip = TripInProgress(first, self._context)
        self._in_progress.setdefault((first.vehicle, first.trip), set()).add(trip)
        return trip

    def _let_go(self, trip: TripInProgress) -> None:
        sendings = self._in_progress[key := (trip.latest.vehicle, trip.latest.trip)]
        sendings.remove(trip)
        if not sendings:
            del self._in_progress[key]

    def _confirm(self, named: Named) -> None:
        for trip in self._in_progress.get((named.vehicle, named.trip), ()):
            trip.confirm(named.driver)

    def _decide(self) -> None:
        self._scheduler.run()
        self._cores.send()
        if DECIDED.recent_latency_s is not None:
            self._service.details["latency_ms"] = round(1000 * DECIDED.recent_latency_s, 2)

    def _publish(self, trip: TripInProgress, features: Features, decisions: list[Decision]) -> None:
        # The file is written here, before the acknowledgement, so that no failure can lose a line.
        if self._log_path:
            self._write_log(self._log_path, decisions)
        trip.changes = trip.changes or self._events.begin(features)
        self._events.follow(features, trip.changes, decisions)
        self._service.publish(
            Decisions(**features.header(), decisions=decisions, last=features.last, vss=self._vss)
        )
        DECIDED.count(len(decisions), features.sent_at)

    def _write_log(self, path: Path, decisions: list[Decision]) -> None:
        """A full disk ends the log, which then has no holes, but never the alarm."""
        try:
            self._log = self._log or self._open_log(path)
            self._log.write(decisions)
        except (OutputError, BrokenPipeError) as error:
            self._log_path = None
            logging.getLogger(__name__).error("later decisions are not written: %s", error)
            self._service.details["log_error"] = str(error)
            self._service.beat_now()

    def _open_log(self, path: Path) -> DecisionLog:
        output = Output(path, DECISIONS, force=self._force)
        if not isinstance(self._service.address, LocalAddress):
            return DecisionLog(output, resume=True)
        begun = self._service.address.folder / "decisions-begun"
        log = DecisionLog(output, resume=begun.exists())
        begun.touch()
        return log

    def _forget(self, _: Forget) -> None:
        # What has come before the erasure must not be taken for the trainer's word after it.
        self._scheduler.run()
        trips = [trip for sendings in self._in_progress.values() for trip in sendings]
        self._models.forget()
        self._cores.forget()
        for trip in trips:
            trip.renew_models()


def main() -> None:
    parser = service_options("apps")
    parser.add_argument("--decisions", type=Path)
    parser.add_argument("--force", action="store_true")
    options = parser.parse_args()
    with Service(options) as service:
        service.run(Apps(service, options.decisions, force=options.force).trips.expire)


if __name__ == "__main__":
    main()
