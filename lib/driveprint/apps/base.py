"""What an app is. Built-in apps and other people's subclass `App` alike.

An app has three parts, which the services run in three processes. The extractor turns signals into
features. The learner fits a model from one stored summary of each confirmed trip. The decider turns
features and the core's outputs into decisions. Extractors and deciders take blocks of any length,
and must give the same bytes however a trip is cut.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, NamedTuple, Protocol, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from driveprint.apps.charts import Band, Chart, Headline
from driveprint.errors import DriveprintError
from driveprint.learning.network import Network
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.words import clock

Decision = dict[str, Any]
"""Plain JSON values. The pipeline adds "vehicle", "trip", "app", "t" and "model"."""

Answer = NDArray[np.int64] | None
"""The core's outputs for a query; None when a live trip could not wait for them."""

T = TypeVar("T")
ModelT = TypeVar("ModelT")
SummaryT = TypeVar("SummaryT")
ModelT_co = TypeVar("ModelT_co", covariant=True)


class Label(msgspec.Struct, frozen=True):
    """What a person says of a stretch of a trip, in seconds from the trip's start."""

    app: str
    start_s: float
    end_s: float
    value: str | float

    def covers(self, times_s: NDArray[Any]) -> NDArray[np.bool_]:
        return (self.start_s <= times_s) & (times_s < self.end_s)


class Alert(msgspec.Struct, frozen=True):
    """A stretch of a trip that an app called attention to, such as an alarm or drowsy driving."""

    app: str
    kind: str
    start_s: float
    end_s: float

    def shifted(self, seconds: float) -> "Alert":
        start_s, end_s = round(self.start_s + seconds, 3), round(self.end_s + seconds, 3)
        return Alert(self.app, self.kind, start_s, end_s)

    def is_continued_by(self, later: "Alert") -> bool:
        return (self.app, self.kind) == (later.app, later.kind) and later.start_s <= self.end_s + 1


ALARM = "alarm"
"""The key of a decision that raises an alarm, and the `kind` of that alert."""


class Column(msgspec.Struct, frozen=True):
    """A number that the journal keeps of each trip, and that tables and scorecards show."""

    key: str
    title: str
    unit: str = ""
    total: Literal["sum", "per_100km", "mean"] = "sum"
    """How a scorecard adds it up over the trips that measured it. A mean is by distance."""

    @property
    def total_key(self) -> str:
        return f"{self.key}_per_100km" if self.total == "per_100km" else self.key


def check_label_end(end_s: float, duration_s: float) -> None:
    """Refuse a label that outlasts its recording by more than a minute and more than a tenth.

    A little more is a rounded time. Far more is a wrong unit, so the start is likely wrong too.
    """
    if end_s > duration_s + max(60, duration_s / 10):
        raise DriveprintError(
            f"the label reaches {clock(end_s) if end_s < 1e9 else end_s}, but the recording lasts "
            f"only {clock(duration_s)}; check the unit (a spreadsheet saves 25:00 as 25:00:00, "
            "which is 25 hours)"
        )


@dataclass(slots=True)
class Frame:
    """An app's features, a row for each of `ticks`. NaN is missing."""

    ticks: range
    features: NDArray[Any]
    latest: Mapping[str, Sequence[Decision | None]] = field(default_factory=dict)
    """For each app in `App.reads`, its latest decision at each row.

    For `App.training_summary`, the same for each app in `App.learns_beside`.
    """


class Notable(NamedTuple):
    """Something that a decision shows, and whose change is an event: see `App.notable`."""

    subject: str
    """What it is about, such as "driver". It is a key of the vehicle's state on MQTT."""
    value: Any
    """A JSON value. There is an event each time that it changes."""
    kind: str
    """The name of that event, such as "alarm". Users choose their notifications by it."""
    text: str
    """The event in a short sentence."""
    urgent: bool = False
    """Whether people are notified of it by default."""


class Query(NamedTuple):
    network: Network
    inputs: NDArray[np.int16]


class Extractor(Protocol):
    def push(self, block: SignalBlock) -> NDArray[Any]:
        """A row of features for each of the block's ticks, of which there may be none."""


@dataclass(frozen=True)
class ConfirmedTrip(Generic[SummaryT]):
    """A trip whose driver or labels a person has given, as one app learns from it."""

    info: TripInfo
    labels: Sequence[Label]
    """The app's own, and those of the apps in `App.learns_beside`."""
    driving_s: float
    load_summary: Callable[[], SummaryT]
    reference: str | None = None
    """Who drove it, if it belongs to the reference population. `info.driver` is then None."""

    @cached_property
    def summary(self) -> SummaryT:
        """What `App.training_summary` made of the trip. It is read on first use.

        A learner that needs only a bounded sample of the trips thus pays only for those.
        """
        return self.load_summary()


def newest_first(trips: Iterable[ConfirmedTrip[SummaryT]]) -> list[ConfirmedTrip[SummaryT]]:
    """In one order, however they were added. Trips without a calendar time count as the oldest."""
    return sorted(trips, key=lambda trip: (trip.info.started_at or "", trip.info.id), reverse=True)


def widely_shared(candidates: Sequence[T], trips: Sequence[Collection[T]]) -> list[T]:
    """As many of `candidates` as half of `trips` have together, taking the commonest first.

    >>> widely_shared("abc", ["abc", "ab", "a"])
    ['a', 'b']
    """
    having, chosen = trips, set()
    for name in sorted(candidates, key=lambda name: -sum(name in own for own in trips)):
        if 2 * len(left := [own for own in having if name in own]) >= len(trips):
            having = left
            chosen.add(name)
    return [name for name in candidates if name in chosen]


class Learner(Protocol[ModelT_co]):
    def add(self, trip: ConfirmedTrip[Any]) -> None: ...

    def model(self) -> ModelT_co | None:
        """The model of the added trips, whose order must not matter. None if they are too few."""


class Decider(ABC):
    """Follows one trip. A frame has at least one row, and a live trip's first may come late."""

    def ask(self, frame: Frame) -> Sequence[Query]:
        """What the core should evaluate. `decide` then gets an answer to each query."""
        return ()

    @abstractmethod
    def decide(self, frame: Frame, answers: Sequence[Answer]) -> Sequence[Decision | None]:
        """A decision for each row, or None where there is nothing to say."""


class App(ABC, Generic[ModelT]):
    """The base class of every app. The simplest one gives a `name`, `signals` and a `decider`.

    One that learns also gives a `model_type` and a `learner`. All other members have defaults.
    """

    name: ClassVar[str]
    rate_hz: int = 1
    signals: Sequence[str] = ()
    """Every signal that it can use."""
    required: Sequence[str] = ()
    reads: Sequence[str] = ()
    """The apps whose latest decisions it reads."""
    learns_beside: Sequence[str] = ()
    """The apps whose labels and decisions `training_summary` gets too.

    They decide without a model, so that a stored summary never depends on what was learned.
    """
    vss_paths: ClassVar[Mapping[str, str]] = {}
    """The COVESA VSS path of each decision key that has one."""
    model_type: type[ModelT] | None = None
    """A msgspec struct of plain values, arrays and networks; None if the app learns nothing."""
    summary_type: Any = NDArray[Any]
    """What `training_summary` returns: any type that msgspec can store, arrays included."""
    version: ClassVar[int] = 1
    """Raise it when the features, summaries or model change, so that stored ones are renewed."""
    decider_settings: ClassVar[Collection[str]] = ()
    """The settings that only the decider reads. Changing one renews no summary and no model."""
    history_s: ClassVar[int] = 0
    """For an app that gathers evidence: how many seconds of it survive a change under way.

    When an erasure replaces its model, the new decider first gets this much of the trip's features
    again, without other apps' decisions. Its decider also lives on when live blocks go missing.
    """
    identifies: ClassVar[bool] = False
    """Whether its summary's "driver" names a trip, and its "status" is "unknown" for a stranger.

    The journal runs such an app again over unconfirmed trips, after a later enrolment.
    """
    journal_columns: ClassVar[Sequence[Column]] = ()
    """What `journal_values` gives. No two apps may share a key."""
    per_vehicle: bool = True
    """Whether a model learns from one vehicle's trips only."""

    title: ClassVar[str] = ""
    """Its heading on pages; by default its name."""
    charts: ClassVar[Sequence[Chart]] = ()
    """What the dashboard and the reports draw of its decisions."""
    bands: ClassVar[Sequence[Band]] = ()
    """What they draw beneath the trip's speed, such as its alerts."""
    label_values: ClassVar[Sequence[str]] = ()
    """What a person may label a stretch of a trip as, on the dashboard."""

    class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
        """What a user may choose. Every field has a default."""

    def __init__(self, settings: Mapping[str, Any] | None = None) -> None:
        self.settings = msgspec.convert(settings or {}, self.Settings, strict=False)

    def lacks(self, signals: Collection[str]) -> list[str]:
        """The signals without which it can say nothing."""
        return [name for name in self.required if name not in signals]

    def extractor(self, trip: TripInfo) -> Extractor:
        return Resampler(self.signals, self.rate_hz, trip.signals)

    def learns_from(self, trip: ConfirmedTrip[Any], signals: Collection[str] = ()) -> bool:
        """Whether a confirmed trip teaches the model on `signals`; with none, any model."""
        has_them = all(name in trip.info.signals for name in signals)
        return has_them and trip.info.driver is not None and not self.lacks(trip.info.signals)

    def training_summary(self, trip: TripInfo, labels: Sequence[Label], frame: Frame) -> Any:
        """All that the learner needs of a whole trip; by default its features.

        It is computed once and stored. `trip` names no driver, so a correction leaves it valid.
        """
        return frame.features

    def choose_signals(
        self, trip: TripInfo, confirmed: Sequence[ConfirmedTrip[Any]]
    ) -> tuple[str, ...]:
        """The signals that the model for `trip` is fitted on. Trips with the same share a model.

        By default they are those of its own that half of the confirmed trips have too, so that one
        poor trip takes no signal away from the model.
        """
        own = [name for name in self.signals if name in trip.signals]
        return tuple(widely_shared(own, [each.info.signals for each in confirmed]))

    def learner(self, signals: tuple[str, ...]) -> Learner[ModelT]:
        raise NotImplementedError(f"{self.name} has a model_type, so it needs a learner")

    @abstractmethod
    def decider(self, trip: TripInfo, model: ModelT | None) -> Decider: ...

    def abstention(self, reason: str) -> Decision:
        """The one decision of a trip that lacks signals."""
        return {"status": "undecided", "reason": reason}

    def revise(self, decision: Decision, previous: Decision | None, driver: str | None) -> Decision:
        """Amend a decision in the light of what its decider cannot know.

        It is called while a person has named the trip's `driver`, and after the model was replaced
        under way, until it changes nothing. `previous` is the decision that was published last.
        """
        return decision

    def summarize(self, decisions: Sequence[Decision]) -> Decision:
        """What `analyze` says of a whole trip, from at least one decision.

        The journal lists its "alerts", if it has any: each with "alert", "start_s" and "end_s".
        """
        return {key: value for key, value in decisions[-1].items() if key not in STAMP_KEYS}

    def journal_values(self, summary: Decision) -> dict[str, float | None]:
        """A trip's value in each of `journal_columns`, or None where it was not measured."""
        return {column.key: summary.get(column.key) for column in self.journal_columns}

    def describe(self, decision: Decision) -> str:
        """A decision in a few words. The terminal shows a line each time that they change."""
        return str(decision.get("status", ""))

    def notable(self, decision: Decision) -> Sequence[Notable]:
        """What a decision settles that is worth a message. A subject left out keeps its value."""
        return ()

    def headline(self, decision: Decision, *, ended: bool) -> Headline | None:
        """The large words at the top of the live page. The first app that gives any is shown."""
        return None

    def charted_keys(self) -> set[str]:
        """The keys of a decision that `charts` and `bands` read."""
        return {band.key for band in self.bands}.union(*(chart.keys for chart in self.charts))

    def describe_summary(self, summary: Decision) -> str:
        """What `summarize` returned, in one line."""
        return ", ".join(f"{key} {value}" for key, value in summary.items() if value is not None)


STAMP_KEYS = ("vehicle", "trip", "app", "t", "model")
