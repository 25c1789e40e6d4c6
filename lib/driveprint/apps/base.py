"""What an app is. Built-in apps and other people's subclass `App` alike.

An app has three parts, which the services run in three processes: an extractor (signals to
features), a learner (features of confirmed trips to a model) and a decider (features and the
core's outputs to decisions). Each takes blocks of any length, and must give the same bytes however
a trip is cut.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.learning.network import Network
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo

Decision = dict[str, Any]
"""Plain JSON values. The pipeline adds "vehicle", "trip", "app", "t" and "model"."""

Answer = NDArray[np.int64] | None
"""The core's outputs for a query; None when a live trip could not wait for them."""

ModelT = TypeVar("ModelT")
ModelT_co = TypeVar("ModelT_co", covariant=True)


class Label(msgspec.Struct, frozen=True):
    """What a person says of a stretch of a trip, in seconds from the trip's start."""

    app: str
    start_s: float
    end_s: float
    value: str | float

    def covers(self, times_s: NDArray[Any]) -> NDArray[np.bool_]:
        return (self.start_s <= times_s) & (times_s < self.end_s)


@dataclass(frozen=True)
class Frame:
    """An app's features, a row for each of `ticks`. NaN is missing."""

    ticks: range
    features: NDArray[Any]
    latest: Mapping[str, Sequence[Decision | None]] = field(default_factory=dict)
    """For each app in `App.reads`, its latest decision at each row.

    In a lesson, the same for each app in `App.learns_beside`.
    """


class Query(NamedTuple):
    network: Network
    inputs: NDArray[np.int16]


class Extractor(Protocol):
    def push(self, block: SignalBlock) -> NDArray[Any]:
        """A row of features for each of the block's ticks, of which there may be none."""


class Lesson(Protocol):
    """One confirmed trip on its way into a learner."""

    def push(self, frame: Frame) -> None: ...

    def finish(self) -> None:
        """Add the trip to the learner. A lesson that is never finished leaves no trace."""


class Learner(Protocol[ModelT_co]):
    def begin(self, trip: TripInfo, labels: Sequence[Label]) -> Lesson: ...

    def model(self) -> ModelT_co | None:
        """Solve from the finished lessons; their order must not matter. None if too few."""


class Decider(ABC):
    """Follows one trip. A frame has at least one row, and a live trip's first may come late."""

    def ask(self, frame: Frame) -> Sequence[Query]:
        """What the core should evaluate. `decide` then gets an answer to each query."""
        return ()

    @abstractmethod
    def decide(self, frame: Frame, answers: Sequence[Answer]) -> Sequence[Decision | None]:
        """A decision for each row, or None where there is nothing to say."""


class App(ABC, Generic[ModelT]):
    name: ClassVar[str]
    rate_hz: int = 1
    signals: Sequence[str] = ()
    """Every signal that it can use."""
    required: Sequence[str] = ()
    reads: Sequence[str] = ()
    """The apps whose latest decisions it reads."""
    learns_beside: Sequence[str] = ()
    """The apps whose decisions and labels on a confirmed trip its lessons get too."""
    vss_paths: ClassVar[Mapping[str, str]] = {}
    """The COVESA VSS path of each decision key that has one."""
    model_type: type[ModelT] | None = None
    """A msgspec struct of plain values, arrays and networks; None if the app learns nothing."""
    per_vehicle: bool = True
    """Whether a model learns from one vehicle's trips only."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        """What a user may choose. Every field has a default."""

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = msgspec.convert(settings or {}, self.Settings, strict=False)

    def lacks(self, signals: Collection[str]) -> list[str]:
        """The signals without which it can say nothing."""
        return [name for name in self.required if name not in signals]

    def extractor(self, trip: TripInfo) -> Extractor:
        return Resampler(self.signals, self.rate_hz)

    def learns_from(self, trip: TripInfo, labels: Sequence[Label]) -> bool:
        """Whether a stored trip teaches it anything. `labels` are those that its lesson gets."""
        return trip.driver is not None and not self.lacks(trip.signals)

    def sets_signals(self, labels: Sequence[Label]) -> bool:
        """Whether a trip that teaches it, with these labels, has a say in `shared_signals`."""
        return True

    def shared_signals(self, trip: TripInfo, taught: Sequence[TripInfo]) -> tuple[str, ...]:
        """The signals that a model for `trip` is fitted on, given the confirmed trips."""
        trips = (trip, *taught)
        return tuple(name for name in self.signals if all(name in t.signals for t in trips))

    def learner(self, signals: tuple[str, ...]) -> Learner[ModelT]:
        raise NotImplementedError(f"{self.name} has a model_type, so it needs a learner")

    @abstractmethod
    def decider(self, trip: TripInfo, model: ModelT | None) -> Decider: ...

    def abstention(self, reason: str) -> Decision:
        """The one decision of a trip that lacks signals."""
        return {"status": "undecided", "reason": reason}

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        """What `analyze` says of a whole trip, from at least one decision."""
        return {key: value for key, value in decisions[-1].items() if key not in STAMP_KEYS}

    def describe(self, decision: Decision) -> str:
        """A decision in a few words. The terminal shows a line each time that they change."""
        return str(decision.get("status", ""))

    def describe_summary(self, summary: Decision) -> str:
        """What `summarize` returned, in one line."""
        return ", ".join(f"{key} {value}" for key, value in summary.items() if value is not None)


STAMP_KEYS = ("vehicle", "trip", "app", "t", "model")
