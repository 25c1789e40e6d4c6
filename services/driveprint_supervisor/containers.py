"""Restarts the containers of its own Compose project. Compose decides how many there are."""

import logging
import socket
import time
from datetime import datetime
from pathlib import Path

import docker
from docker.models.containers import Container

from driveprint.errors import DriveprintError
from driveprint_proto.messages import Heartbeat
from driveprint_proto.roster import SILENCE_S
from driveprint_proto.service import replica_name
from driveprint_supervisor.reconciler import Instance

_PROJECT, _SERVICE = "com.docker.compose.project", "com.docker.compose.service"
_REFRESH_INTERVAL_S = 2.0
_ENGINE_TIMEOUT_S = 8
# After a clean stop, or a SIGTERM that came before the service could catch it.
_STOPPED_ON_PURPOSE = (0, 143)
# The SDK lets the errors of its HTTP library through, and those are OSErrors.
_ENGINE_ERRORS = (docker.errors.DockerException, OSError)

_log = logging.getLogger(__name__)


class Containers:
    def __init__(self, engine: Path) -> None:
        try:
            self._client = docker.DockerClient(f"unix://{engine}", timeout=_ENGINE_TIMEOUT_S)
            project = self._client.containers.get(socket.gethostname()).labels[_PROJECT]
        except _ENGINE_ERRORS as error:
            group = engine.stat().st_gid if engine.exists() else "the socket's group"
            raise DriveprintError(f"{engine}: {error}; set DOCKER_GID to {group}") from None
        self._labels = [f"{_PROJECT}={project}", "com.docker.compose.oneoff=False"]
        self._found: dict[Instance, Container] = {}
        self._refresh_at = 0.0

    def instances(self) -> list[Instance]:
        """Every service's container but the supervisor's own, and those stopped on purpose."""
        if time.monotonic() >= self._refresh_at:
            self._refresh()
        return list(self._found)

    def start(self, instance: Instance) -> None:
        self._call_engine(instance.name, "start")

    def kill(self, name: str) -> None:
        if self.pid(name) is not None:
            self._call_engine(name, "kill")

    def stop(self, name: str) -> None:
        """Does nothing: a container becomes unwanted only when Compose has stopped it."""

    def pid(self, name: str) -> int | None:
        """The process id on the host, or None unless the container runs."""
        container = self._container(name)
        return (container.attrs["State"]["Pid"] or None) if container else None

    def is_current(self, beat: Heartbeat) -> bool:
        """Judged by the container's age, since a heartbeat's pid is not the host's."""
        if (container := self._container(beat.instance)) is None:
            return False
        started = datetime.fromisoformat(container.attrs["State"]["StartedAt"])
        return time.time() - started.timestamp() > SILENCE_S

    def passes_health_check(self, name: str) -> bool:
        """A healthy container with no heartbeat has a network fault, which no restart mends."""
        container = self._container(name)
        return container is not None and container.health == "healthy"

    def _container(self, name: str) -> Container | None:
        return next((c for instance, c in self._found.items() if instance.name == name), None)

    def _call_engine(self, name: str, action: str) -> None:
        if container := self._container(name):
            try:
                getattr(container, action)()
            except _ENGINE_ERRORS as error:
                _log.warning("could not %s %s: %s", action, name, error)
            self._refresh()

    def _refresh(self) -> None:
        self._refresh_at = time.monotonic() + _REFRESH_INTERVAL_S
        try:
            found = self._client.containers.list(
                all=True, filters={"label": self._labels}, ignore_removed=True
            )
        except _ENGINE_ERRORS as error:
            _log.warning("the engine does not answer: %s", error)
            return
        self._found = {_instance(c): c for c in found if _is_wanted(c)}


def _is_wanted(container: Container) -> bool:
    if container.labels.get("driveprint.supervised") != "true":
        return False
    if container.status == "exited":
        return container.attrs["State"]["ExitCode"] not in _STOPPED_ON_PURPOSE
    return container.status in ("running", "paused", "restarting")


def _instance(container: Container) -> Instance:
    service, config = container.labels[_SERVICE], container.attrs["Config"]
    is_replica = "--replica" in config["Cmd"]
    return Instance(service, replica_name(service, config["Hostname"]) if is_replica else service)
