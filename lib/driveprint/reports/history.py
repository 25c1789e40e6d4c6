"""What a trip looked like so far, in bounded memory: the source of every chart of it."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from driveprint.apps.base import App, Decision
from driveprint.recordings.recording import MICROSECONDS
from driveprint.recordings.resampling import Resampler
from driveprint.recordings.trip import SignalBlock, TripInfo
from driveprint.reports import look
from driveprint.reports.timeline import Line, Ribbon, Timeline

KMH = 3.6
FOLLOWING_SPEED = 5.0
"""Below this, a gap in seconds says nothing of a driver's style."""
MOST_CELLS, MOST_MOMENTS = 512, 100
_RATE_HZ = 10
_SHORTEST_AXIS_S = 60
_SAME_EVENT_S = 3
_CHARTED = ("speed", "gps_speed", "gap")
_INSTRUMENTS = (
    "pedal",
    "throttle",
    "brake",
    "brake_pressure",
    "steering_angle",
    "speed_limit",
    "cruise_active",
)
_WARNINGS = {
    "impostor alarm": look.PURPLE,
    "collision warning": look.INK,
    "drowsy alert": look.SKY,
    "aggressive alert": "#7a3500",
    "harsh manoeuvre": look.ORANGE,
}


class Moment(NamedTuple):
    t: float
    app: str
    words: str


class _Trace:
    """A quantity's sum and count in each cell of time."""

    def __init__(self) -> None:
        self.sums = defaultdict[int, float](float)
        self.counts = defaultdict[int, int](int)

    def add(self, cell: int, value: float, count: int = 1) -> None:
        self.sums[cell] += value
        self.counts[cell] += count

    def halved(self) -> "_Trace":
        coarse = _Trace()
        for cell, count in self.counts.items():
            coarse.add(cell // 2, self.sums[cell], count)
        return coarse

    def means(self) -> dict[int, float]:
        return {cell: total / self.counts[cell] for cell, total in self.sums.items()}


class TripHistory:
    """Takes blocks and decisions in order. As the trip grows, its cells of time grow wider."""

    def __init__(self, trip: TripInfo, apps: Sequence[App[Any]]) -> None:
        self.trip = trip
        self.apps = {app.name: app for app in apps}
        self.signals: dict[str, float] = {}
        """The latest value of each signal that is not missing."""
        self.decisions: dict[str, Decision] = {}
        """Each app's latest."""
        self.moments = deque[Moment](maxlen=MOST_MOMENTS)
        self.events = Counter[str]()
        self.start_s = trip.offset_us / MICROSECONDS
        self.duration_s = 0.0
        self._cell_s = 1
        self._traces = defaultdict[str, dict[str, _Trace]](dict)
        self._said: dict[str, str] = {}
        self._interruptions: dict[str, Moment] = {}
        self._followed = [*_CHARTED, *(name for name in _INSTRUMENTS if name in trip.signals)]
        self._resampler = Resampler(self._followed, _RATE_HZ)

    def add_signals(self, block: SignalBlock) -> None:
        ticks, rows = block.ticks(_RATE_HZ), self._resampler.push(block)
        first = -ticks.start % _RATE_HZ
        seconds = zip(ticks[first::_RATE_HZ], rows[first::_RATE_HZ, :3].tolist(), strict=True)
        for tick, (own_speed, gps_speed, gap) in seconds:
            cell = self._cell(tick / _RATE_HZ)
            speed = gps_speed if math.isnan(own_speed) else own_speed
            self._add("speed", "speed", cell, speed * KMH)
            if speed > FOLLOWING_SPEED:
                self._add("gap", "kept", cell, gap / speed)
        if ticks:
            self.signals = self._present(rows[-1].tolist())
        self._cell(block.until_us / MICROSECONDS)

    def add_decisions(self, decisions: Iterable[Decision]) -> None:
        for decision in decisions:
            name, t = decision["app"], decision["t"]
            self.decisions[name] = decision
            self._trace(decision, self._cell(t - self.start_s))
            words = self.apps[name].describe(decision) if name in self.apps else ""
            if words and words != self._said.get(name):
                self._tell(Moment(t, name, words), decision)

    def overview(self) -> Timeline:
        """Speed, with the state and the warnings beneath it."""
        lines = self._lines("speed", {"speed": look.INK})
        return self._timeline("km/h", lines, self._state_ribbons())

    def states(self) -> Timeline:
        return self._timeline("", (), self._ribbon("state", "State", look.STATES))

    def state_scores(self) -> Timeline:
        return self._timeline("score, 0 to 1", self._lines("scores", look.STATES))

    def evidence(self) -> Timeline:
        """The candidates who lead at present; more would share colours."""
        colours = self.driver_colours()
        verdicts = {**colours, "a stranger": look.INK}
        ribbons = self._ribbon("verdict", "Verdict", verdicts)
        return self._timeline("evidence, 0 to 1", self._lines("match", colours), ribbons)

    def strangeness(self) -> Timeline:
        colours = {"strangeness": look.INK, "a stranger above this": look.VERMILION}
        lines = self._lines("stranger", colours, dashed="a stranger above this")
        return self._timeline("times the threshold", lines)

    def driver_colours(self) -> dict[str, str]:
        latest = self.decisions.get("identity", {}).get("evidence") or {}
        leading = sorted(latest, key=latest.__getitem__, reverse=True)[: len(look.SERIES)]
        return dict(zip(sorted(leading), look.SERIES, strict=False))

    def following(self) -> Timeline:
        colours = {"kept": look.INK, "preferred": look.BLUE, "default": look.ORANGE}
        return self._timeline("time gap, s", self._lines("gap", colours, dashed="default"))

    def recirculation(self) -> Timeline:
        return self._timeline("% of the air", self._lines("air", {"recirculated": look.BLUE}))

    def _tell(self, moment: Moment, decision: Decision) -> None:
        """An event or a warning only interrupts: that things then go on as before is no news."""
        if decision.get("events") or decision.get("warning"):
            last, self._interruptions[moment.app] = self._interruptions.get(moment.app), moment
            if last and last.words == moment.words and moment.t - last.t < _SAME_EVENT_S:
                return
        else:
            self._said[moment.app] = moment.words
        self.moments.append(moment)

    def _present(self, row: list[float]) -> dict[str, float]:
        signals = {n: v for n, v in zip(self._followed, row, strict=True) if not math.isnan(v)}
        if "gps_speed" in signals:
            signals.setdefault("speed", signals["gps_speed"])
        return signals

    def _trace(self, decision: Decision, cell: int) -> None:
        get = decision.get
        match decision["app"]:
            case "identity":
                if get("best_match") is not None:
                    for driver, score in decision["evidence"].items():
                        self._add("match", driver, cell, min(max(score, 0), 1))
                if get("strangeness") is not None:
                    self._add("stranger", "strangeness", cell, get("strangeness"))
                    self._add("stranger", "a stranger above this", cell, 1)
                unknown = get("status") == "unknown"
                self._mark("verdict", "a stranger" if unknown else get("driver"), cell)
                self._mark("warnings", get("alarm") and "impostor alarm", cell)
            case "state":
                for state, score in (get("scores") or {}).items():
                    self._add("scores", state, cell, score)
                self._mark("state", get("state"), cell)
                self._mark("warnings", get("alert") and f"{get('alert')} alert", cell)
                self._mark("events", get("events") and "harsh manoeuvre", cell)
                self.events.update(get("events") or ())
            case "cruise":
                if get("status") == "personal":
                    self._add("gap", "preferred", cell, get("time_gap_s"))
                self._add("gap", "default", cell, get("default_time_gap_s"))
                self._mark("warnings", get("warning") and "collision warning", cell)
            case "comfort" if get("recirculation") is not None:
                self._add("air", "recirculated", cell, 100 * decision["recirculation"])

    def _cell(self, seconds: float) -> int:
        if seconds > self.duration_s:
            self.duration_s = seconds
        while seconds >= MOST_CELLS * self._cell_s:
            self._cell_s *= 2
            for group in self._traces.values():
                group.update({name: trace.halved() for name, trace in group.items()})
        return int(seconds // self._cell_s)

    def _add(self, group: str, name: str, cell: int, value: float | None) -> None:
        if value is not None and math.isfinite(value):
            traces = self._traces[group]
            (traces.get(name) or traces.setdefault(name, _Trace())).add(cell, value)

    def _mark(self, group: str, name: Any, cell: int) -> None:
        if name:
            self._add(group, name, cell, 1)

    def _lines(self, group: str, colours: dict[str, str], dashed: str = "") -> list[Line]:
        traces = self._traces[group]
        return [
            Line(name, colour, traces[name].means(), dashed=name == dashed)
            for name, colour in colours.items()
            if name in traces
        ]

    def _ribbon(
        self, group: str, label: str, colours: dict[str, str], *, rarest: bool = False
    ) -> list[Ribbon]:
        """Each cell shows its commonest value, or its rarest, so that no alert hides a briefer."""
        traces = {name: trace for name, trace in self._traces[group].items() if name in colours}
        counted = (
            (count, cell, name)
            for name, trace in traces.items()
            for cell, count in trace.counts.items()
        )
        cells = {cell: name for _, cell, name in sorted(counted, reverse=rarest)}
        return [Ribbon(label, colours, cells)] if cells else []

    def _state_ribbons(self) -> list[Ribbon]:
        return [
            *self._ribbon("state", "State", look.STATES),
            *self._ribbon("warnings", "Alerts", _WARNINGS, rarest=True),
            *self._ribbon("events", "Events", _WARNINGS),
        ]

    def _timeline(
        self, unit: str, lines: Sequence[Line], ribbons: Sequence[Ribbon] = ()
    ) -> Timeline:
        duration_s = max(self.duration_s, _SHORTEST_AXIS_S)
        return Timeline(self.start_s, duration_s, self._cell_s, unit, lines, ribbons)
