import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from prometheus_client import Gauge

from driveprint.errors import DriveprintError
from driveprint_proto.messages import AskStatus, Heartbeat, InstanceStatus, Scale
from driveprint_proto.roster import REMOTE_PREFIX, Roster
from driveprint_proto.service import STOP_GRACE_S, Service, service_options
from driveprint_supervisor.health import HealthMonitor
from driveprint_supervisor.processes import Processes
from driveprint_supervisor.reconciler import RESTARTS, Reconciler
from driveprint_supervisor.system import SERVICES, System

INSTANCES = Gauge("driveprint_instances", "Instances, by their heartbeats.", ["watched", "health"])


def supervise_processes(service: Service, system_path: Path) -> None:
    system, processes, roster = System.load(system_path), Processes(service.address), Roster()
    reconciler = Reconciler(processes)

    def reconcile() -> None:
        reconciler.reconcile(system.instances(), roster.alive(), time.monotonic())
        processes.reap()

    def scale(request: Scale) -> None:
        system.scale(request.accelerators)
        system.save(system_path)
        reconcile()

    service.on(Heartbeat, roster.hear)
    service.answer(Scale, scale)
    try:
        reconcile()
        service.run(
            reconcile, _serve_status(service, lambda: reconciler.statuses() + _remote(roster))
        )
    finally:
        # Within the grace period that the supervisor itself has for stopping.
        processes.stop_all(STOP_GRACE_S / 2)


def supervise_containers(service: Service, engine: Path) -> None:
    from driveprint_supervisor.containers import Containers

    containers, roster = Containers(engine), Roster()
    reconciler = Reconciler(containers)

    def reconcile() -> None:
        reconciler.reconcile(containers.instances(), roster.alive(), time.monotonic())

    service.on(Heartbeat, roster.hear)
    service.answer(Scale, _refuse_to_scale)
    service.run(reconcile, _serve_status(service, lambda: reconciler.statuses() + _remote(roster)))


def report_only(service: Service) -> None:
    monitor = HealthMonitor(SERVICES)

    def hear(beat: Heartbeat) -> None:
        if beat.instance != service.name:
            monitor.hear(beat, time.monotonic())

    service.on(Heartbeat, hear)
    service.answer(Scale, _refuse_to_scale)
    service.run(_serve_status(service, lambda: monitor.statuses(time.monotonic())))


def _remote(roster: Roster) -> list[InstanceStatus]:
    """The accelerators on other machines, which the supervisor only reports."""
    return [
        InstanceStatus(beat.service, name, beat.pid, healthy=True, details=beat.details)
        for name, beat in roster.alive("accelerator").items()
        if name.startswith(REMOTE_PREFIX)
    ]


def _refuse_to_scale(request: Scale) -> None:
    raise DriveprintError(
        "this system's containers are counted by what started them; run "
        f"`docker compose up -d --no-recreate --scale accelerator={request.accelerators}`"
    )


def _serve_status(
    service: Service, statuses: Callable[[], list[InstanceStatus]]
) -> Callable[[], None]:
    """Answer status requests, and return the periodic task that updates the metrics."""
    own = InstanceStatus("supervisor", service.name, os.getpid(), True, 0, service.metrics_url)
    service.answer(AskStatus, lambda _: [own, *statuses()])
    known = set(SERVICES)

    def count() -> None:
        counts = Counter((status.name, status.healthy) for status in statuses())
        known.update(name for name, _ in counts)
        for name in known:
            INSTANCES.labels(name, "healthy").set(counts[name, True])
            INSTANCES.labels(name, "silent").set(counts[name, False])
            # Prometheus sees no increase in a series that is born at 1.
            RESTARTS.labels(name, "died")
            RESTARTS.labels(name, "hung")

    return count


def main() -> None:
    parser = service_options("supervisor")
    runtime = parser.add_mutually_exclusive_group()
    runtime.add_argument("--system", type=Path, help="a JSON file: the processes to run")
    runtime.add_argument("--engine", type=Path, help="Docker's socket, to restart containers by")
    options = parser.parse_args()
    try:
        with Service(options, patience_s=30 if options.engine else 10) as service:
            if options.system:
                supervise_processes(service, options.system)
            elif options.engine:
                supervise_containers(service, options.engine)
            else:
                report_only(service)
    except DriveprintError as error:
        sys.exit(f"supervisor: {error}")


if __name__ == "__main__":
    main()
