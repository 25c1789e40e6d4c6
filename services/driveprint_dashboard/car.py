"""What the car's view says and draws, from a trip's history."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from driveprint.apps.base import App, Decision
from driveprint.apps.charts import BLUE, Headline, Meters
from driveprint.reports.history import FOLLOWING_SPEED, KMH, TripHistory
from driveprint.reports.templates import sentence
from driveprint.reports.trip import lacking_in_words

ROAD_S = 4
"""The time gap that the picture of the road spans."""
_FULL_BRAKE_PA = 8e6


class Gap(NamedTuple):
    kind: str
    label: str
    seconds: float

    @property
    def percent(self) -> float:
        return round(100 * min(self.seconds / ROAD_S, 1), 1)


class Reading(NamedTuple):
    label: str
    number: str
    percent: float | None
    colour: str


@dataclass(frozen=True)
class Card:
    """What one app says now."""

    name: str
    title: str
    words: str
    reason: str = ""
    readings: tuple[Reading, ...] = ()
    label_values: tuple[str, ...] = ()
    """What a person may label the last minutes as."""
    names_driver: bool = False
    """Whether it gives the headline, and so holds the form that names the driver."""
    drives: bool = False
    """Whether it keeps a gap on the picture of the road."""

    @property
    def has_form(self) -> bool:
        return self.names_driver or bool(self.label_values)


class CarView:
    def __init__(self, history: TripHistory) -> None:
        self.history = history
        self.trip = history.trip
        fed = [app for app in history.apps.values() if not app.lacks(self.trip.signals)]
        self._latest = [(a, history.decisions[a.name]) for a in fed if a.name in history.decisions]
        self.cards = [_card(app, history.decisions.get(app.name)) for app in fed]
        # The dashboard need not have every plug-in that the apps service has.
        self.cards += [
            Card(name, name, str(decision.get("status") or ""))
            for name, decision in history.decisions.items()
            if name not in history.apps
        ]
        self.lacking = lacking_in_words(history.apps.values(), self.trip.signals)
        signals = history.signals
        self.speed_kmh = _scaled(signals.get("speed"), KMH)
        self.limit_kmh = _scaled(signals.get("speed_limit"), KMH)
        self.pedal = _scaled(signals.get("pedal", signals.get("throttle")), 100)
        self.steering_degrees = _scaled(signals.get("steering_angle"), math.degrees(1))
        self.gap_m = signals.get("gap")
        self.cruising = bool(signals.get("cruise_active"))
        self.braking = bool(signals.get("brake"))
        self.brake_bar = _scaled(signals.get("brake_pressure"), 1e-5)
        self.has_brake = "brake" in signals or "brake_pressure" in signals

    @property
    def brake_percent(self) -> int:
        pressure = _scaled(self.history.signals.get("brake_pressure"), 100 / _FULL_BRAKE_PA)
        return 100 * self.braking if pressure is None else min(pressure, 100)

    def headline(self, *, ended: bool) -> Headline:
        if self.trip.driver:
            title = f"{'Learned' if ended else 'Learning'} how {self.trip.driver} drives"
            return Headline(
                "learning", title, "This is an enrolment. It counts from the next trip."
            )
        given = (app.headline(decision, ended=ended) for app, decision in self._latest)
        waiting = Headline("undecided", "Who is driving?", "Not sure yet: no evidence has come in.")
        return next(filter(None, given), waiting)

    def leader(self) -> Gap | None:
        if self.gap_m is None:
            return None
        speed = self.history.signals.get("speed", 0)
        seconds = self.gap_m / max(speed, FOLLOWING_SPEED)
        in_time = f"{seconds:.1f} s · " if speed > FOLLOWING_SPEED else ""
        return Gap("now", f"{in_time}{self.gap_m:.0f} m", seconds)

    def wanted_gaps(self) -> list[Gap]:
        gaps = []
        for app, decision in self._latest:
            for line in (line for c in app.charts if c.live == "road" for line in c.lines):
                for label, seconds in line.values(decision).items():
                    driver = decision.get("driver") or self.trip.driver
                    own = f"{driver}'s gap" if driver else "Gap learned on this drive"
                    kind, name = ("default", sentence(label)) if line.dashed else ("preferred", own)
                    gaps.append(Gap(kind, f"{name}: {seconds:.1f} s", seconds))
        return gaps


def _card(app: App[Any], decision: Decision | None) -> Card:
    words, reason = "Nothing to say yet", ""
    if decision is not None:
        reason = str(decision.get("reason") or "")
        words = app.describe(decision) or str(decision.get("status") or "")
        words = words.removesuffix(f": {reason}") or "Cannot tell yet"
    return Card(
        app.name,
        app.title or app.name,
        sentence(words),
        "" if reason in words else reason,
        tuple(_readings(app, decision or {})),
        tuple(app.label_values),
        names_driver=type(app).headline is not App.headline,
        drives=any(chart.live == "road" for chart in app.charts),
    )


def _readings(app: App[Any], decision: Decision) -> Iterator[Reading]:
    for chart in app.charts:
        if isinstance(meters := chart.live, Meters):
            for label, value in (v for line in chart.lines for v in line.values(decision).items()):
                number = meters.number.format(value).replace("-", "−")
                percent = meters.top and 100 * value / meters.top
                yield Reading(label, number, percent, chart.colours.get(label, BLUE))


def _scaled(value: float | None, factor: float) -> int | None:
    return None if value is None else round(value * factor)
