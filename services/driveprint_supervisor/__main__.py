import os
import time
from pathlib import Path

from driveprint_proto.messages import AskStatus, Heartbeat, InstanceStatus, Scale
from driveprint_proto.roster import Roster
from driveprint_proto.service import STOP_GRACE_S, Service, service_options
from driveprint_supervisor.processes import Processes
from driveprint_supervisor.reconciling import Reconciler
from driveprint_supervisor.system import System, checked_scale


class Supervisor:
    def __init__(self, service: Service, system_path: Path) -> None:
        self._service = service
        self._system_path = system_path
        self._system = System.load(system_path)
        self._roster = Roster()
        self.processes = Processes(service.address)
        self._reconciler = Reconciler(self.processes)
        service.on(Heartbeat, self._roster.hear)
        service.answer(AskStatus, self._status)
        service.answer(Scale, self._scale)

    def reconcile(self) -> None:
        self._reconciler.reconcile(self._system.instances(), self._roster.alive(), time.monotonic())
        self.processes.reap()

    def _status(self, _: AskStatus) -> list[InstanceStatus]:
        name, url = self._service.name, self._service.metrics_url
        own = InstanceStatus("supervisor", name, os.getpid(), healthy=True, metrics_url=url)
        return [own, *self._reconciler.statuses()]

    def _scale(self, request: Scale) -> None:
        self._system.accelerators = checked_scale(request.accelerators)
        self._system.save(self._system_path)
        self.reconcile()


def main() -> None:
    parser = service_options("supervisor")
    parser.add_argument("--system", type=Path, required=True, help="a JSON file: what to run")
    options = parser.parse_args()
    with Service(options) as service:
        supervisor = Supervisor(service, options.system)
        try:
            supervisor.reconcile()
            service.run(supervisor.reconcile)
        finally:
            # Sooner than its own lifeline would end it.
            supervisor.processes.stop_all(STOP_GRACE_S / 2)


if __name__ == "__main__":
    main()
