"""The services of a local system, and their arguments."""

from pathlib import Path

import msgspec

from driveprint.errors import DriveprintError
from driveprint.home import replacing
from driveprint_supervisor.reconciler import Instance

MAX_ACCELERATORS = 32
SERVICES = ("broker", "trainer", "ingest", "features", "apps", "accelerator")
"""The services that every system needs."""


class System(msgspec.Struct):
    """Kept in a file, so that a restarted supervisor keeps the scale that the user chose."""

    arguments: dict[str, list[str]]
    """For each service, beyond those that all of them take. `sinks` runs only if it has some."""
    accelerators: int = 1
    dashboard: bool = False
    min_accelerators: int = 1
    """0 if others can join from outside."""
    max_accelerators: int = MAX_ACCELERATORS

    def scale(self, accelerators: int) -> None:
        least, most = self.min_accelerators, self.max_accelerators
        if not least <= accelerators <= most:
            choice = f"choose {least} to {most}" if least < most else "a board has one core"
            raise DriveprintError(f"{accelerators} accelerators: {choice}")
        self.accelerators = accelerators

    def instances(self) -> list[Instance]:
        names = [
            *((service, service) for service in SERVICES if service != "accelerator"),
            *(("accelerator", f"accelerator-{n + 1}") for n in range(self.accelerators)),
            *([("dashboard", "dashboard")] if self.dashboard else []),
            *([("sinks", "sinks")] if "sinks" in self.arguments else []),
        ]
        return [
            Instance(service, name, tuple(self.arguments.get(service, ())))
            for service, name in names
        ]

    def save(self, path: Path) -> None:
        with replacing(path) as draft:
            draft.write_bytes(msgspec.json.encode(self))

    @classmethod
    def load(cls, path: Path) -> "System":
        return msgspec.json.decode(path.read_bytes(), type=cls)
