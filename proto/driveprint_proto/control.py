"""A running system, from Python: what `status`, `scale` and `tail` do."""

from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from driveprint.home import home_folder
from driveprint_proto.address import Address, find_system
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
    *kinds: type[MessageT], vehicle: str | None = None, home: str | Path | None = None
) -> Iterator[MessageT]:
    """Messages as they come, until the system stops. A slow reader misses some."""
    messages = _listening(find_system(home_folder(home)), kinds, vehicle)
    next(messages)
    return filter(None, messages)


def _listening(
    address: Address, kinds: Sequence[type[MessageT]], vehicle: str | None
) -> Iterator[MessageT | None]:
    """Yields None once subscribed, so that `listen` misses nothing sent after it returns."""
    heard = deque[MessageT]()
    with Bus(address, observer=True) as bus:
        for kind in kinds:
            bus.on(kind, heard.append, vehicle)
        bus.join()
        yield None
        while heard or not address.has_ended():
            while heard:
                yield heard.popleft()
            bus.poll(_QUIET_CHECK_S)
