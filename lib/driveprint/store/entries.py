"""What the store's lists and scorecards are made of. Every service knows these from the bus."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import Any, Literal

import msgspec

from driveprint.apps.base import Alert, Column, Decision
from driveprint.recordings.recording import Origin
from driveprint.recordings.trip import local_time
from driveprint.tabular import Tabular

Period = Literal["week", "month"]


@dataclass(frozen=True)
class DriverEntry:
    name: str
    vehicle: str
    trips: int
    driving_s: float


@dataclass(frozen=True)
class TripEntry:
    id: str
    vehicle: str
    driver: str | None
    """Who a person says drove it."""
    reference: str | None
    """Who drove it, if it belongs to the reference population."""
    recording: str
    started_at: str | None
    duration_s: float
    driving_s: float
    labels: int
    added_at: float
    expires_at: float | None
    """When its signals go unless someone confirms its driver; like `added_at`, in Unix time."""
    has_signals: bool = True
    under_way: bool = False
    """It is still being driven, or a crash cut it off less than an hour ago."""
    not_a_car: str | None = None
    inferred: str | None = None
    """Whom the apps recognise, if nobody has said who drove."""
    distance_km: float | None = None
    alarm: bool = False
    """Whether an alarm was raised. That stays on record."""
    dismissed: bool = False
    """Whether it has alarms, and somebody has dismissed them all."""
    alerts: list[Alert] = field(default_factory=list)
    """Alarms among them, in seconds from the trip's start."""
    values: dict[str, float | None] = field(default_factory=dict)
    """Its value in each of the journal's columns. None was not measured."""
    summaries: dict[str, Decision] = field(default_factory=dict)
    """What each app says of the whole trip."""

    @property
    def name(self) -> str | None:
        return self.driver or self.inferred

    @property
    def local_start(self) -> datetime | None:
        return local_time(self.started_at)

    def to_json(self) -> dict[str, Any]:
        """As `trips list --json` has it, with each app's summary under the app's name."""
        own = {each.name: getattr(self, each.name) for each in fields(self)}
        summaries = own.pop("summaries")
        return own | {app: summary for app, summary in summaries.items() if app not in own}


class TripFilter(msgspec.Struct, frozen=True):
    """Which trips are meant. A field that is None lets all pass."""

    vehicle: str | None = None
    """This vehicle and its group; by default, every real vehicle."""
    driver: str | None = None
    """Confirmed or inferred."""
    since: date | None = None
    until: date | None = None
    """Both days are included, in local time. A trip without a date passes neither."""
    alarm: bool | None = None
    confirmed: bool | None = None
    dismissed: bool | None = None
    """False gives the trips with an alarm that nobody has dismissed yet."""
    judged: bool | None = None
    """Whether it has a result. The trips of a data set that only teaches have none."""


@dataclass(frozen=True)
class Totals:
    trips: int
    distance_km: float
    duration_s: float
    driving_s: float
    alarms: int
    """The trips with an alarm."""


@dataclass(frozen=True)
class TripRecord:
    entry: TripEntry
    timeline: dict[str, list[Decision]]
    """For each app and for "speed", some of its decisions. `t` counts from the trip's start."""
    signals: dict[str, Origin]


@dataclass(frozen=True)
class Card:
    name: str | None
    """A driver or a vehicle. None stands for the trips of nobody."""
    period: str | None
    """The first day of the week or month. None on a card of all trips, and for undated ones."""
    trips: int
    confirmed_trips: int
    inferred_trips: int
    alarms: int
    """The trips with an alarm."""
    distance_km: float | None
    confirmed_km: float
    inferred_km: float
    duration_s: float
    driving_s: float
    values: dict[str, float | None]
    """By `Column.total_key`. None if no trip could measure it."""
    measured_km: dict[str, float]
    """By the same keys, the distance of the trips that could."""
    trend: dict[str, float | None] = field(default_factory=dict)
    """The latest period less the earlier ones, for `distance_km` and each of `values`."""
    latest: dict[str, Any] = field(default_factory=dict)
    """The "period" and "distance_km" that the trend rests on; empty if there is none."""
    periods: list["Card"] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """With its `values` beside the other fields."""
        own = {key: value for key, value in vars(self).items() if key != "values"}
        return own | self.values | {"periods": [period.to_json() for period in self.periods]}


@dataclass(frozen=True, repr=False)
class Scorecards(Tabular):
    drivers: list[Card]
    vehicles: list[Card]
    columns: list[Column]
    by: Period | None = None
    left_out: int = 0
    """How many stored trips have no result, because the disk is full or they are damaged."""

    def to_json(self) -> dict[str, Any]:
        """What `scorecard --json` prints."""
        return {
            "drivers": [card.to_json() for card in self.drivers],
            "vehicles": [card.to_json() for card in self.vehicles],
            "by": self.by,
        }

    @property
    def rows(self) -> list[dict[str, Any]]:
        """A flat row for each card, or with `by` for each of its periods."""
        nested = ("values", "measured_km", "trend", "latest", "periods")
        return [
            {"of": kind, **{k: v for k, v in vars(row).items() if k not in nested}, **row.values}
            for kind, cards in (("driver", self.drivers), ("vehicle", self.vehicles))
            for card in cards
            for row in (card.periods if self.by else [card])
        ]


def table_columns(columns: Sequence[Column]) -> dict[str, type]:
    return {
        **dict.fromkeys(("of", "name", "period"), str),
        **dict.fromkeys(("trips", "confirmed_trips", "inferred_trips", "alarms"), int),
        **dict.fromkeys(("distance_km", "confirmed_km", "inferred_km"), float),
        **dict.fromkeys(("duration_s", "driving_s", *(c.total_key for c in columns)), float),
    }


class TripList(Tabular, list[TripEntry]):
    """The journal's trips, as a list that is also a table. A long one prints as one line."""

    def __repr__(self) -> str:
        return Tabular.__repr__(self) if self else "[]"
