"""What the car's view says and draws, from a trip's history."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from driveprint.apps.base import Decision
from driveprint.reports.history import FOLLOWING_SPEED, KMH, TripHistory

ROAD_S = 4
"""The time gap that the picture of the road spans."""
_FULL_BRAKE_PA = 8e6
_KNOWN_APPS = ("identity", "state", "cruise", "comfort")


class Headline(NamedTuple):
    tone: str
    title: str
    detail: str


class Gap(NamedTuple):
    kind: str
    label: str
    seconds: float

    @property
    def percent(self) -> float:
        return round(100 * min(self.seconds / ROAD_S, 1), 1)


@dataclass(frozen=True)
class Card:
    """What one app says now."""

    decision: Decision
    words: str
    reason: str


class CarView:
    def __init__(self, history: TripHistory) -> None:
        self.history = history
        self.trip = history.trip
        self.cards = {name: self._card(name) for name in (*history.apps, *history.decisions)}
        self.other_apps = [name for name in self.cards if name not in _KNOWN_APPS]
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

    def decision(self, app: str) -> Decision:
        return self.cards[app].decision if app in self.cards else {}

    @property
    def brake_percent(self) -> int:
        pressure = _scaled(self.history.signals.get("brake_pressure"), 100 / _FULL_BRAKE_PA)
        return 100 * self.braking if pressure is None else min(pressure, 100)

    def headline(self, *, ended: bool) -> Headline:
        identity, verb = self.decision("identity"), "was" if ended else "is"
        unlike = "This driving is unlike that of everyone enrolled in this car."
        if self.trip.driver:
            title = f"{'Learned' if ended else 'Learning'} how {self.trip.driver} drives"
            return Headline(
                "learning", title, "An enrolment: its lessons count from the next trip."
            )
        if identity.get("alarm"):
            return Headline("alarm", f"Alarm: a stranger {verb} driving", unlike)
        if identity.get("status") == "unknown":
            return Headline("stranger", f"A stranger {verb} driving", f"{unlike} The alarm is off.")
        if identity.get("status") == "known":
            sure = min(round(100 * identity["confidence"]), 99)
            detail = f"Recognised from the driving alone, with {sure}% confidence."
            return Headline("known", f"{identity['driver']} {verb} driving", detail)
        title = "Who was driving?" if ended else "Who is driving?"
        reason = identity.get("reason") or "no evidence has come in"
        closest = f" Closest match: {name}." if (name := identity.get("best_match")) else ""
        return Headline(
            "undecided", title, f"Not sure{'' if ended else ' yet'}: {reason}.{closest}"
        )

    def alerts(self) -> list[str]:
        state, alerts = self.decision("state"), []
        if self.decision("cruise").get("warning"):
            alerts.append("Collision warning")
        if state.get("alert"):
            alerts.append(f"{state['alert'].capitalize()} driving")
        return alerts

    def leader(self) -> Gap | None:
        if self.gap_m is None:
            return None
        speed = self.history.signals.get("speed", 0)
        seconds = self.gap_m / max(speed, FOLLOWING_SPEED)
        in_time = f"{seconds:.1f} s · " if speed > FOLLOWING_SPEED else ""
        return Gap("now", f"{in_time}{self.gap_m:.0f} m", seconds)

    def wanted_gaps(self) -> list[Gap]:
        cruise, gaps = self.decision("cruise"), []
        if cruise.get("status") == "personal" and (seconds := cruise.get("time_gap_s")):
            driver = self.decision("identity").get("driver") or self.trip.driver or "This driver"
            gaps.append(Gap("preferred", f"{driver}'s gap: {seconds:.1f} s", seconds))
        if seconds := cruise.get("default_time_gap_s"):
            gaps.append(Gap("default", f"Default gap: {seconds:.1f} s", seconds))
        return gaps

    def _card(self, name: str) -> Card:
        app, decision = self.history.apps.get(name), self.history.decisions.get(name)
        # An app says only once that it lacks a signal, perhaps before anyone looked.
        if app and (lacking := app.lacks(self.trip.signals)):
            missing = " or ".join(signal.replace("_", " ") for signal in lacking)
            return Card({}, "Lacks a signal", f"this vehicle sends no {missing}")
        if decision is None:
            return Card({}, "Nothing to say yet", "")
        words = (app.describe(decision) if app else "") or str(decision.get("status") or "")
        reason = str(decision.get("reason") or "")
        words = words.removesuffix(f": {reason}")
        return Card(decision, words or "Cannot tell", "" if reason in words else reason)


def _scaled(value: float | None, factor: float) -> int | None:
    return None if value is None else round(value * factor)
