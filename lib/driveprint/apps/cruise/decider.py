"""Gives an acceleration and a collision warning ten times a second."""

from driveprint.apps.base import Decision, Frame
from driveprint.apps.batched_decider import BatchedDecider, Task
from driveprint.apps.cruise.adaptation import GapAdaptation
from driveprint.apps.cruise.controller import Controller, Style
from driveprint.apps.cruise.features import GAP, SIGHT, SPEED, SPEED_LIMIT, TAKEOVER, UNDISTURBED
from driveprint.apps.cruise.model import CruiseModel, speed_code
from driveprint.apps.cruise.safety_limits import RATE_HZ, needed_braking
from driveprint.apps.cruise.style_table import StyleTable
from driveprint.apps.cruise.tracker import CLEAR, LOST_STOPPING, SEEN, STALE
from driveprint.apps.current_driver import CORE_IS_LATE, UNKNOWN_DRIVER, CurrentDriver, Occupant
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

_ASK_AT_TICK = RATE_HZ // 2
"""Of each second. The other apps ask the core at its start, and this app waits for them."""

_Tick = tuple[int, list[float], str | None, Decision | None, StyleTable | None, int | None]
"""The tick, its features, the driver, their state and styles, and a speed code to look up anew."""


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


class CruiseDecider(BatchedDecider):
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
        self._styles: StyleTable | None = None
        self._code: int | None = None
        """The speed at which `_style` was looked up."""
        self._style: Style | None = None

    def task(self, frame: Frame) -> Task[list[Decision]]:
        ticks: list[_Tick] = []
        asking: list[StyleTable] = []
        rows, occupants = frame.features.tolist(), self._current.occupants(frame)
        states = frame.latest.get("state") or [None] * len(rows)
        for place, tick in enumerate(frame.ticks):
            row, occupant, state = rows[place], occupants[place], states[place]
            if occupant is not self._occupant:
                self._seat(occupant)
            speed, sight = row[SPEED], row[SIGHT]
            self._adaptation.observe(tick, speed, row[GAP], sight, row[UNDISTURBED], state)
            code = self._look_up(tick, speed, sight, asking)
            ticks.append((tick, row, occupant.name, state, self._styles, code))
        if asking:
            answers = yield [styles.query() for styles in asking]
            for styles, answer in zip(asking, answers, strict=True):
                yield from styles.take(answer)
        decisions = list(map(self._decide, ticks))
        if asking and self._styles:
            self._styles.trim()
        return decisions

    def _look_up(
        self, tick: int, speed: float, sight: float, asking: list[StyleTable]
    ) -> int | None:
        """The speed code, if the style is due: with new weights, each second, and behind a leader.

        The core is asked where the style is not known, and once a second in any case.
        """
        model, styles = self._adaptation.model, self._styles
        if model is not (styles and styles.model):
            self._styles = styles = StyleTable(model) if model else None
            self._code = None
        if styles is None or speed != speed:
            self._code = None
            return None
        code, held, phase = speed_code(speed), self._code, tick % RATE_HZ
        is_due = held is None or not phase or (code != held and sight != CLEAR)
        if held is not None and not is_due:
            if phase != _ASK_AT_TICK:
                return None
            code = held
        if phase == _ASK_AT_TICK or code not in styles.known:
            if not styles.wanted:
                asking.append(styles)
            styles.want(code)
        self._code = code
        return code

    def _seat(self, occupant: Occupant) -> None:
        stored = self._stored.get(occupant.name or "")
        if occupant.turn != self._occupant.turn:
            self._adaptation = GapAdaptation(stored)
        elif stored is not self._adaptation.stored:
            self._adaptation.start_from(stored)
        self._occupant = occupant

    def _decide(self, observed: _Tick) -> Decision:
        tick, row, driver, state, styles, code = observed
        if styles is not None and code is not None:
            self._style = styles.at(code)
        speed, gap, lead_speed, lead_acceleration, _, sight, _ = situation = row[:SPEED_LIMIT]
        if speed != speed:
            return without_advice("speed is missing")
        if state and state.get("alert") == "drowsy":
            self._drowsy_until = tick + _DROWSY_FOR_TICKS
        is_drowsy = tick <= self._drowsy_until
        fallback = self._fallback_reason(sight, driver, styles)
        style, reason = self._style_now(fallback, is_drowsy)
        if speed - lead_speed >= _WARN_ABOVE_CLOSING_SPEED and sight in _LEADER_IS_THERE:
            reaction_s = _DROWSY_REACTION_S if is_drowsy else _REACTION_S
            if must_warn(reaction_s, speed, gap, lead_speed, lead_acceleration):
                self._warn_until = tick + _WARN_FOR_TICKS
        if (takeover := row[TAKEOVER]) == takeover:
            self._controller.take_over(takeover)
        acceleration = self._controller.step(style, row[SPEED_LIMIT], situation)
        return {
            "status": "default" if fallback else "personal",
            "acceleration": round(acceleration * 1000) / 1000,
            "time_gap_s": round(style.time_gap_s * 100) / 100,
            "default_time_gap_s": self._default.time_gap_s,
            "driver": None if fallback else driver,
            "warning": tick <= self._warn_until,
            "reason": reason,
        }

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
        self, sight: float, driver: str | None, styles: StyleTable | None
    ) -> str | None:
        """Why the driver's own style cannot be used."""
        if sight == STALE:
            return STALE_GAP
        if sight == LOST_STOPPING:
            return VANISHED_LEADER
        if styles is None:
            return UNKNOWN_DRIVER if driver is None else TOO_LITTLE_FOLLOWING
        return CORE_IS_LATE if self._style is None else None
