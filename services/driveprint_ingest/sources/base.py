"""What a live source is, and how the installed ones are found."""

import argparse
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import entry_points
from typing import Any, ClassVar, Self

from driveprint.errors import DriveprintError
from driveprint.recordings.recording import Origin
from driveprint.recordings.trip import SignalBlock

ENTRY_POINT_GROUP = "driveprint.sources"


@dataclass(frozen=True)
class SourceBlock:
    """The next stretch of a vehicle's samples, in SI units. It starts where the last one ended."""

    vehicle: str
    signals: SignalBlock
    origins: Mapping[str, Origin]
    """The signals that have come so far, or are expected. A rate of 0 is measured for you."""
    session: str = ""
    """Tells apart streams of one vehicle that have clocks of their own."""
    clock_zero: datetime | None = None
    """When the source's clock read zero. By default a block counts as recorded just now."""
    ends_session: bool = False


class Source(ABC):
    """`up` builds it to check the options. The ingest service builds it again, and opens it."""

    name: ClassVar[str]
    """The option that chooses it, such as "obd" for `--obd`, with underscores for hyphens."""
    listening_s: ClassVar[float] = 2
    """How long a trip's start is held back, to hear which signals it has and how often."""

    @staticmethod
    @abstractmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        """Add `--NAME` and any other options of `up`. Their values must be plain JSON values."""

    @abstractmethod
    def __init__(self, options: argparse.Namespace) -> None:
        """Check the options, among them `vehicle`, `mapping` and `dbc`, and open nothing yet."""

    @abstractmethod
    def __str__(self) -> str:
        """The source as trips and messages name it, without any secret."""

    def __enter__(self) -> Self:
        """Open it. Raise `DriveprintError` only for what waiting cannot mend."""
        return self

    def __exit__(self, *_: object) -> None:
        return None

    @abstractmethod
    def read(self) -> Iterable[SourceBlock]:
        """What has come since the last call, without waiting. It is called ten times a second."""

    def status(self) -> dict[str, Any]:
        """What `driveprint status` shows. A text under "problem" is also logged."""
        return {}

    def instructions(self) -> str:
        """What `up` prints once the ingest service has opened the source."""
        return f"Listening to {self}."


@cache
def source_classes() -> dict[str, type[Source]]:
    loaded = (entry.load() for entry in entry_points(group=ENTRY_POINT_GROUP))
    return {source.name: source for source in sorted(loaded, key=lambda source: source.name)}


def option_defaults(source: type[Source]) -> dict[str, Any]:
    source.add_options(parser := argparse.ArgumentParser())
    return vars(parser.parse_args([]))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def chosen_live_source(options: Mapping[str, Any]) -> Source | None:
    """The live source that the options name, if any. Options of other sources are refused."""
    chosen = [source for name, source in source_classes().items() if options.get(name)]
    given = [flag(source.name) for source in chosen]
    given += ["recordings"] * bool(options.get("recordings"))
    given += ["--scenario"] * bool(options.get("scenario"))
    if len(given) > 1:
        raise DriveprintError(f"{' and '.join(given)} are each a source; give one")
    for source in set(source_classes().values()).difference(chosen):
        for name, default in option_defaults(source).items():
            if name != source.name and options.get(name, default) != default:
                raise DriveprintError(f"{flag(name)} is for {flag(source.name)}; give that too")
    if not chosen:
        return None
    return chosen[0](argparse.Namespace(**option_defaults(chosen[0]) | dict(options)))
