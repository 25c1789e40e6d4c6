"""A running system, from Python: what `status`, `scale` and `tail` do."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path

from driveprint.home import home_folder
from driveprint_proto.address import find_system
from driveprint_proto.bus import Bus, MessageT
from driveprint_proto.messages import AskStatus, InstanceStatus, Scale

_QUIET_CHECK_S = 0.5


def status(*, home: str | Path | None = None) -> list[InstanceStatus]:
    with Bus(find_system(home_folder(home))) as bus:
        return bus.call(AskStatus())


def scale(accelerators: int, *, home: str | Path | None = None) -> None:
    with Bus(find_system(home_folder(home))) as bus:
        bus.call(Scale(accelerators=accelerators))


def listen(
    kind: type[MessageT], *, vehicle: str | None = None, home: str | Path | None = None
) -> Iterator[MessageT]:
    """Messages as they come, until the system stops. A slow reader misses some."""
    address, heard = find_system(home_folder(home)), deque[MessageT]()
    with Bus(address, observer=True) as bus:
        bus.on(kind, heard.append, vehicle)
        bus.join()
        while heard or address.folder.exists():
            while heard:
                yield heard.popleft()
            bus.poll(_QUIET_CHECK_S)
