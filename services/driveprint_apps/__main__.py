import logging
import time
from pathlib import Path
from typing import Any
from weakref import WeakSet

from cachetools import LRUCache
from prometheus_client import Counter, Histogram

from driveprint.apps.base import Decision
from driveprint.apps.registry import load_apps
from driveprint.decision_log import DECISIONS as DECISIONS_FILE
from driveprint.decision_log import DecisionLog
from driveprint.errors import OutputError
from driveprint.outputs import Output
from driveprint_apps.cores import Cores
from driveprint_apps.event_sender import EventSender
from driveprint_apps.trip_in_progress import TripInProgress
from driveprint_proto.address import LocalAddress
from driveprint_proto.messages import Decisions, Features, Forget, Named
from driveprint_proto.per_trip import PerTrip
from driveprint_proto.service import Service, service_options

MODELS_IN_MEMORY = 64
DECISIONS = Counter("driveprint_decisions", "Decisions made.")
LATENCY = Histogram(
    "driveprint_decision_latency_seconds",
    "From a block leaving its source to its decisions being published.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
)
_LATENCY_SMOOTHING = 0.05


class Apps:
    def __init__(self, service: Service, log_path: Path | None, *, force: bool = False) -> None:
        self._service = service
        self._log_path, self._force = log_path, force
        self._log: DecisionLog | None = None
        self._cores = Cores(service)
        self._events = EventSender(service)
        self._models = LRUCache[str, Any](MODELS_IN_MEMORY)
        # This includes those whose last block has come, but is not decided yet.
        self._in_progress = WeakSet[TripInProgress]()
        self.trips = PerTrip(
            service,
            Features,
            self._start,
            sharded="apps",
            survives_gaps=True,
            abandon=TripInProgress.stop,
        )
        self._vss = {app.name: dict(app.vss_paths) for app in load_apps() if app.vss_paths}
        service.on(Forget, self._forget)
        service.on(Named, self._confirm)

    def _start(self, first: Features) -> TripInProgress:
        trip = TripInProgress(
            first, self._service, self._cores, self._models, self._publish, self.trips.report_fault
        )
        self._in_progress.add(trip)
        return trip

    def _confirm(self, named: Named) -> None:
        for trip in self._in_progress:
            if (trip.latest.vehicle, trip.latest.trip) == (named.vehicle, named.trip):
                trip.confirm(named.driver)

    def _publish(self, features: Features, decisions: list[Decision]) -> None:
        # The file is written here, before the acknowledgement, so that no failure can lose a line.
        if self._log_path:
            self._write_log(self._log_path, decisions)
        DECISIONS.inc(len(decisions))
        self._events.follow(features, decisions)
        self._service.publish(
            Decisions(**features.header(), decisions=decisions, last=features.last, vss=self._vss)
        )
        if features.sent_at:
            LATENCY.observe(latency_s := max(0, time.time() - features.sent_at))
            shown_ms = self._service.details.get("latency_ms", 1000 * latency_s)
            shown_ms += _LATENCY_SMOOTHING * (1000 * latency_s - shown_ms)
            self._service.details["latency_ms"] = round(shown_ms, 2)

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
        output = Output(path, DECISIONS_FILE, force=self._force)
        if not isinstance(self._service.address, LocalAddress):
            return DecisionLog(output, resume=True)
        begun = self._service.address.folder / "decisions-begun"
        log = DecisionLog(output, resume=begun.exists())
        begun.touch()
        return log

    def _forget(self, _: Forget) -> None:
        trips = list(self._in_progress)
        self._models.clear()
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
