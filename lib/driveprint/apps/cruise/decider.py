"""Gives an acceleration and a collision warning ten times a second."""

from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.cruise.adaptation import GapAdaptation
from driveprint.apps.cruise.controller import Controller, Style
from driveprint.apps.cruise.features import GAP, SIGHT, SPEED, SPEED_LIMIT, TAKEOVER, UNDISTURBED
from driveprint.apps.cruise.model import CruiseModel, speed_code, styles
from driveprint.apps.cruise.safety_limits import RATE_HZ, needed_braking
from driveprint.apps.cruise.tracker import CLEAR, LOST_STOPPING, SEEN, STALE
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, CurrentDriver, Occupant
from driveprint.learning.fixed_point import CoreModel
from driveprint.recordings.trip import TripInfo

STALE_GAP = "the gap is stale"
VANISHED_LEADER = "the car ahead vanished as it was stopping"
TOO_LITTLE_FOLLOWING = "too little of this driver's steady following is known"
DROWSY_DRIVER = "the driver seems drowsy"

_DEFAULT_GAINS = (0.05, 0.45)
_DROWSY_EXTRA_GAP_S = 1.0
_DROWSY_FOR_TICKS = 30 * RATE_HZ
_REACTION_S, _DROWSY_REACTION_S = 1.0, 2.0
_WARN_AT_BRAKING = 4.0
_WARN_ABOVE_CLOSING_SPEED = 1.5
_WARN_FOR_TICKS = 2 * RATE_HZ
_LEADER_IS_THERE = (SEEN, LOST_STOPPING)

_Tick = tuple[int, str | None, Decision | None, CoreModel | None, int | None]
"""The tick, the driver, their state, their present model, and the speed code if it was asked."""


def without_advice(reason: str) -> Decision:
    keys = ("acceleration", "time_gap_s", "default_time_gap_s", "driver")
    return {"status": "undecided", **dict.fromkeys(keys), "warning": False, "reason": reason}


def cautious_style(time_gap_s: float) -> Style:
    """For whenever the driver's own style cannot be used."""
    return Style(time_gap_s, *_DEFAULT_GAINS)


def must_warn(
    reaction_s: float, speed: float, gap: float, lead_speed: float, lead_acceleration: float
) -> bool:
    """Whether a driver who reacts only after `reaction_s` would have to brake hard."""
    lead_speed_then = max(0.0, lead_speed + min(lead_acceleration, 0.0) * reaction_s)
    gap_then = gap + ((lead_speed + lead_speed_then) / 2 - speed) * reaction_s
    return needed_braking(speed, gap_then, lead_speed_then, lead_acceleration) > _WARN_AT_BRAKING


class CruiseDecider(Decider):
    def __init__(
        self,
        trip: TripInfo,
        model: CruiseModel | None,
        min_time_gap_s: float,
        default_time_gap_s: float,
    ) -> None:
        self._current = CurrentDriver(trip.driver)
        self._stored = model.drivers if model else {}
        self._occupant = Occupant(None, 0)
        self._adaptation = GapAdaptation(None)
        self._min_time_gap_s = min_time_gap_s
        self._default = cautious_style(max(default_time_gap_s, min_time_gap_s))
        self._controller = Controller(min_time_gap_s)
        self._drowsy_until = self._warn_until = -1
        self._asked_of: CoreModel | None = None
        self._asked_at = 0
        self._style: Style | None = None
        self._columns: list[list[float]] = []
        self._ticks: list[_Tick] = []
        self._questions: dict[CoreModel, dict[int, None]] = {}

    def ask(self, frame: Frame) -> list[Query]:
        """At each new speed behind a leader, with new weights, and once a second in any case."""
        columns = self._columns = frame.features.T.tolist()
        self._ticks, self._questions = [], {}
        states = frame.latest.get("state") or [None] * len(frame.ticks)
        features = columns[SPEED], columns[GAP], columns[SIGHT], columns[UNDISTURBED]
        rows = zip(frame.ticks, self._current.occupants(frame), states, *features, strict=True)
        for tick, occupant, state, speed, gap, sight, undisturbed in rows:
            if occupant is not self._occupant:
                self._seat(occupant)
            self._adaptation.observe(tick, speed, gap, sight, undisturbed, state)
            model, code = self._adaptation.model, None
            if model is None or speed != speed:
                self._asked_of = None
            else:
                at = speed_code(speed)
                is_known = model is self._asked_of and (at == self._asked_at or sight == CLEAR)
                if not (is_known and tick % RATE_HZ):
                    self._asked_of, self._asked_at, code = model, at, at
                    self._questions.setdefault(model, {})[code] = None
            self._ticks.append((tick, occupant.name, state, model, code))
        return [
            Query(model.network, np.array(list(codes), np.int16)[:, None])
            for model, codes in self._questions.items()
        ]

    def _seat(self, occupant: Occupant) -> None:
        stored = self._stored.get(occupant.name or "")
        if occupant.turn != self._occupant.turn:
            self._adaptation = GapAdaptation(stored)
        elif stored is not self._adaptation.stored:
            self._adaptation.start_from(stored)
        self._occupant = occupant

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        answered: dict[CoreModel | None, dict[int, Style]] = {
            model: dict(zip(codes, styles(model, answer), strict=True))
            for (model, codes), answer in zip(self._questions.items(), answers, strict=True)
            if answer is not None
        }
        columns, decisions = self._columns, []
        situations = zip(*columns[:SPEED_LIMIT], strict=True)
        rows = zip(self._ticks, situations, columns[SPEED_LIMIT], columns[TAKEOVER], strict=True)
        for (tick, driver, state, model, code), situation, speed_limit, takeover in rows:
            if code is not None:
                self._style = answered[model][code] if model in answered else None
            speed, gap, lead_speed, lead_acceleration, _, sight, _ = situation
            if speed != speed:
                decisions.append(without_advice("speed is missing"))
                continue
            if state and state.get("alert") == "drowsy":
                self._drowsy_until = tick + _DROWSY_FOR_TICKS
            is_drowsy = tick <= self._drowsy_until
            fallback = self._fallback_reason(sight, driver, model)
            style, reason = self._style_now(fallback, is_drowsy)
            if speed - lead_speed >= _WARN_ABOVE_CLOSING_SPEED and sight in _LEADER_IS_THERE:
                reaction_s = _DROWSY_REACTION_S if is_drowsy else _REACTION_S
                if must_warn(reaction_s, speed, gap, lead_speed, lead_acceleration):
                    self._warn_until = tick + _WARN_FOR_TICKS
            if takeover == takeover:
                self._controller.take_over(takeover)
            acceleration = self._controller.step(style, speed_limit, situation)
            decisions.append(
                {
                    "status": "default" if fallback else "personal",
                    "acceleration": round(acceleration * 1000) / 1000,
                    "time_gap_s": round(style.time_gap_s * 100) / 100,
                    "default_time_gap_s": self._default.time_gap_s,
                    "driver": None if fallback else driver,
                    "warning": tick <= self._warn_until,
                    "reason": reason,
                }
            )
        return decisions

    def _style_now(self, reason: str | None, is_drowsy: bool) -> tuple[Style, str | None]:
        """The style to follow in, and why it is not simply the driver's own."""
        style = self._style
        if reason or style is None:
            style = self._default
        elif style.time_gap_s < self._min_time_gap_s:
            style = Style(self._min_time_gap_s, *style[1:])
        if is_drowsy:
            gains = map(max, style[1:], _DEFAULT_GAINS)
            style = Style(style.time_gap_s + _DROWSY_EXTRA_GAP_S, *gains)
            reason = f"{reason}; {DROWSY_DRIVER}" if reason else DROWSY_DRIVER
        return style, reason

    def _fallback_reason(
        self, sight: float, driver: str | None, model: CoreModel | None
    ) -> str | None:
        """Why the driver's own style cannot be used."""
        if sight == STALE:
            return STALE_GAP
        if sight == LOST_STOPPING:
            return VANISHED_LEADER
        if model is None:
            return UNKNOWN_DRIVER if driver is None else TOO_LITTLE_FOLLOWING
        return CORE_IS_LATE if self._style is None else None
