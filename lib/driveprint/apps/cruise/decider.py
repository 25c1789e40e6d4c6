"""Gives an acceleration and a collision warning ten times a second."""

from collections.abc import Sequence

import numpy as np

from driveprint.apps.base import Answer, Decider, Decision, Frame, Query
from driveprint.apps.cruise.controller import Controller, Style
from driveprint.apps.cruise.features import SIGHT, SPEED, SPEED_LIMIT, TAKEOVER
from driveprint.apps.cruise.model import CruiseModel, speed_code
from driveprint.apps.cruise.safety_limits import RATE_HZ, needed_braking
from driveprint.apps.cruise.tracker import CLEAR, LOST_STOPPING, SEEN, STALE
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, drivers_at_the_wheel
from driveprint.recordings.trip import TripInfo

STALE_GAP = "the gap is stale"
VANISHED_LEADER = "the car ahead vanished as it was stopping"
DROWSY_DRIVER = "the driver seems drowsy"

_DEFAULT_GAINS = (0.05, 0.45)
_DROWSY_EXTRA_GAP_S = 1.0
_DROWSY_FOR_TICKS = 30 * RATE_HZ
_REACTION_S, _DROWSY_REACTION_S = 1.0, 2.0
_WARN_AT_BRAKING = 4.0
_WARN_ABOVE_CLOSING_SPEED = 1.5
_WARN_FOR_TICKS = 2 * RATE_HZ
_LEADER_IS_THERE = (SEEN, LOST_STOPPING)


def without_advice(reason: str) -> Decision:
    keys = ("acceleration", "time_gap_s", "default_time_gap_s", "driver")
    return {"status": "undecided", **dict.fromkeys(keys), "warning": False, "reason": reason}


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
        self._named = trip.driver
        self._models = model.drivers if model else {}
        self._min_time_gap_s = min_time_gap_s
        self._default = Style(max(default_time_gap_s, min_time_gap_s), *_DEFAULT_GAINS)
        self._controller = Controller(min_time_gap_s)
        self._drowsy_until = self._warn_until = -1
        self._asked_for: str | None = None
        self._asked_at = 0
        self._style: Style | None = None
        self._columns: list[list[float]] = []
        self._drivers: list[str | None] = []
        self._codes: list[int | None] = []
        self._questions: dict[str, dict[int, None]] = {}

    def ask(self, frame: Frame) -> list[Query]:
        """At each new speed behind a leader, and once a second in any case."""
        columns = self._columns = frame.features.T.tolist()
        self._drivers = drivers_at_the_wheel(self._named, frame)
        self._codes, self._questions = [], {}
        ticks = zip(frame.ticks, self._drivers, columns[SPEED], columns[SIGHT], strict=True)
        for tick, driver, speed, sight in ticks:
            if driver not in self._models or speed != speed:
                self._asked_for = None
                self._codes.append(None)
                continue
            code = speed_code(speed)
            is_known = code == self._asked_at or sight == CLEAR
            if is_known and driver == self._asked_for and tick % RATE_HZ:
                self._codes.append(None)
            else:
                self._asked_for, self._asked_at = driver, code
                self._questions.setdefault(driver, {})[code] = None
                self._codes.append(code)
        return [
            Query(self._models[driver].network, np.array(list(codes), np.int16)[:, None])
            for driver, codes in self._questions.items()
        ]

    def decide(self, frame: Frame, answers: Sequence[Answer]) -> list[Decision]:
        answered: dict[str | None, dict[int, Style]] = {
            driver: dict(zip(codes, self._models[driver].styles(outputs), strict=True))
            for (driver, codes), outputs in zip(self._questions.items(), answers, strict=True)
            if outputs is not None
        }
        states = frame.latest.get("state") or [None] * len(frame.ticks)
        columns, decisions = self._columns, []
        situations = zip(*columns[:SPEED_LIMIT], strict=True)
        asked = frame.ticks, self._drivers, self._codes, states
        rows = zip(*asked, situations, columns[SPEED_LIMIT], columns[TAKEOVER], strict=True)
        for tick, driver, code, state, situation, speed_limit, takeover in rows:
            if code is not None:
                self._style = answered[driver][code] if driver in answered else None
            speed, gap, lead_speed, lead_acceleration, _, sight, _ = situation
            if speed != speed:
                decisions.append(without_advice("speed is missing"))
                continue
            if state and state.get("alert") == "drowsy":
                self._drowsy_until = tick + _DROWSY_FOR_TICKS
            is_drowsy = tick <= self._drowsy_until
            style, whose, reason = self._stance(sight, driver, is_drowsy)
            if speed - lead_speed >= _WARN_ABOVE_CLOSING_SPEED and sight in _LEADER_IS_THERE:
                reaction_s = _DROWSY_REACTION_S if is_drowsy else _REACTION_S
                if must_warn(reaction_s, speed, gap, lead_speed, lead_acceleration):
                    self._warn_until = tick + _WARN_FOR_TICKS
            if takeover == takeover:
                self._controller.take_over(takeover)
            acceleration = self._controller.step(style, speed_limit, situation)
            decisions.append(
                {
                    "status": "personal" if whose else "default",
                    "acceleration": round(acceleration * 1000) / 1000,
                    "time_gap_s": round(style.time_gap_s * 100) / 100,
                    "default_time_gap_s": self._default.time_gap_s,
                    "driver": whose,
                    "warning": tick <= self._warn_until,
                    "reason": reason,
                }
            )
        return decisions

    def _stance(
        self, sight: float, driver: str | None, is_drowsy: bool
    ) -> tuple[Style, str | None, str | None]:
        """The style to follow in, whose it is, and why it is not simply the driver's own."""
        style, reason = self._style, self._obstacle(sight, driver)
        if reason or style is None:
            style, driver = self._default, None
        elif style.time_gap_s < self._min_time_gap_s:
            style = Style(self._min_time_gap_s, *style[1:])
        if is_drowsy:
            gains = map(max, style[1:], _DEFAULT_GAINS)
            style = Style(style.time_gap_s + _DROWSY_EXTRA_GAP_S, *gains)
            reason = f"{reason}; {DROWSY_DRIVER}" if reason else DROWSY_DRIVER
        return style, driver, reason

    def _obstacle(self, sight: float, driver: str | None) -> str | None:
        """Why the driver's own style cannot be used."""
        if sight == STALE:
            return STALE_GAP
        if sight == LOST_STOPPING:
            return VANISHED_LEADER
        if driver is None:
            return UNKNOWN_DRIVER
        if driver not in self._models:
            return "too little of this driver's steady following is known"
        return CORE_IS_LATE if self._style is None else None
