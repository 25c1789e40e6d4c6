"""What a sink is, and how the installed ones are found and set up."""

import argparse
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Self

from driveprint.errors import DriveprintError
from driveprint.events import Event
from driveprint.store.store import Store
from driveprint_proto.address import Address
from driveprint_proto.environment import environment_options

ENTRY_POINT_GROUP = "driveprint.sinks"


class DeliveryError(DriveprintError):
    """An endpoint did not take an event. The message is logged, so it must hold no secret."""


class Sink(ABC):
    """One endpoint. It runs on a thread of its own, so any of its methods may wait."""

    @staticmethod
    @abstractmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        """Add its options of `up`. Their values must be plain JSON values."""

    @classmethod
    @abstractmethod
    def configured(cls, options: argparse.Namespace) -> Sequence[Self]:
        """A sink for each endpoint that the options name, if any. It connects to nothing yet."""

    def attach(self, store: Store, bus: Address) -> None:  # noqa: B027
        """Called first on the sink's thread, by a running system."""

    def wants(self, event: Event) -> bool:
        return True

    @abstractmethod
    def deliver(self, event: Event) -> None:
        """Return once the endpoint has the event. After a `DeliveryError` it is offered again."""

    def wait(self, seconds: float) -> None:
        """Pass the time between events. A sink that keeps a connection serves it here."""
        time.sleep(seconds)

    def close(self) -> None:  # noqa: B027
        """Called last on the sink's thread."""


@cache
def sink_classes() -> dict[str, type[Sink]]:
    return {entry.name: entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP)}


def add_sink_options(parser: argparse.ArgumentParser) -> None:
    for kind in sink_classes().values():
        kind.add_options(parser)


def sink_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every sink's options: as given, or else from variables such as DRIVEPRINT_NOTIFY."""
    add_sink_options(parser := argparse.ArgumentParser())
    options = vars(parser.parse_args([])) | environment_options(parser)
    return {name: given.get(name) or value for name, value in options.items()}


def configured_sinks(given: Mapping[str, Any]) -> dict[str, Sink]:
    """The sinks that the options set, under names such as "notify-1" that hold no secret."""
    options = argparse.Namespace(**sink_options(given))
    return {
        f"{name}-{number}": sink
        for name, kind in sorted(sink_classes().items())
        for number, sink in enumerate(kind.configured(options), 1)
    }
