"""Why the services of a local system exit, noted in its folder, since the bus may be what fails."""

import contextlib
import sys
from collections import Counter
from pathlib import Path
from types import TracebackType

import zmq

from driveprint.errors import DriveprintError
from driveprint_proto.address import Address, LocalAddress

FAILURES_TO_GIVE_UP = 3
_LOG = "failures"


def report_uncaught_errors(address: Address, instance: str) -> None:
    """Note the error that ends this process. A cause outside the program gets no traceback."""

    def report(
        kind: type[BaseException], error: BaseException, trace: TracebackType | None
    ) -> None:
        if isinstance(error, DriveprintError | OSError | zmq.ZMQError):
            print(f"{instance}: {error}", file=sys.stderr)
        else:
            sys.__excepthook__(kind, error, trace)
        if isinstance(address, LocalAddress):
            with contextlib.suppress(OSError):
                (address.folder / f"{instance}.error").write_text(str(error) or kind.__name__)

    sys.excepthook = report


def count_failure(address: Address, instance: str, status: int) -> None:
    """For whoever started an instance that has exited with an error."""
    if isinstance(address, LocalAddress):
        with contextlib.suppress(OSError), (address.folder / _LOG).open("a") as log:
            log.write(f"{instance} {status}\n")


def lasting_failure(folder: Path) -> str | None:
    """In words, why an instance keeps failing, if one does."""
    lines = (folder / _LOG).read_text().splitlines() if (folder / _LOG).exists() else []
    for line, count in Counter(lines).most_common(1):
        if count >= FAILURES_TO_GIVE_UP:
            instance, status = line.split()
            noted = folder / f"{instance}.error"
            cause = noted.read_text() if noted.exists() else f"it exits with status {status}"
            return f"the {instance} service cannot run: {cause}"
    return None
